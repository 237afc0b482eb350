//! Twitch's callback verification. The message type header is not signed, so the handshake is
//! known by the challenge in its signed body.

use crate::{Rejection, Reply, Verdict, json, scheme::Authentic};

pub(crate) const MESSAGE_TYPE: &str = "Twitch-Eventsub-Message-Type";

pub(crate) fn read(authentic: &Authentic<'_>) -> Result<Verdict, Rejection> {
    let [challenge, event] = json::pick(authentic.request.body, ["challenge", "event"]);
    Ok(match (challenge.and_then(json::text), event) {
        (Some(challenge), None) => Verdict::Handshake(Reply::echo(&challenge)),
        _ => authentic.plain(),
    })
}
