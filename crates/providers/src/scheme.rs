//! The description of a provider: how it proves itself, and what its requests mean.

use bytes::Bytes;

use crate::{
    Event, Rejection, Reply, Request, Verdict, batch,
    clock::Clock,
    dialect::{mailgun_signature, twilio_signature},
    encoding::Encoding,
    key::{Algorithm, Key, KeyFormat, Proof},
    location::{self, Location, Name},
    signature::{Piece, Signature},
};

pub(crate) const GITLAB_TOKEN: &str = "X-Gitlab-Token";

/// How a sender proves who it is.
pub(crate) enum Auth {
    Signature(Signature),
    /// The secret itself, in a header.
    Token {
        header: Name,
        prefix: Name,
    },
    Basic,
    /// The secret itself, as the last segment of the URL's path.
    Url,
    /// A signature or a token.
    GitLab(Signature),
    /// A signature over the URL and the sorted form fields.
    Twilio,
    /// A signature inside the body.
    Mailgun,
}

impl Auth {
    pub(crate) fn proof<'a>(&'a self, request: &Request<'a>) -> Result<Proof<'a>, Rejection> {
        let token = |token| Proof { token: Some(token), ..Proof::default() };
        match self {
            Self::Signature(signature) => signature.proof(request),
            Self::Token { header, prefix } => Ok(token(after(prefix, header, request)?.into())),
            Self::Basic => {
                let credentials =
                    Encoding::Base64.decode(after("Basic ", "Authorization", request)?);
                let reason = "the Basic credentials are not base64";
                Ok(token(credentials.ok_or_else(|| Rejection::signature_malformed(reason))?.into()))
            }
            Self::Url => Ok(token(request.last_path_segment().as_bytes().into())),
            Self::GitLab(signature) => {
                match (signature.proof(request), request.header(GITLAB_TOKEN)) {
                    (signed, Some(token)) => {
                        Ok(Proof { token: Some(token.into()), ..signed.unwrap_or_default() })
                    }
                    (Err(_), None) if request.header(&signature.headers[0]).is_none() => {
                        Err(Rejection::header_missing("X-Gitlab-Token or webhook-signature"))
                    }
                    (signed, None) => signed,
                }
            }
            Self::Twilio => twilio_signature::proof(request),
            Self::Mailgun => mailgun_signature::proof(request),
        }
    }

    /// The headers that carry the proof.
    pub(crate) fn headers(&self) -> Vec<&str> {
        match self {
            Self::Signature(signature) => signature.headers.iter().map(|name| &**name).collect(),
            Self::Token { header, .. } => vec![header],
            Self::Basic => vec!["Authorization"],
            Self::GitLab(_) => vec![GITLAB_TOKEN],
            Self::Twilio => vec![twilio_signature::SIGNATURE],
            Self::Url | Self::Mailgun => vec![],
        }
    }

    pub(crate) fn covers_url(&self) -> bool {
        match self {
            Self::Signature(signature) => signature.covers.contains(&Piece::Url),
            other => matches!(other, Self::Twilio),
        }
    }
}

/// What follows `prefix` in a header. Like `Bearer`, the prefix may be in either case.
fn after<'a>(prefix: &str, header: &str, request: &Request<'a>) -> Result<&'a [u8], Rejection> {
    let value = request.header(header).ok_or_else(|| Rejection::header_missing(header))?;
    match value.split_at_checked(prefix.len()) {
        Some((start, rest)) if start.eq_ignore_ascii_case(prefix.as_bytes()) => {
            Ok(rest.trim_ascii())
        }
        _ => Err(Rejection::signature_malformed(format!(
            "the {header} header does not start with {prefix:?}"
        ))),
    }
}

/// A request that has proved itself. Its body is no longer compressed.
pub(crate) struct Authentic<'a> {
    pub request: Request<'a>,
    pub scheme: &'a Scheme,
    pub proof: &'a Proof<'a>,
    /// The key that matched.
    pub key: &'a Key,
}

impl Authentic<'_> {
    /// The whole body as one event, labelled as the scheme describes.
    pub(crate) fn event(&self) -> Event {
        let Self { request, scheme, .. } = self;
        let [id, event_type] = location::first_of_each([&scheme.id, &scheme.event_type], request);
        let mut event = Event::new(id.as_deref(), event_type.as_deref(), request.body.clone());
        if scheme.has_joint_id {
            // A part of an id does not identify an event, so it is all of them or none.
            let parts: Option<Vec<_>> = scheme.id.iter().map(|at| at.read(request)).collect();
            event = match parts {
                Some(parts) => event.with_joint_id(&parts),
                None => Event { id: None, dedup_key: None, ..event },
            };
        }
        if scheme.keeps_equal_bodies { event } else { event.or_dedup_on_payload() }
    }

    /// What most requests mean: an event, or a batch of them, acknowledged with an empty 200.
    pub(crate) fn plain(&self) -> Verdict {
        let elements = self.scheme.batch.as_ref().and_then(|at| batch::elements(at, &self.request));
        let events = match elements {
            Some(elements) => elements.iter().map(|element| self.element(element)).collect(),
            None => vec![self.event()],
        };
        Verdict::many(events, Some(Reply::empty()))
    }

    fn element(&self, body: &Bytes) -> Event {
        let element = Authentic { request: Request { body, ..self.request }, ..*self };
        Event { is_element: true, ..element.event() }
    }
}

type Reader = fn(&Authentic<'_>) -> Result<Verdict, Rejection>;

pub(crate) struct Scheme {
    pub auth: Auth,
    pub key: KeyFormat,
    pub clock: Option<Clock>,
    pub id: Vec<Location>,
    /// Whether `id` lists the parts of one id, rather than places where it may be.
    pub has_joint_id: bool,
    pub event_type: Vec<Location>,
    /// Where an array of events may be.
    pub batch: Option<Location>,
    /// Where a handshake has the text that it wants back.
    pub echo: Option<Location>,
    /// Whether equal bodies without an id can be distinct events.
    pub keeps_equal_bodies: bool,
    /// Headers that describe the event, besides those of its id and type.
    pub event_headers: Vec<Name>,
    /// How deep a body may nest, where its shape is checked.
    pub max_nesting: usize,
    pub read: Reader,
}

impl Scheme {
    /// A scheme whose secret is an HMAC-SHA256 key as it stands.
    pub(crate) fn new(auth: Auth) -> Self {
        Self {
            auth,
            key: KeyFormat::Text(&[Algorithm::HmacSha256]),
            clock: None,
            id: Vec::new(),
            has_joint_id: false,
            event_type: Vec::new(),
            batch: None,
            echo: None,
            keeps_equal_bodies: false,
            event_headers: Vec::new(),
            max_nesting: 128,
            read: |authentic| Ok(authentic.plain()),
        }
    }

    pub(crate) fn signed(signature: Signature) -> Self {
        Self::new(Auth::Signature(signature))
    }

    pub(crate) fn key(self, key: KeyFormat) -> Self {
        Self { key, ..self }
    }

    pub(crate) fn clock(self, clock: Clock) -> Self {
        Self { clock: Some(clock), ..self }
    }

    pub(crate) fn id(self, at: impl Into<Vec<Location>>) -> Self {
        Self { id: at.into(), ..self }
    }

    pub(crate) fn event_type(self, at: impl Into<Vec<Location>>) -> Self {
        Self { event_type: at.into(), ..self }
    }

    pub(crate) fn batch(self, at: Location) -> Self {
        Self { batch: Some(at), ..self }
    }

    pub(crate) fn keep_equal_bodies(self) -> Self {
        Self { keeps_equal_bodies: true, ..self }
    }

    pub(crate) fn forward(self, names: &[&'static str]) -> Self {
        Self { event_headers: names.iter().map(|&name| name.into()).collect(), ..self }
    }

    pub(crate) fn read(self, read: Reader) -> Self {
        Self { read, ..self }
    }
}
