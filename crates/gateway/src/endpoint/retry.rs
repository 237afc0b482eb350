//! An endpoint's retry policy is either a name or three numbers of its own.

use std::{str::FromStr, time::Duration};

use hookgate_webhook::WebhookRetryPolicy;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::words::words;

const LONGEST_DELAY_SECONDS: f64 = 30.0 * 86_400.0;

words! {
    pub enum RetryName { Default = "default", Aggressive = "aggressive", Patient = "patient" }
}

words! {
    /// `any` also retries every 4xx but 410, and a host name that does not exist.
    pub enum RetryOn { Transient = "transient", Any = "any" }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(untagged, try_from = "Value")]
pub enum Retry {
    Named(RetryName),
    Custom(CustomRetry),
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

    pub(crate) fn policy(self) -> WebhookRetryPolicy {
        match self {
            Self::Named(RetryName::Default) => WebhookRetryPolicy::default(),
            Self::Named(RetryName::Aggressive) => WebhookRetryPolicy::aggressive(),
            Self::Named(RetryName::Patient) => WebhookRetryPolicy::patient(),
            Self::Custom(CustomRetry { max_attempts, base_delay_seconds, max_delay_seconds }) => {
                let [base, max] =
                    [base_delay_seconds, max_delay_seconds].map(Duration::from_secs_f64);
                WebhookRetryPolicy::new(max_attempts, base, max)
            }
        }
    }
}

impl TryFrom<Value> for Retry {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let custom: CustomRetry = match value {
            Value::String(name) => return name.parse(),
            Value::Object(_) => serde_json::from_value(value).map_err(|error| error.to_string())?,
            _ => return Err(
                "must be a policy's name, or {max_attempts, base_delay_seconds, max_delay_seconds}"
                    .into(),
            ),
        };
        if !(1..=1000).contains(&custom.max_attempts) {
            return Err("max_attempts must be from 1 to 1000".into());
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
