//! Times on the wire: RFC 3339 in UTC, to the millisecond.

use std::{fmt, str::FromStr};

use hookgate_store::Millis;
use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, format = DateTime, example = "2026-01-02T03:04:05.678Z")]
pub struct Time(pub(crate) Millis);

const YEAR_ONE: Millis = -62_135_596_800_000;

impl Time {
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

    /// A date alone is its midnight in UTC. A time without an offset would be a guess, and is refused.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let parsed = text.parse::<Timestamp>().ok().or_else(|| midnight(text));
        let millis = parsed.map(|time| time.as_nanosecond().div_euclid(1_000_000) as Millis);
        millis.filter(|millis| *millis >= YEAR_ONE).map(Self).ok_or(
            "must be an RFC 3339 time with a four-digit year and its offset, such as 2026-01-02T03:04:05Z (in a URL, write + as %2B)",
        )
    }
}

fn midnight(date: &str) -> Option<Timestamp> {
    // `%Y` alone would take the 27 of 27-12-26 for a year.
    let year_digits = date.bytes().take_while(u8::is_ascii_digit).count();
    let date = Date::strptime("%Y-%m-%d", date).ok().filter(|_| year_digits == 4)?;
    format!("{date}T00:00Z").parse().ok()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_time_agree() {
        for text in [
            "2026-01-02T00:00:00Z",
            " 2026-01-02t00:00:00.0004z ",
            "2026-01-02 01:00:00+01:00",
            "2026-01-02",
        ] {
            assert_eq!(
                text.parse::<Time>().unwrap().to_string(),
                "2026-01-02T00:00:00.000Z",
                "{text}"
            );
        }
    }

    #[test]
    fn an_ambiguous_time_is_refused() {
        for text in
            ["2026-01-02T03:04:05", "01/02/2026", "1767323045", "", "27-12-26", "+027-12-26"]
        {
            assert!(text.parse::<Time>().is_err(), "{text}");
        }
    }
}
