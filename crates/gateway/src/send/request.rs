//! A request is put together here, both to be sent and to be shown afterwards.

use std::borrow::Cow;

use bytes::Bytes;
use hookgate_store::{IdKey, Millis, Payload};
use hookgate_webhook::{self as webhook, Destination, HeaderPrefix, Outgoing};
use http::{HeaderMap, Method};

use super::{
    authenticate::Credentials,
    render,
    sign::{SigningKeys, signed_at},
};
use crate::{
    endpoint::{Format, Layout, Sealed, Settings, Signing},
    error::Result,
    message_ids::lasting_message_id,
    transform::Webhook,
};

/// The part of an endpoint's settings that decides what its requests look like. It is parsed once,
/// so that an attempt only has to borrow from it.
pub(super) struct RequestSettings {
    format: Format,
    pub layout: Layout,
    pub forward_query: bool,
    pub credentials: Credentials,
    keys: SigningKeys,
    /// The names of its own headers and of its signer's, as they were typed.
    header_spellings: Vec<String>,
}

/// All of a request but its body.
pub(super) struct Request<'a> {
    settings: &'a RequestSettings,
    /// By which the receiver tells a repeat.
    id: Cow<'a, str>,
    event_type: &'a str,
    pub method: Method,
    pub destination: Cow<'a, Destination>,
    pub headers: Cow<'a, HeaderMap>,
    signing: &'a Signing,
    signed_at: i64,
}

impl RequestSettings {
    pub fn new(settings: &Settings, sealed: &Sealed, prefix: &HeaderPrefix) -> Result<Self> {
        let keys = SigningKeys::new(settings, &sealed.secrets)?;
        let of_signer = keys.live_at(Millis::MAX).header_names();
        Ok(Self {
            format: settings.format,
            layout: settings.layout(),
            forward_query: settings.forward_query,
            credentials: Credentials::new(sealed, prefix)?,
            header_spellings: sealed.headers.keys().cloned().chain(of_signer).collect(),
            keys,
        })
    }

    /// Renders the headers, authenticates, and chooses how to sign.
    pub fn request<'a>(
        &'a self,
        ids: &IdKey,
        delivery_id: &'a str,
        payload: &'a Payload,
        forwarded_query: Option<&str>,
        now: Millis,
    ) -> Request<'a> {
        let id = match payload {
            // Svix gives a message one id at every endpoint.
            Payload::Message(message) if self.format == Format::Svix => {
                lasting_message_id(ids, message).map_or(delivery_id.into(), Into::into)
            }
            _ => delivery_id.into(),
        };
        Request {
            settings: self,
            method: Method::POST,
            id,
            event_type: payload.event_type().unwrap_or_default(),
            destination: self.credentials.destination(forwarded_query),
            headers: self.credentials.headers(render::payload_headers(self.layout, payload)),
            signing: self.keys.live_at(now),
            signed_at: signed_at(self.format, render::event_time(payload), now),
        }
    }
}

impl Request<'_> {
    pub fn with_body<'a>(&'a self, body: Bytes, prefix: &'a HeaderPrefix) -> Outgoing<'a> {
        let Self { settings, id, event_type, method, destination, headers, signing, signed_at } =
            self;
        let outgoing = |format, keys| {
            Outgoing::new(destination, format, keys, id, event_type, *signed_at, body)
        };
        let outgoing = match signing {
            Signing::Keys(format, keys) => outgoing(*format, keys),
            Signing::Signer { signer, .. } => {
                outgoing(webhook::Format::Standard, &[]).signer(&**signer)
            }
        };
        outgoing
            .method(method.clone())
            .headers(headers)
            .header_spellings(&settings.header_spellings)
            .prefix(prefix)
    }

    /// Takes over what a transformation returned, and says whether it still goes to the endpoint's
    /// own origin. If not, it gets none of the endpoint's credentials.
    pub fn follow(&mut self, webhook: &Webhook, prefix: &HeaderPrefix) -> Result<bool, String> {
        let (mut is_at_home, mut headers) = (true, HeaderMap::new());
        if webhook.url != self.destination.url() {
            let mut changed =
                Destination::parse(&webhook.url).map_err(|error| error.to_string())?;
            is_at_home = changed.same_origin(&self.destination);
            if is_at_home && changed.credentials().is_none() {
                changed = changed.with_credentials(self.destination.credentials());
            }
            self.destination = Cow::Owned(changed);
        }
        if is_at_home {
            headers = self.settings.credentials.headers(None).into_owned();
        }
        headers.extend(webhook.header_map(prefix)?);
        (self.method, self.headers) = (webhook.method.clone(), Cow::Owned(headers));
        Ok(is_at_home)
    }

    /// Whether signing it again gives the signature that was sent.
    pub fn is_repeatable(&self) -> bool {
        !matches!(self.signing, Signing::Signer { is_repeatable: false, .. })
    }

    /// In lower case, the headers that hold the signature.
    pub fn signature_headers(&self, prefix: &HeaderPrefix) -> Vec<String> {
        let names = match self.settings.format {
            Format::NextPdf => vec![format!("{prefix}-signature")],
            Format::Standard => vec!["webhook-signature".into()],
            Format::Svix => vec!["webhook-signature".into(), "svix-signature".into()],
            Format::Custom => self.signing.header_names().into_iter().take(1).collect(),
        };
        names.iter().map(|name| name.to_ascii_lowercase()).collect()
    }
}
