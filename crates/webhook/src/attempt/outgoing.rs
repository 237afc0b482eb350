//! The request of one attempt.

use std::time::Duration;
use std::{fmt, io};

use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HOST, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request};

use crate::egress::Target;
use crate::wire::{
    WEBHOOK_ID, WEBHOOK_SIGNATURE, WEBHOOK_TIMESTAMP, header_text, is_reserved, is_standard,
    title_case,
};
use crate::{Destination, Format, HeaderPrefix, Signer, SigningKey, TlsIdentity, Unsigned};

const HOOKGATE: HeaderValue = HeaderValue::from_static(Outgoing::USER_AGENT);
const ANY_TYPE: HeaderValue = HeaderValue::from_static("*/*");
const JSON: HeaderValue = HeaderValue::from_static("application/json");

/// What [`Sender::attempt`](crate::Sender::attempt) sends.
#[must_use]
pub struct Outgoing<'a> {
    pub(super) destination: &'a Destination,
    format: Format,
    keys: &'a [SigningKey],
    signer: Option<&'a dyn Signer>,
    method: Method,
    delivery_id: &'a str,
    event_type: &'a str,
    signed_at: i64,
    body: Bytes,
    extra: Option<&'a HeaderMap>,
    spellings: &'a [String],
    prefix: &'a HeaderPrefix,
    pub(super) tenant: &'a str,
    pub(super) timeout: Duration,
    pub(crate) identity: Option<&'a TlsIdentity>,
    pub(super) keeps_whole_reply: bool,
}

impl<'a> Outgoing<'a> {
    /// The `User-Agent` that is sent, unless [`Self::headers`] has one.
    pub const USER_AGENT: &'static str = concat!("Hookgate/", env!("CARGO_PKG_VERSION"));

    pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

    /// `keys` are for `format`, oldest first: `nextpdf` has room for one signature and uses the
    /// first, while `standard` signs with all. Without a key the attempt fails and sends nothing.
    ///
    /// `signed_at` is in Unix seconds, and counts as 0 when negative. Whatever a header cannot
    /// carry of `delivery_id` and `event_type` is percent-encoded.
    pub fn new(
        destination: &'a Destination,
        format: Format,
        keys: &'a [SigningKey],
        delivery_id: &'a str,
        event_type: &'a str,
        signed_at: i64,
        body: Bytes,
    ) -> Self {
        Self {
            destination,
            format,
            keys,
            signer: None,
            method: Method::POST,
            delivery_id,
            event_type,
            signed_at: signed_at.max(0),
            body,
            extra: None,
            spellings: &[],
            prefix: HeaderPrefix::nextpdf(),
            tenant: "",
            timeout: Self::DEFAULT_TIMEOUT,
            identity: None,
            keeps_whole_reply: false,
        }
    }

    /// Signs in place of the format and its keys. List its [names](Signer::header_names) among the
    /// [spellings](Self::header_spellings) to have them go out as it spells them.
    pub fn signer(self, signer: &'a dyn Signer) -> Self {
        Self { signer: Some(signer), ..self }
    }

    /// The roots and the client certificate for this receiver, if it has any of its own.
    pub fn tls(self, identity: Option<&'a TlsIdentity>) -> Self {
        Self { identity, ..self }
    }

    /// Keeps up to 64 KiB of the reply's body, whatever the sender's limits are.
    pub fn keep_whole_reply(self) -> Self {
        Self { keeps_whole_reply: true, ..self }
    }

    /// Replaces `POST`.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// More headers, which may replace `User-Agent`, `Accept`, `Content-Type` and `Authorization`.
    /// Those that [`custom_header`](crate::custom_header) calls reserved are left out.
    pub fn headers(self, extra: &'a HeaderMap) -> Self {
        Self { extra: Some(extra), ..self }
    }

    /// The names of [`Self::headers`] as they were typed, in any order. A `HeaderMap` forgets letter
    /// case, and some receivers depend on it. A name that is not listed goes out as `X-Api-Key` does.
    pub fn header_spellings(self, spellings: &'a [String]) -> Self {
        Self { spellings, ..self }
    }

    /// Whose attempt this is. Each tenant may have only a share of the name look-ups that are under
    /// way, so that its slow names do not delay the others.
    pub fn tenant(self, tenant: &'a str) -> Self {
        Self { tenant, ..self }
    }

    /// Replaces `X-NextPDF` in the header names.
    pub fn prefix(self, prefix: &'a HeaderPrefix) -> Self {
        Self { prefix, ..self }
    }

    /// The time for everything from DNS to the reply's body. The default is 15 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The headers that an attempt sends, signature included, for a log of what was sent. Values
    /// from [`custom_header`](crate::custom_header) and the URL's credentials are marked as
    /// sensitive. The result is `None` if no request can be made.
    pub fn signed_headers(&self) -> Option<HeaderMap> {
        self.header_map(self.destination.target()?).ok()
    }

    /// The signed request, with an absolute URI. It is the same every time.
    pub(crate) fn request(&self, target: &Target) -> io::Result<Request<Bytes>> {
        let mut request = Request::new(self.body.clone());
        *request.method_mut() = self.method.clone();
        *request.uri_mut() = target.uri.clone();
        *request.headers_mut() = self.header_map(target)?;
        Ok(request)
    }

    fn header_map(&self, target: &Target) -> io::Result<HeaderMap> {
        let mut headers = HeaderMap::with_capacity(12);
        headers.insert(HOST, target.host_header.clone());
        for (name, value) in self.extra.into_iter().flatten() {
            if !is_reserved(name, self.prefix) {
                headers.try_append(name, value.clone()).map_err(io::Error::other)?;
            }
        }
        headers.try_reserve(9).map_err(io::Error::other)?;
        headers.entry(USER_AGENT).or_insert(HOOKGATE);
        headers.entry(ACCEPT).or_insert(ANY_TYPE);
        headers.entry(CONTENT_TYPE).or_insert(JSON);
        if let Some(basic) = self.destination.authorization() {
            headers.entry(AUTHORIZATION).or_insert_with(|| basic.clone());
        }
        headers.insert(CONTENT_LENGTH, self.body.len().into());
        match self.signer {
            Some(signer) => {
                let Self { method, signed_at, body, .. } = self;
                let (id, event_type) =
                    (&header_text(self.delivery_id), &header_text(self.event_type));
                let (url, signed_at) = (self.destination.url(), *signed_at);
                signer.sign(
                    Unsigned { method, url, id, event_type, signed_at, body },
                    &mut headers,
                )?;
            }
            None => self.sign(&mut headers).ok_or_else(|| {
                io::Error::other(format!("no key can sign in the format {}", self.format))
            })?,
        }
        Ok(headers)
    }

    /// The request's head as HTTP/1.1, and its body.
    pub(crate) fn encode(&self, target: &Target) -> io::Result<(Vec<u8>, &[u8])> {
        let headers = self.header_map(target)?;
        let path = target.uri.path_and_query().map_or("/", |path| path.as_str());
        let mut head = Vec::with_capacity(512);
        for part in [self.method.as_str(), " ", path, " HTTP/1.1\r\n"] {
            head.extend_from_slice(part.as_bytes());
        }
        for (name, value) in &headers {
            match self.spelling(name) {
                Some(spelling) => head.extend_from_slice(spelling.as_bytes()),
                None => head.extend(title_case(name)),
            }
            for part in [b": ", value.as_bytes(), b"\r\n"] {
                head.extend_from_slice(part);
            }
        }
        head.extend_from_slice(b"\r\n");
        Ok((head, &self.body))
    }

    /// HTTP ignores the case of a name, but a receiver that looks it up in a plain map does not.
    fn spelling<'n>(&'n self, name: &'n HeaderName) -> Option<&'n str> {
        let of_the_format = match self.format {
            _ if self.signer.is_some() => None,
            Format::NextPdf => self.prefix.spelling(name),
            Format::Standard => is_standard(name).then_some(name.as_str()),
        };
        let mut typed = self.spellings.iter().map(|typed| typed.trim());
        of_the_format.or_else(|| typed.find(|typed| typed.eq_ignore_ascii_case(name.as_str())))
    }

    fn sign(&self, headers: &mut HeaderMap) -> Option<()> {
        let id = header_text(self.delivery_id);
        let timestamp = HeaderValue::from(self.signed_at);
        let seconds = timestamp.to_str().ok()?;
        let sign = |key: &SigningKey| key.sign(self.format, &id, seconds, &self.body);
        let (oldest, newer) = self.keys.split_first()?;
        let mut signature = sign(oldest)?;
        match self.format {
            Format::NextPdf => {
                headers.insert(&self.prefix.signature, signature.try_into().ok()?);
                headers.insert(&self.prefix.timestamp, timestamp);
                headers.insert(&self.prefix.delivery_id, id.parse().ok()?);
                headers.insert(&self.prefix.event, header_text(self.event_type).parse().ok()?);
            }
            Format::Standard => {
                for key in newer {
                    signature.extend([" ", &sign(key)?]);
                }
                headers.insert(WEBHOOK_ID, id.parse().ok()?);
                headers.insert(WEBHOOK_TIMESTAMP, timestamp);
                headers.insert(WEBHOOK_SIGNATURE, signature.try_into().ok()?);
            }
        }
        Some(())
    }
}

impl fmt::Debug for Outgoing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outgoing")
            .field("destination", self.destination)
            .field("format", &self.format)
            .field("delivery_id", &self.delivery_id)
            .finish_non_exhaustive()
    }
}
