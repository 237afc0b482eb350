//! Times on the wire: RFC 3339 in UTC, to the millisecond.

mod spelling;

use std::{fmt, str::FromStr};

use hookgate_store::Millis;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
pub use spelling::{read_time, read_zone};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Time(pub(crate) Millis);

impl Time {
    pub fn now() -> Self {
        Self(hookgate_store::now())
    }

    pub fn earlier_by(self, time: jiff::SignedDuration) -> Self {
        Self(self.0 - time.as_millis() as Millis)
    }
    pub(crate) fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or(Timestamp::MAX)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.timestamp())
    }
}

impl FromStr for Time {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let millis = read_time(text, None)?.as_nanosecond().div_euclid(1_000_000) as Millis;
        Ok(Self(millis))
    }
}

impl TryFrom<String> for Time {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        time.to_string()
    }
}
