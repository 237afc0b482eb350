//! Slack sends events as JSON, and slash commands and interactions as forms. It shows a reply's
//! body to the user, so acknowledgements are empty.

use serde_json::json;

use crate::{Event, Rejection, Reply, Request, Verdict, form, json, scheme::Authentic};

/// A certificate check has only two short fields.
const MAX_SSL_CHECK: usize = 1_024;

/// Slack checks a command URL's certificate with a request that it may not sign.
pub(crate) fn answer_ssl_check(request: &Request<'_>) -> Option<Reply> {
    let is_check = request.body.len() <= MAX_SSL_CHECK
        && request.is_form()
        && form::field(request.body, "ssl_check").as_deref() == Some(b"1");
    is_check.then(Reply::empty)
}

pub(crate) fn read(authentic: &Authentic<'_>) -> Result<Verdict, Rejection> {
    let body = authentic.request.body;
    if authentic.request.is_form() && !json::starts_as_object(body) {
        let payload = form::field(body, "payload").unwrap_or_default();
        let [interaction] = json::texts(&payload, ["type"]);
        let event_type = form::field(body, "command").or(interaction);
        // These have no id and are never retried: the same command twice is two commands.
        let event = Event::new(None, event_type.as_deref(), body.clone());
        return Ok(Verdict::one(event, Reply::empty()));
    }
    let event = authentic.event();
    if event.event_type.as_deref() == Some("url_verification")
        && let [Some(challenge)] = json::texts(body, ["challenge"])
    {
        let answer = json!({ "challenge": String::from_utf8_lossy(&challenge) });
        return Ok(Verdict::Handshake(Reply::json(&answer)));
    }
    Ok(Verdict::one(event, Reply::empty()))
}
