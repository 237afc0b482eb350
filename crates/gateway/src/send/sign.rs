//! This step chooses the keys that sign a request, and the time that the signature covers.

use hookgate_store::Millis;

use crate::{
    endpoint::{Format, SecretRing, Settings, Signing},
    error::{Error, Result},
};

/// Past this distance from the event's time, a signature takes the attempt's time instead,
/// because receivers refuse one that is 300 s off.
const SIGNATURE_FRESH_FOR: Millis = 240_000;

/// What signs for an endpoint until each time at which one of its secrets ends.
pub(super) struct SigningKeys {
    during_overlaps: Vec<(Millis, Signing)>,
    afterwards: Signing,
}

impl SigningKeys {
    pub fn new(settings: &Settings, secrets: &SecretRing) -> Result<Self> {
        let live_until = |end: Millis| {
            let live = secrets.0.iter().rev().filter(|secret| secret.is_live(end - 1));
            settings.signing(live.map(|secret| secret.text.as_str())).map_err(Error::internal)
        };
        let mut ends = Vec::from_iter(secrets.0.iter().filter_map(|secret| secret.expires_at));
        ends.sort_unstable();
        Ok(Self {
            during_overlaps: ends
                .into_iter()
                .map(|end| Ok((end, live_until(end)?)))
                .collect::<Result<_>>()?,
            afterwards: live_until(Millis::MAX)?,
        })
    }

    pub fn live_at(&self, now: Millis) -> &Signing {
        let overlap = self.during_overlaps.iter().find(|(end, _)| now < *end);
        overlap.map_or(&self.afterwards, |(_, signing)| signing)
    }
}

/// The time for the signature, in Unix seconds.
pub(super) fn signed_at(format: Format, event_time: Millis, now: Millis) -> i64 {
    let keeps_event_time =
        format == Format::NextPdf && (now - event_time).abs() <= SIGNATURE_FRESH_FOR;
    if keeps_event_time { event_time } else { now }.div_euclid(1000)
}
