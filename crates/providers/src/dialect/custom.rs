//! The unsigned requests with which senders check a URL before they save it.

use http::Method;

use crate::{Rejection, RejectionKind, Reply, Request, scheme::Scheme};

/// Anyone can ask for an echo, so it is kept short.
const MAX_ECHO: usize = 4_096;

pub(crate) fn answer_check(
    scheme: &Scheme,
    request: &Request<'_>,
) -> Result<Option<Reply>, Rejection> {
    match scheme.echo.as_ref().and_then(|at| at.read(request)) {
        Some(text) if text.len() > MAX_ECHO => {
            let reason = format!("the text to echo is over the limit of {MAX_ECHO} bytes");
            Err(Rejection::new(RejectionKind::Malformed, "echo_too_long", reason))
        }
        Some(text) => Ok(Some(Reply::echo(&text))),
        None => Ok(matches!(*request.method, Method::GET | Method::HEAD).then(Reply::empty)),
    }
}
