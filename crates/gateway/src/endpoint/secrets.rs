//! Keeps a secret together with those that it has replaced, each of which has its own end.
//!
//! The overlap gives the other side time to change its copy. Sources keep their secrets so too.

use hookgate_store::Millis;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Time, audit::Fields, input::within};

const MAX_LIVE: usize = 8;
/// A few are kept past their end, to tell an operator that a sender still uses one.
const MAX_RETIRED: usize = 2;

pub struct Rotation {
    pub secret: Option<String>,
    pub overlap_seconds: Option<u32>,
}

impl Rotation {
    pub(crate) fn fields(&self) -> Fields {
        Fields::default().secret("secret", true).with("overlap_seconds", self.overlap_seconds)
    }
    pub(super) fn overlap(&self) -> Result<Millis> {
        let seconds =
            within("overlap_seconds", self.overlap_seconds.unwrap_or(86_400), 0..=365 * 86_400)?;
        Ok(Millis::from(seconds) * 1000)
    }
}

/// Newest first.
#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SecretRing(pub Vec<Secret>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Secret {
    pub text: String,
    pub expires_at: Option<Millis>,
    /// It was set in the `svix` format, whose API reads secrets back.
    #[serde(default)]
    pub is_readable: bool,
}

impl Secret {
    pub fn is_live(&self, now: Millis) -> bool {
        self.expires_at.is_none_or(|at| now < at)
    }
}

impl SecretRing {
    pub fn only(text: String) -> Self {
        Self(vec![Secret { text, expires_at: None, is_readable: false }])
    }

    pub fn make_current_readable(&mut self) {
        self.0.iter_mut().take(1).for_each(|secret| secret.is_readable = true);
    }

    pub fn current(&self) -> Option<&str> {
        self.0.first().map(|secret| secret.text.as_str())
    }

    /// When the last of the earlier secrets ends, while one of them is live.
    pub fn overlap_until(&self, now: Millis) -> Option<Time> {
        self.0
            .iter()
            .filter_map(|secret| secret.expires_at)
            .max()
            .filter(|end| now < *end)
            .map(Time)
    }

    pub fn rotate(&mut self, text: String, rotation: &Rotation, now: Millis) -> Result<()> {
        let overlap = rotation.overlap()?;
        let end = now + overlap;
        // Without an overlap every earlier secret ends, since any of them may be the one that leaked.
        for secret in self.0.iter_mut().take(if overlap == 0 { usize::MAX } else { 1 }) {
            secret.expires_at = Some(secret.expires_at.map_or(end, |own| own.min(end)));
        }
        self.0.retain(|secret| secret.text != text);
        self.0.insert(0, Secret { text, expires_at: None, is_readable: false });

        let mut retired = 0;
        self.0.retain(|secret| {
            retired += usize::from(!secret.is_live(now));
            secret.is_live(now) || retired <= MAX_RETIRED
        });
        if self.0.iter().filter(|secret| secret.is_live(now)).count() > MAX_LIVE {
            let detail = format!(
                "{MAX_LIVE} secrets are already live. Let one end, or set `secret` to replace them all."
            );
            return Err(Error::conflict("too_many_secrets", detail));
        }
        Ok(())
    }
}
