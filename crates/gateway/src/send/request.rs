//! A request is put together here, both to be sent and to be shown afterwards.

use std::borrow::Cow;

use bytes::Bytes;
use hookgate_store::{Millis, Payload};
use hookgate_webhook::{Destination, Format, HeaderPrefix, Outgoing, SigningKey};
use http::HeaderMap;

use super::{
    authenticate::Credentials,
    render,
    sign::{SigningKeys, signed_at},
};
use crate::{
    endpoint::{Sealed, Settings},
    error::Result,
};

/// The part of an endpoint's settings that decides what its requests look like. It is parsed once,
/// so that an attempt only has to borrow from it.
pub(super) struct RequestSettings {
    pub format: Format,
    pub forward_query: bool,
    pub credentials: Credentials,
    keys: SigningKeys,
}

/// All of a request but its body.
pub(super) struct Request<'a> {
    settings: &'a RequestSettings,
    delivery_id: &'a str,
    event_type: &'a str,
    destination: Cow<'a, Destination>,
    pub headers: Cow<'a, HeaderMap>,
    keys: Cow<'a, [SigningKey]>,
    signed_at: i64,
}

impl RequestSettings {
    pub fn new(settings: &Settings, sealed: &Sealed, prefix: &HeaderPrefix) -> Result<Self> {
        Ok(Self {
            format: settings.format,
            forward_query: settings.forward_query,
            credentials: Credentials::new(sealed, prefix)?,
            keys: SigningKeys::new(settings.format, &sealed.secrets)?,
        })
    }

    /// Renders the headers, authenticates, and chooses how to sign.
    pub fn request<'a>(
        &'a self,
        delivery_id: &'a str,
        payload: &'a Payload,
        forwarded_query: Option<&str>,
        now: Millis,
    ) -> Request<'a> {
        let rendered = render::payload_headers(payload);
        Request {
            settings: self,
            delivery_id,
            event_type: payload.event_type().unwrap_or_default(),
            destination: self.credentials.destination(forwarded_query),
            headers: self.credentials.headers(rendered),
            keys: self.keys.live_at(now),
            signed_at: signed_at(self.format, render::event_time(payload), now),
        }
    }
}

impl Request<'_> {
    pub fn with_body<'a>(&'a self, body: Bytes, prefix: &'a HeaderPrefix) -> Outgoing<'a> {
        let Self { settings, delivery_id, event_type, destination, headers, keys, signed_at } =
            self;
        Outgoing::new(destination, settings.format, keys, delivery_id, event_type, *signed_at, body)
            .headers(headers)
            .header_spellings(&settings.credentials.header_spellings)
            .prefix(prefix)
    }
}
