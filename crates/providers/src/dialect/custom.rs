//! The unsigned requests with which senders check a URL before they save it.

use http::Method;

use crate::{Rejection, RejectionKind, Reply, Request, Verdict, scheme::Scheme};

/// Anyone can ask for an echo, so it is kept short.
const MAX_ECHO: usize = 4_096;

/// `verify` reads the request as an event. It is called only if the answer can depend on it.
pub(crate) fn answer_check(
    scheme: &Scheme,
    request: &Request<'_>,
    verify: impl FnOnce() -> Result<Verdict, Rejection>,
) -> Result<Option<Verdict>, Rejection> {
    let only_asks = matches!(*request.method, Method::GET | Method::HEAD);
    let Some(text) = scheme.echo.as_ref().and_then(|at| at.read(request)) else {
        return Ok(only_asks.then(|| Verdict::Handshake(Reply::empty())));
    };
    let echo = (text.len() <= MAX_ECHO).then(|| Reply::echo(&text));
    // What verifies and has an id is an event. Some senders sign a handshake and give it an id too,
    // so it still gets its text back.
    if !only_asks
        && !scheme.id.is_empty()
        && let Ok(Verdict::Events { events, reply, nonce, former_keys }) = verify()
        && events.iter().any(|event| event.id.is_some())
    {
        return Ok(Some(Verdict::Events { events, reply: echo.or(reply), nonce, former_keys }));
    }
    let too_long = || {
        let reason = format!("the text to echo is over the limit of {MAX_ECHO} bytes");
        Rejection::new(RejectionKind::Malformed, "echo_too_long", reason)
    };
    Ok(Some(Verdict::Handshake(echo.ok_or_else(too_long)?)))
}
