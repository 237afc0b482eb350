//! Mailgun signs a timestamp and a random token inside the body, and not the event beside them.
//! Only remembering tokens keeps a captured signature from vouching for another event.

use super::mailgun_signature::TOKEN;
use crate::{
    Event, FormerKey, Nonce, Rejection, Reply, Verdict, json, location, scheme::Authentic,
    verdict::content_key,
};

const SECONDS_IN_A_DAY: f64 = 86_400.0;

pub(crate) fn read(authentic: &Authentic<'_>) -> Result<Verdict, Rejection> {
    let body = authentic.request.body;
    let [data, time] = json::pick(body, ["event-data", "event-data.timestamp"]);
    // The signature block stays out of the key, since a retry may bring a new one.
    let content = content_key(data.map_or(body, |data| data.get().as_bytes()));
    let seconds = time.and_then(|time| time.get().trim_matches('"').parse::<f64>().ok());
    let event = authentic.event();

    // An id is unique only within a day, and test events of different types share one.
    let id = event.id.as_ref().and(event.dedup_key.as_ref());
    let id_of_day =
        id.zip(seconds).map(|(id, at)| format!("{id}@{}", (at / SECONDS_IN_A_DAY) as i64));
    let key = match &id_of_day {
        Some(id) => format!("{id}\n{}", event.event_type.as_deref().unwrap_or_default()),
        None => content.clone(),
    };
    Ok(Verdict::Events {
        events: vec![Event { dedup_key: Some(key), ..event }],
        reply: Some(Reply::empty()),
        nonce: Some(nonce(authentic, content)?),
        former_keys: id_of_day.map(FormerKey::from).into_iter().collect(),
    })
}

/// A subaccount's block is valid under two keys, so its signatures name the token as well.
fn nonce(authentic: &Authentic<'_>, content: String) -> Result<Nonce, Rejection> {
    let token = location::require(&TOKEN, &authentic.request)?;
    let under_key = authentic.key.sign(&[b"token ".into(), token.clone()]);
    let signatures = authentic.proof.signatures.iter().map(|(_, signature)| signature);
    let names = under_key.iter().chain(signatures).map(hex::encode).collect();
    Ok(Nonce { token: token.escape_ascii().to_string(), names, content })
}
