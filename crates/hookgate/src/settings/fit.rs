//! Settings that bound one another.
//!
//! A value that the operator gave is never cut: if it cannot take effect, the server does not
//! start. A default gives way to the setting that bounds it.

use anyhow::{Result, bail};
use clap::{ArgMatches, parser::ValueSource};

use super::ServeArgs;

impl ServeArgs {
    /// `attempts` is how many the limit of `open_files` has room for.
    pub fn fit(&mut self, given: &ArgMatches, open_files: usize, attempts: usize) -> Result<()> {
        let is_given = |flag: &str| {
            given.value_source(&flag.replace('-', "_")) != Some(ValueSource::DefaultValue)
        };
        // Returns whether it lowered the value.
        let fit = |flag: &str, value: &mut usize, most: usize, bound: &str| {
            if *value > most && is_given(flag) {
                bail!("--{flag} is {value}, but {bound} allows only {most}: change one of them");
            }
            Ok(std::mem::replace(value, most.min(*value)) > most)
        };
        let limits = &mut self.limits;

        let (most, bound) = (limits.body_memory, "--body-memory");
        if fit("max-publish-size", &mut limits.max_publish_size, most, bound)? {
            tracing::warn!("{bound} lowers --max-publish-size to {most} bytes");
        }
        let (most, bound) = (limits.memory_of_one_source(), "a quarter of --unverified-memory");
        if fit("max-inbound-size", &mut limits.max_inbound_size, most, bound)? {
            tracing::warn!("{bound} lowers --max-inbound-size to {most} bytes");
        }
        let bound = format!("the limit of {open_files} open files");
        if fit("max-in-flight", &mut limits.max_in_flight, attempts, &bound)? {
            tracing::warn!("{bound} allows only {attempts} attempts at once");
        }

        let (per_tenant, most) = (&mut limits.max_in_flight_per_tenant, limits.max_in_flight);
        let bound = if most == attempts { &bound } else { "--max-in-flight" };
        fit("max-in-flight-per-tenant", per_tenant, most, bound)?;
        fit("reply-kept", &mut limits.reply_kept, limits.reply_read, "--reply-read")?;
        for (flag, size) in [
            ("max-name-size", &mut limits.max_name_size),
            ("max-url-size", &mut limits.max_url_size),
            ("max-endpoint-field-size", &mut limits.max_endpoint_field_size),
        ] {
            fit(flag, size, limits.max_publish_size, "--max-publish-size")?;
        }
        if is_given("lease") && self.store.database_url.is_none() {
            tracing::warn!("--lease does nothing without --database-url");
        }
        Ok(())
    }
}
