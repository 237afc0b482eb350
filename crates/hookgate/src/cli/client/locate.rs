//! Which gateway a command talks to, and with which key.
//!
//! A running server leaves its address in the data folder, beside its admin key. That key goes to
//! that server alone, so a `--gateway` that is mistyped, or someone else's, never receives it. Nor
//! does a program that takes the port once the server has gone.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use http::{HeaderMap, HeaderValue, header::AUTHORIZATION};
use url::Url;

use crate::{
    address_file::AddressFile,
    cli::{input, output::Output},
    data_folder::ADMIN_KEY_FILE,
    http_client::Http,
    settings::variable,
};

#[derive(Args)]
#[command(next_help_heading = "Gateway")]
pub struct GatewayArgs {
    // Not `--url`: one who meant an endpoint's URL by it would send that endpoint the key.
    /// The gateway's address [default: that of the server using the data folder]
    #[arg(long = "gateway", id = "gateway_url", value_name = "URL", global = true)]
    #[arg(env = "HOOKGATE_URL", value_parser = input::url)]
    url: Option<Url>,
    /// An API key [default: for the server using the data folder, its admin key]
    #[arg(long, env = "HOOKGATE_KEY", hide_env_values = true, global = true)]
    key: Option<String>,
    /// The tenant to act for; the admin may list across tenants with '*'
    #[arg(long, env = "HOOKGATE_TENANT", value_parser = tenant, global = true)]
    tenant: Option<String>,
    /// Where a local server keeps its address and key
    #[arg(long, env = "HOOKGATE_DATA_DIR", default_value = "./hookgate-data", global = true)]
    #[arg(value_name = "FOLDER")]
    data_dir: PathBuf,
    /// More root certificates to trust, as PEM
    #[arg(long, env = "HOOKGATE_CA_FILE", value_name = "FILE", global = true)]
    ca_file: Option<PathBuf>,
    /// Print JSON, one object to a line
    #[arg(long, global = true)]
    json: bool,
}

impl GatewayArgs {
    pub fn http(&self) -> Result<Http> {
        let read =
            |path| std::fs::read(path).with_context(|| format!("cannot read --ca-file {path:?}"));
        Http::new(&self.ca_file.as_ref().map(read).transpose()?.unwrap_or_default())
    }

    pub fn output(&self) -> Output {
        if self.json { Output::Json } else { Output::Text }
    }

    /// The address, the data folder that it came from, and the headers that carry the key.
    pub(super) fn locate(&self) -> Result<(Url, Option<PathBuf>, HeaderMap)> {
        let (url, key, data_dir) = match (&self.url, &self.key) {
            (Some(url), Some(key)) => (url.clone(), key.clone(), None),
            (_, Some(key)) => (self.local_url()?, key.clone(), Some(self.data_dir.clone())),
            (_, None) => (self.local_url()?, self.admin_key()?, Some(self.data_dir.clone())),
        };
        let headers = credentials(&key, self.tenant.as_deref())?;
        Ok((url, data_dir, headers))
    }

    fn local_url(&self) -> Result<Url> {
        match server_using(&self.data_dir)? {
            Some(local) if self.url.as_ref().is_none_or(|url| *url == local) => Ok(local),
            _ if self.url.is_some() => bail!(
                "that gateway needs --key or HOOKGATE_KEY: a key from a data folder goes only to the server using it"
            ),
            _ if variable("HOOKGATE_DATABASE_URL").is_some() => {
                bail!("a gateway on PostgreSQL has no data folder: pass --gateway and --key")
            }
            _ => bail!(
                "no server is using {}: start one with `hookgate serve`, or pass --data-dir, or --gateway and --key",
                self.data_dir.display()
            ),
        }
    }

    fn admin_key(&self) -> Result<String> {
        if let Some(key) = variable("HOOKGATE_ADMIN_KEY") {
            return Ok(key);
        }
        let path = self.data_dir.join(ADMIN_KEY_FILE);
        let advice = || format!("pass --key, since {} gives no admin key", path.display());
        let key = fs::read_to_string(&path).with_context(advice)?;
        ensure!(!key.trim().is_empty(), "{}: it is empty", advice());
        Ok(key)
    }
}

/// The address of the server that is using the folder now.
pub(super) fn server_using(data_dir: &Path) -> Result<Option<Url>> {
    let url = || AddressFile::read(data_dir)?.map(|url| input::url(&url)).transpose();
    url().with_context(|| format!("cannot read the server's address in {}", data_dir.display()))
}

/// A script's unset variable must not act for the tenant `default`.
fn tenant(name: &str) -> Result<String> {
    ensure!(!name.trim().is_empty(), "a tenant's name cannot be empty");
    Ok(name.trim().into())
}

pub(super) fn credentials(key: &str, tenant: Option<&str>) -> Result<HeaderMap> {
    let mut bearer = HeaderValue::try_from(format!("Bearer {}", key.trim()))
        .context("the key has a control character in it")?;
    bearer.set_sensitive(true);
    let mut headers = HeaderMap::from_iter([(AUTHORIZATION, bearer)]);
    if let Some(tenant) = tenant {
        let tenant = tenant.try_into().context("--tenant has a control character in it")?;
        headers.insert("hookgate-tenant", tenant);
    }
    Ok(headers)
}
