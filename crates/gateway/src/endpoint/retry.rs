//! An endpoint's retry policy is a name, three numbers for a backoff, or a list of waits.

use std::{str::FromStr, time::Duration};

use hookgate_webhook::WebhookRetryPolicy;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::words::words;

const LONGEST_DELAY_SECONDS: f64 = 30.0 * 86_400.0;

const MOST_ATTEMPTS: u32 = 1000;
const SVIX_DELAYS_SECONDS: [f64; 7] = [5.0, 300.0, 1800.0, 7200.0, 18_000.0, 36_000.0, 36_000.0];

words! {
    pub enum RetryName { Default = "default", Aggressive = "aggressive", Patient = "patient", Svix = "svix" }
}

words! {
    /// `any` also retries every 4xx but 410, and a host name that does not exist.
    pub enum RetryOn { Transient = "transient", Any = "any" }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, try_from = "Value")]
pub enum Retry {
    Named(RetryName),
    Custom(CustomRetry),
    Schedule(Schedule),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    /// The wait after each attempt but the last.
    delays_seconds: Vec<serde_json::Number>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CustomRetry {
    max_attempts: u32,
    #[serde(serialize_with = "plain_number")]
    base_delay_seconds: f64,
    #[serde(serialize_with = "plain_number")]
    max_delay_seconds: f64,
}

/// Writes 15 rather than 15.0, as it was given.
pub fn plain_number<S: serde::Serializer>(number: &f64, to: S) -> Result<S::Ok, S::Error> {
    if number.fract() == 0.0 { to.serialize_i64(*number as i64) } else { to.serialize_f64(*number) }
}

impl Retry {
    pub(super) const FORWARDING: Self = Self::Named(RetryName::Patient);

    /// The wait after so many attempts, or `None` if they were all that it allows.
    pub(crate) fn wait_after(&self, attempts: i64) -> Option<Duration> {
        let position = usize::try_from(attempts - 1).ok()?;
        let seconds = match self {
            Self::Named(RetryName::Svix) => SVIX_DELAYS_SECONDS.get(position).copied(),
            Self::Schedule(Schedule { delays_seconds }) => delays_seconds.get(position)?.as_f64(),
            _ => {
                let (backoff, attempts) = (self.backoff()?, u32::try_from(attempts).ok()?);
                return backoff.should_retry(attempts).then(|| backoff.delay_for_attempt(attempts));
            }
        };
        seconds.map(Duration::from_secs_f64)
    }

    /// `None` for a list of waits.
    pub(crate) fn backoff(&self) -> Option<WebhookRetryPolicy> {
        Some(match *self {
            Self::Named(RetryName::Default) => WebhookRetryPolicy::default(),
            Self::Named(RetryName::Aggressive) => WebhookRetryPolicy::aggressive(),
            Self::Named(RetryName::Patient) => WebhookRetryPolicy::patient(),
            Self::Custom(CustomRetry { max_attempts, base_delay_seconds, max_delay_seconds }) => {
                let [base, max] =
                    [base_delay_seconds, max_delay_seconds].map(Duration::from_secs_f64);
                WebhookRetryPolicy::new(max_attempts, base, max)
            }
            Self::Named(RetryName::Svix) | Self::Schedule(_) => return None,
        })
    }
}

impl Schedule {
    fn checked(self) -> Result<Self, String> {
        if self.delays_seconds.len() >= MOST_ATTEMPTS as usize {
            return Err(format!("delays_seconds may list at most {}", MOST_ATTEMPTS - 1));
        }
        let mut delays = self.delays_seconds.iter().filter_map(serde_json::Number::as_f64);
        if !delays.all(|delay| (0.0..=LONGEST_DELAY_SECONDS).contains(&delay)) {
            return Err(format!(
                "each of delays_seconds must be from 0 to {LONGEST_DELAY_SECONDS}"
            ));
        }
        Ok(self)
    }
}

impl TryFrom<Value> for Retry {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let custom: CustomRetry = match value {
            Value::Object(_) if value.get("delays_seconds").is_some() => {
                let schedule = Schedule::deserialize(value).map_err(|error| error.to_string())?;
                return schedule.checked().map(Self::Schedule);
            }
            Value::String(name) => return name.parse(),
            Value::Object(_) => serde_json::from_value(value).map_err(|error| error.to_string())?,
            _ => return Err(
                "must be a policy's name, {delays_seconds}, or {max_attempts, base_delay_seconds, max_delay_seconds}"
                    .into(),
            ),
        };
        if !(1..=MOST_ATTEMPTS).contains(&custom.max_attempts) {
            return Err(format!("max_attempts must be from 1 to {MOST_ATTEMPTS}"));
        }
        if !(0.0..=LONGEST_DELAY_SECONDS).contains(&custom.base_delay_seconds) {
            return Err(format!("base_delay_seconds must be from 0 to {LONGEST_DELAY_SECONDS}"));
        }
        if !(0.0..=LONGEST_DELAY_SECONDS).contains(&custom.max_delay_seconds) {
            return Err(format!("max_delay_seconds must be from 0 to {LONGEST_DELAY_SECONDS}"));
        }
        Ok(Self::Custom(custom))
    }
}

impl FromStr for Retry {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        RetryName::try_from(name.to_owned()).map(Self::Named)
    }
}
