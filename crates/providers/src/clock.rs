//! Signed timestamps and the window around them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Rejection, location::Location};

/// How a timestamp is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub(crate) enum TimeFormat {
    #[default]
    Seconds,
    Milliseconds,
    Rfc3339,
}

impl TimeFormat {
    fn parse(self, text: &[u8]) -> Option<Timestamp> {
        let text = str::from_utf8(text).ok()?;
        match self {
            Self::Seconds => Timestamp::from_second(text.parse().ok()?).ok(),
            Self::Milliseconds => Timestamp::from_millisecond(text.parse().ok()?).ok(),
            Self::Rfc3339 => text.parse().ok(),
        }
    }

    pub(crate) fn write(self, time: Timestamp) -> String {
        match self {
            Self::Seconds => time.as_second().to_string(),
            Self::Milliseconds => time.as_millisecond().to_string(),
            Self::Rfc3339 => time.to_string(),
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Seconds => "in Unix seconds",
            Self::Milliseconds => "in Unix milliseconds",
            Self::Rfc3339 => "an RFC 3339 time",
        }
    }
}

/// A scheme's timestamp.
#[derive(Clone, Debug)]
pub(crate) struct Clock {
    pub at: Vec<Location>,
    pub format: TimeFormat,
    pub tolerance_seconds: u32,
    pub accepts_future: bool,
}

impl Clock {
    pub(crate) fn new(at: impl Into<Vec<Location>>, tolerance_seconds: u32) -> Self {
        Self {
            at: at.into(),
            format: TimeFormat::Seconds,
            tolerance_seconds,
            accepts_future: false,
        }
    }

    /// Runs once the signature has matched, so that a refusal here can only mean a late request or
    /// a wrong clock.
    pub(crate) fn check(&self, text: &[u8], now: Timestamp) -> Result<(), Rejection> {
        let signed_at = self.format.parse(text).ok_or_else(|| {
            let reason = format!("the signed timestamp is not {}", self.format.description());
            Rejection::unauthorized("timestamp_malformed", reason)
        })?;
        let tolerance = self.tolerance_seconds;
        let age = now.duration_since(signed_at);
        let off_by = age.as_secs().unsigned_abs();
        if off_by <= tolerance.into() || (age.is_negative() && self.accepts_future) {
            return Ok(());
        }
        let (code, side) = if age.is_negative() {
            ("timestamp_in_future", "in the future")
        } else {
            ("timestamp_too_old", "in the past")
        };
        let reason = format!(
            "the signature is right, but its timestamp is {off_by} seconds {side} and \
             tolerance_seconds is {tolerance}: the request is late or replayed, or a clock is wrong"
        );
        Err(Rejection::unauthorized(code, reason))
    }
}
