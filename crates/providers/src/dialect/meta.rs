//! Meta's subscription handshake: an unsigned GET with a token that the receiver chose.

use crate::{
    Rejection, Reply, Request, form,
    key::{Key, Proof},
};

pub(crate) fn answer_subscription(
    request: &Request<'_>,
    verify_token: Option<&Key>,
) -> Result<Reply, Rejection> {
    let [mode, token, challenge] =
        ["hub.mode", "hub.verify_token", "hub.challenge"].map(|n| form::field(request.query(), n));
    let (Some(b"subscribe"), Some(challenge)) = (mode.as_deref(), challenge) else {
        let reason = "a GET must be Meta's handshake, with hub.mode=subscribe and hub.challenge";
        return Err(Rejection::unauthorized("handshake_malformed", reason));
    };
    let Some(expected) = verify_token else {
        let reason = "Meta sent its handshake, but the source has no verify_token";
        return Err(Rejection::unauthorized("verify_token_not_set", reason));
    };
    if !expected.accepts(&Proof { token, ..Proof::default() }) {
        let reason = "hub.verify_token differs from the source's verify_token";
        return Err(Rejection::unauthorized("verify_token_mismatch", reason));
    }
    Ok(Reply::echo(&challenge))
}
