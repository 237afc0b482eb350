//! Times as PHP and SQLite write them.

use std::ops::Range;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

use crate::cli::output;

/// The Julian day of 1970-01-01 at midnight, and those of the years 1900 to 2200.
const JULIAN_EPOCH: f64 = 2_440_587.5;
const JULIAN_DAYS: Range<f64> = 2_415_020.0..2_524_594.0;
/// From 1973 to 2100. A number outside these is more likely a date without its dashes.
const SECONDS: Range<f64> = 1e8..4.1e9;

#[derive(Args, Clone)]
pub struct Times {
    /// The zone of the times that name none, such as Asia/Tokyo or +09:00
    #[arg(long, value_name = "ZONE", default_value = "UTC", value_parser = zone, allow_hyphen_values = true)]
    timezone: TimeZone,
}

fn zone(name: &str) -> Result<TimeZone> {
    hookgate_gateway::read_zone(name).context("expected a zone such as Asia/Tokyo or +09:00")
}

impl Times {
    /// Text, Unix seconds or milliseconds, or a Julian day.
    pub fn read(&self, text: &str) -> Result<Timestamp> {
        let millis = match text.trim().parse::<f64>() {
            Ok(day) if JULIAN_DAYS.contains(&day) => (day - JULIAN_EPOCH) * 86_400_000.0,
            Ok(seconds) if SECONDS.contains(&seconds) => seconds * 1000.0,
            // PHP's YmdHi has twelve digits, as milliseconds had until 2001.
            Ok(millis) if millis >= 1e12 && SECONDS.contains(&(millis / 1000.0)) => millis,
            Ok(_) => {
                let time = DateTime::strptime("%Y%m%d%H%M%S", text.trim());
                let time = time.and_then(|time| self.timezone.to_timestamp(time));
                return time
                    .ok()
                    .filter(|_| text.trim().len() == 14)
                    .ok_or_else(|| unreadable(text));
            }
            Err(_) => {
                let time = hookgate_gateway::read_time(text, Some(self.timezone.clone()));
                return time.map_err(|_| unreadable(text));
            }
        };
        Timestamp::from_millisecond(millis.round() as i64).map_err(|_| unreadable(text))
    }
}

fn unreadable(text: &str) -> anyhow::Error {
    let text = output::shortened(text);
    anyhow!("{text:?} is not a time such as 2026-01-02 03:04:05 or 2026-01-02T03:04:05+09:00")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_time_without_a_zone_takes_the_given_one() {
        let tokyo = Times { timezone: zone("asia/tokyo").unwrap() };
        for text in [
            "2026-03-04 09:00:00",
            "2026-03-04T09:00",
            "2026-03-04 09:00:00.000000",
            "2026-03-04T00:00:00+00:00",
            "Wed, 04 Mar 2026 01:00:00 +0100",
            "1772582400",
            "1772582400.0",
            "1772582400000",
            "2461103.5",
            "20260304090000",
        ] {
            assert_eq!(tokyo.read(text).unwrap().to_string(), "2026-03-04T00:00:00Z", "{text}");
        }
        assert_eq!(tokyo.read("2026-03-04").unwrap().to_string(), "2026-03-03T15:00:00Z");
        for text in [
            "",
            "0000-00-00 00:00:00",
            "04/03/2026",
            "20260304",
            "202603040900",
            "NaN",
            "inf",
            "1e300",
        ] {
            assert!(tokyo.read(text).is_err(), "{text}");
        }
    }
}
