//! The third step chooses the keys that sign a request, and the time that the signature covers.

use std::borrow::Cow;

use hookgate_store::Millis;
use hookgate_webhook::{Format, SigningKey};

use crate::{
    endpoint::SecretRing,
    error::{Error, Result},
};

/// Past this distance from the event's time, a signature takes the attempt's time instead,
/// because receivers refuse one that is 300 s off.
const SIGNATURE_FRESH_FOR: Millis = 240_000;

/// An endpoint's keys, oldest first.
pub(super) struct SigningKeys {
    keys: Vec<SigningKey>,
    /// When each of them ends.
    ends: Vec<Millis>,
}

impl SigningKeys {
    pub fn new(format: Format, secrets: &SecretRing) -> Result<Self> {
        let secrets = || secrets.0.iter().rev();
        let keys = secrets().map(|secret| SigningKey::new(format, &secret.text));
        Ok(Self {
            keys: keys.collect::<Result<_, _>>().map_err(Error::internal)?,
            ends: secrets().map(|secret| secret.expires_at.unwrap_or(Millis::MAX)).collect(),
        })
    }

    /// Keys nearly always end in the order of their age, and then nothing is copied.
    pub fn live_at(&self, now: Millis) -> Cow<'_, [SigningKey]> {
        let ended = self.ends.iter().take_while(|end| **end <= now).count();
        if self.ends[ended..].iter().all(|end| now < *end) {
            return Cow::Borrowed(&self.keys[ended..]);
        }
        let live = self.keys.iter().zip(&self.ends).filter(|(_, end)| now < **end);
        live.map(|(key, _)| key.clone()).collect()
    }
}

/// The time for the signature, in Unix seconds.
pub(super) fn signed_at(format: Format, event_time: Millis, now: Millis) -> i64 {
    let keeps_event_time =
        format == Format::NextPdf && (now - event_time).abs() <= SIGNATURE_FRESH_FOR;
    if keeps_event_time { event_time } else { now }.div_euclid(1000)
}
