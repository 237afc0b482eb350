//! `Retry-After`, as servers really write it.
//!
//! HTTP allows whole seconds or a date in one of three spellings. Frameworks also write whatever
//! their own numbers, durations and times print as.

use std::time::{Duration, SystemTime};

use http::HeaderValue;
use jiff::{SignedDuration, Timestamp, fmt::rfc2822::DateTimeParser};

const LONGEST_SECONDS: f64 = 3600.0;
const SECONDS_IN_A_DAY: f64 = 86_400.0;

pub(super) fn parse(value: &HeaderValue) -> Option<Duration> {
    let text = value.to_str().ok()?.trim().trim_matches('"');
    // A proxy may join two copies of the header, as in `3, 3`.
    let first = text.split([',', ';']).next()?.trim();
    let seconds = until_date(text).or_else(|| number(first)).or_else(|| with_unit(first))?;
    Duration::try_from_secs_f64(seconds.min(LONGEST_SECONDS)).ok()
}

fn until_date(text: &str) -> Option<f64> {
    // An HTTP date can be later than the last `Timestamp`.
    if let Ok(date) = httpdate::parse_http_date(text) {
        return Some(date.duration_since(SystemTime::now()).unwrap_or_default().as_secs_f64());
    }
    let date = DateTimeParser::new().parse_timestamp(text).or_else(|_| text.parse()).ok()?;
    Some(date.duration_since(Timestamp::now()).as_secs_f64().max(0.0))
}

/// Seconds, unless it is within a day of the Unix time in seconds or milliseconds.
fn number(text: &str) -> Option<f64> {
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
    let now = Timestamp::now().as_duration().as_secs_f64();
    let mut as_unix_time = [number - now, number / 1000.0 - now].into_iter();
    let wait = as_unix_time.find(|wait| wait.abs() < SECONDS_IN_A_DAY);
    Some(wait.map_or(number, |wait| wait.max(0.0)))
}

/// Such as `3s`, `500ms`, `2 minutes` or `PT3S`.
fn with_unit(text: &str) -> Option<f64> {
    text.to_ascii_lowercase().parse::<SignedDuration>().ok().map(|wait| wait.as_secs_f64())
}
