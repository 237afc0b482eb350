//! How a simulated receiver answers.

use std::time::Duration;

use fastrand::Rng;
use hookgate_store::Millis;
use hookgate_webhook::Outcome;

use super::SECOND;

#[derive(Debug, Clone, Copy)]
pub enum Receiver {
    Healthy,
    Slow,
    Erratic,
    Down,
    Hanging,
    Gone,
}

#[derive(Clone, Copy)]
pub struct Answer {
    /// `None` for a timeout.
    pub status: Option<i64>,
    pub after: Millis,
    pub retry_after: Option<Duration>,
}

impl Receiver {
    pub fn random(random: &mut Rng) -> Self {
        match random.u8(..16) {
            0..5 => Self::Healthy,
            5..7 => Self::Slow,
            7..11 => Self::Erratic,
            11..13 => Self::Down,
            13..15 => Self::Hanging,
            _ => Self::Gone,
        }
    }

    pub fn answer(self, timeout: Millis, random: &mut Rng) -> Answer {
        let quick = random.i64(0..50);
        let (status, after) = match self {
            Self::Healthy => (200, quick),
            Self::Slow => (200, random.i64(SECOND..4 * SECOND)),
            Self::Erratic => {
                ([200, 200, 200, 400, 429, 500][random.usize(..6)], 1 << random.u8(..13))
            }
            Self::Down => (500, quick),
            Self::Hanging => (200, Millis::MAX),
            Self::Gone => (410, quick),
        };
        let status = Some(status).filter(|_| after < timeout);
        let retry_after = (status == Some(429)).then(|| Duration::from_secs(random.u64(..90)));
        Answer { status, after: after.min(timeout), retry_after }
    }
}

impl Answer {
    pub fn outcome(self) -> Outcome {
        match self.status {
            Some(200) => Outcome::Delivered,
            Some(400 | 410) => Outcome::Refused,
            _ => Outcome::Retryable,
        }
    }
}
