//! The last step turns a reply into what is stored.

use std::{borrow::Cow, time::Duration};

use hookgate_store::{AttemptRecord, Millis, SentWith};
use hookgate_webhook::{Attempt, Outcome};
use http::{HeaderValue, header::AUTHORIZATION};

use super::{endpoint::LiveEndpoint, request::Request};
use crate::{endpoint::Redactor, vault::DataKey};

/// The error of a delivery that had nothing to send.
pub(crate) const PAYLOAD_LOST: &str =
    "the stored payload is missing or damaged, so nothing was sent";

/// An attempt that has come to an end, with all that the dispatcher needs to decide what follows.
pub(crate) struct Finished {
    pub outcome: Outcome,
    /// The outcome is `Blocked` only because the host name does not exist.
    pub unknown_host: bool,
    pub retry_after: Option<Duration>,
    pub record: AttemptRecord,
    /// The payload is one of Hookgate's own events, which must never cause another.
    pub is_own_event: bool,
    /// The publisher's own id for the message, which Hookgate's own events pass on.
    pub message_uid: Option<String>,
    /// False if Hookgate itself could not make the request, which says nothing of the endpoint.
    pub concerns_endpoint: bool,
    /// Its transformation said not to send it.
    pub is_cancelled: bool,
}

impl Finished {
    /// For a request that Hookgate could not make. Its delivery becomes a dead letter at once.
    pub(super) fn unsent(error: impl Into<String>, now: Millis) -> Self {
        let error = Some(error.into());
        Self {
            outcome: Outcome::Blocked,
            unknown_host: false,
            retry_after: None,
            record: AttemptRecord { started_at: now, error, ..AttemptRecord::default() },
            is_own_event: false,
            message_uid: None,
            concerns_endpoint: false,
            is_cancelled: false,
        }
    }
}

/// What all the requests of one attempt have in common.
#[derive(Clone, Copy)]
pub(super) struct AttemptContext<'a> {
    pub endpoint: &'a LiveEndpoint,
    pub forwarded_query: Option<&'a str>,
    pub traceparent: Option<&'a HeaderValue>,
    pub node_settings: i64,
    pub started_at: Millis,
}

/// Receivers repeat what they were sent, so the reply is redacted and a redirect's URL is sealed.
pub(super) fn record(
    context: AttemptContext,
    request: &Request,
    reply: Attempt,
    data_key: &DataKey,
) -> Finished {
    let AttemptContext { endpoint, node_settings, started_at, .. } = context;
    let mut response = reply.response;
    if !response.is_empty() {
        response = redactor_for(context, request).apply(response);
    }
    let seal = |url| data_key.seal(&endpoint.tenant_id, &url).ok();
    Finished {
        outcome: reply.outcome,
        unknown_host: reply.unknown_host,
        retry_after: reply.retry_after,
        record: AttemptRecord {
            started_at,
            duration_ms: reply.duration.as_millis() as i64,
            http_status: reply.http_status.map(Into::into),
            error: reply.error,
            response,
            location: reply.location.and_then(seal),
            sent_with: Some(SentWith { endpoint_version: endpoint.version, node_settings }),
            address: reply.address.map(Into::into),
            ..AttemptRecord::default()
        },
        is_own_event: false,
        message_uid: None,
        concerns_endpoint: true,
        is_cancelled: false,
    }
}

/// The endpoint's own secrets are known beforehand. A forwarded query, an OAuth2 token and what a
/// script has added are known only from the request.
fn redactor_for<'a>(context: AttemptContext<'a>, request: &Request) -> Cow<'a, Redactor> {
    let AttemptContext { endpoint, forwarded_query, .. } = context;
    let mut redactor = Cow::Borrowed(&endpoint.redactor);
    forwarded_query.iter().for_each(|query| redactor.to_mut().add_query(query));
    if endpoint.script.is_some() {
        redactor.to_mut().add_request(request.destination.url(), &request.headers);
    } else if endpoint.oauth2.is_some()
        && let Some(Ok(token)) = request.headers.get(AUTHORIZATION).map(HeaderValue::to_str)
    {
        redactor.to_mut().add_header(token);
    }
    redactor
}
