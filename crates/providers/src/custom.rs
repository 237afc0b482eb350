//! The `custom` provider: the parts that the built-in providers are made of, as JSON.
//!
//! A description is refused when one of its fields would have no effect, or when it would seem to
//! protect something that it does not, such as a timestamp outside the signature.

use http::HeaderName;
use serde::{Deserialize, Serialize};

use crate::{
    InvalidSetting, batch,
    clock::{Clock, TimeFormat},
    encoding::Encoding,
    headers,
    key::{Algorithm, KeyFormat},
    location::{Location, Name},
    scheme::{Auth, Scheme},
    signature::{Piece, Signature},
    verdict::MAX_LABEL_BYTES,
};

const DEFAULT_TOLERANCE_SECONDS: u32 = 300;
const MAX_FORWARD_HEADERS: usize = 32;
const MAX_ID_PARTS: usize = 8;

/// Headers that clients and proxies put on ordinary requests, and how the names of others begin.
const ORDINARY_HEADERS: &[&str] = &[
    "accept",
    "authorization",
    "baggage",
    "cache-control",
    "cdn-loop",
    "connection",
    "cookie",
    "date",
    "expect",
    "forwarded",
    "host",
    "keep-alive",
    "origin",
    "pragma",
    "referer",
    "te",
    "traceparent",
    "tracestate",
    "transfer-encoding",
    "user-agent",
    "via",
    "x-amzn-trace-id",
    "x-cloud-trace-context",
    "x-real-ip",
    "x-request-id",
];
const ORDINARY_PREFIXES: &[&str] = &["accept-", "cf-", "content-", "proxy-", "x-forwarded-"];

/// How a sender that is not built in signs its webhooks. It holds no secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct CustomScheme {
    /// How the sender proves itself.
    #[cfg_attr(feature = "openapi", schema(inline))]
    auth: AuthKind,
    /// The header with the signature or token.
    #[serde(skip_serializing_if = "Option::is_none")]
    header: Option<String>,
    /// What comes before the signature or token, such as `sha256=`.
    #[serde(skip_serializing_if = "Option::is_none")]
    prefix: Option<String>,
    /// The character between entries, when the header is a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    separator: Option<char>,
    /// `hmac-sha256` by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(inline))]
    algorithm: Option<Algorithm>,
    /// How the signature is written; `hex` by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(inline))]
    encoding: Option<Encoding>,
    /// How to decode the secret. By default its text is the key.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(inline))]
    secret_encoding: Option<Encoding>,
    /// Text with `{body}`, `{timestamp}`, `{id}`, `{url}`, `{method}` and `{header:NAME}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    signed_string: Option<String>,
    /// Where the timestamp is: `header:NAME`, `body:PATH`, `form:NAME`, `query:NAME` or
    /// `signature:PREFIX`.
    #[serde(skip_serializing_if = "Option::is_none")]
    timestamp: Option<String>,
    /// `seconds` by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(inline))]
    timestamp_format: Option<TimeFormat>,
    /// Where the event's id is, written like `timestamp`, or several locations that together
    /// identify it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(inline))]
    id: Option<OneOrMore>,
    /// Where the event's type is, written like `timestamp`.
    #[serde(skip_serializing_if = "Option::is_none")]
    event_type: Option<String>,
    /// Where an array of events is, such as `body:value`, or `body:` for the body itself. `id` and
    /// `event_type` are then read inside each element.
    #[serde(skip_serializing_if = "Option::is_none")]
    batch: Option<String>,
    /// Where a handshake has the text that it wants back, such as `query:validationToken`. A
    /// request that has it needs no signature, and is stored only if it verifies and has an id.
    #[serde(skip_serializing_if = "Option::is_none")]
    echo: Option<String>,
    /// Whether equal bodies without an id are distinct events, as they are by default, or copies.
    #[serde(skip_serializing_if = "Option::is_none")]
    keep_equal_bodies: Option<bool>,
    /// Headers to forward, besides those of the id and type.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    forward_headers: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
enum AuthKind {
    #[default]
    Signature,
    Token,
    Basic,
    Url,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(untagged, expecting = "must be a location, or a list of locations")]
enum OneOrMore {
    One(String),
    More(Vec<String>),
}

type Checked<T> = Result<T, InvalidSetting>;

fn invalid(field: &str, problem: impl Into<String>) -> InvalidSetting {
    InvalidSetting::new(format!("custom.{field}"), problem)
}

impl CustomScheme {
    /// Whether the secret travels in the URL, and so is for the receiver to choose.
    pub fn has_token_in_url(&self) -> bool {
        self.auth == AuthKind::Url
    }

    /// Whether its events can have a type.
    pub fn has_event_type(&self) -> bool {
        self.event_type.is_some()
    }

    pub(crate) fn scheme(&self) -> Checked<Scheme> {
        self.refuse_idle_fields()?;
        let id = self.id()?;
        let scheme = match self.auth {
            AuthKind::Signature => self.signed(&id)?,
            AuthKind::Token => {
                Scheme::new(Auth::Token { header: self.header()?, prefix: self.prefix()? })
                    .key(KeyFormat::Token)
            }
            AuthKind::Basic => Scheme::new(Auth::Basic).key(KeyFormat::Basic),
            AuthKind::Url => Scheme::new(Auth::Url).key(KeyFormat::Token),
        };
        let scheme = Scheme {
            has_joint_id: id.len() > 1,
            batch: self.batch(&id)?,
            id,
            event_type: Vec::from_iter(self.optional("event_type", &self.event_type)?),
            keeps_equal_bodies: self.keep_equal_bodies.unwrap_or(true),
            event_headers: self.forward_headers()?,
            ..scheme
        };
        Ok(Scheme { echo: self.echo(&scheme)?, ..scheme })
    }

    /// Refuses what only a receiver can use.
    pub(crate) fn scheme_for_sending(&self) -> Checked<Scheme> {
        let for_receivers = [
            ("auth", self.auth != AuthKind::Signature),
            ("batch", self.batch.is_some()),
            ("echo", self.echo.is_some()),
            ("keep_equal_bodies", self.keep_equal_bodies.is_some()),
            ("forward_headers", !self.forward_headers.is_empty()),
        ];
        if let Some((field, _)) = for_receivers.iter().find(|(_, is_given)| *is_given) {
            return Err(invalid(field, "is only for a source: a sender's format is a signature"));
        }
        let scheme = self.scheme()?;
        let time = scheme.clock.as_ref().map_or(&[][..], |clock| &clock.at);
        let mut taken = Vec::new();
        for (field, places) in
            [("timestamp", time), ("id", &scheme.id), ("event_type", &scheme.event_type)]
        {
            match places {
                [] => {}
                [Location::Query(_)] | [_, _, ..] => {
                    return Err(invalid(
                        field,
                        "must be one header:NAME, signature:PREFIX, body:PATH or form:NAME",
                    ));
                }
                [place] if taken.contains(&place.to_string().to_ascii_lowercase()) => {
                    return Err(invalid(field, "must have a place of its own"));
                }
                [place] => taken.push(place.to_string().to_ascii_lowercase()),
            }
        }
        Ok(scheme)
    }

    pub(crate) fn key_format(&self) -> (Algorithm, Option<Encoding>) {
        (self.algorithm.unwrap_or_default(), self.secret_encoding)
    }

    fn id(&self) -> Checked<Vec<Location>> {
        match &self.id {
            None => Ok(Vec::new()),
            Some(OneOrMore::One(text)) => Ok(vec![self.location("id", text)?]),
            Some(OneOrMore::More(texts)) if (1..=MAX_ID_PARTS).contains(&texts.len()) => {
                texts.iter().map(|text| self.location("id", text)).collect()
            }
            Some(_) => Err(invalid("id", format!("must list 1 to {MAX_ID_PARTS} locations"))),
        }
    }

    fn batch(&self, id: &[Location]) -> Checked<Option<Location>> {
        let Some(text) = &self.batch else { return Ok(None) };
        if !id.is_empty() && !id.iter().any(|at| matches!(at, Location::Body(_))) {
            let problem =
                "needs a body:PATH in a batch, or all elements would be copies of the first";
            return Err(invalid("id", problem));
        }
        if text.trim().eq_ignore_ascii_case("body:") {
            return Ok(Some(batch::WHOLE_BODY));
        }
        let at = self.location("batch", text).ok().filter(Location::is_in_body);
        at.map(Some).ok_or_else(|| invalid("batch", "must be body:, body:PATH or form:NAME"))
    }

    fn echo(&self, scheme: &Scheme) -> Checked<Option<Location>> {
        let Some(echo) = self.optional("echo", &self.echo)? else { return Ok(None) };
        let time = scheme.clock.iter().flat_map(|clock| &clock.at);
        let labels = scheme.id.iter().chain(&scheme.event_type);
        // In a batch, a path in the id or type is one inside an element.
        let labels = labels.filter(|at| scheme.batch.is_none() || !at.is_in_body());
        let pieces = match &scheme.auth {
            Auth::Signature(signature) => &signature.covers[..],
            _ => &[],
        };
        let signed = pieces.iter().flat_map(|piece| match piece {
            Piece::Value(locations) => &locations[..],
            _ => &[],
        });
        let mut used = labels.chain(time).chain(signed).chain(&scheme.batch);
        let events_have_it =
            match &echo {
                Location::Entry { .. } => true,
                Location::Header(name) => is_ordinary_header(name)
                    || used.any(
                        |at| matches!(at, Location::Header(it) if it.eq_ignore_ascii_case(name)),
                    ),
                _ => used.any(|at| *at == echo),
            };
        if events_have_it {
            return Err(invalid("echo", "must be something that ordinary events lack"));
        }
        Ok(Some(echo))
    }

    fn refuse_idle_fields(&self) -> Checked<()> {
        let signs = self.auth == AuthKind::Signature;
        let has_header = signs || self.auth == AuthKind::Token;
        let fields = [
            ("header", self.header.is_some(), has_header),
            ("prefix", self.prefix.is_some(), has_header),
            ("separator", self.separator.is_some(), signs),
            ("algorithm", self.algorithm.is_some(), signs),
            ("encoding", self.encoding.is_some(), signs),
            ("secret_encoding", self.secret_encoding.is_some(), signs),
            ("signed_string", self.signed_string.is_some(), signs),
            ("timestamp", self.timestamp.is_some(), signs),
        ];
        if let Some((field, ..)) = fields.iter().find(|(_, given, applies)| *given && !applies) {
            return Err(invalid(field, "does not apply to this kind of auth"));
        }
        if self.timestamp_format.is_some() && self.timestamp.is_none() {
            return Err(invalid("timestamp_format", "needs custom.timestamp"));
        }
        Ok(())
    }

    fn signed(&self, id: &[Location]) -> Checked<Scheme> {
        let algorithm = self.algorithm.unwrap_or_default();
        if algorithm.hmac().is_none() && self.secret_encoding.is_none() {
            return Err(invalid("secret_encoding", "is required for a public key"));
        }
        let (prefix, encoding) = (self.prefix()?, self.encoding.unwrap_or_default());
        if self.separator.is_some_and(|c| {
            !(c == ' ' || c.is_ascii_punctuation()) || prefix.contains(c) || encoding.uses(c)
        }) {
            let problem = "must be a space or punctuation that the prefix and signature lack";
            return Err(invalid("separator", problem));
        }
        let time = Vec::from_iter(self.optional("timestamp", &self.timestamp)?);
        let covers = self.pieces(id, &time)?;
        if !time.iter().all(Location::is_in_body) && !covers.contains(&Piece::Value(time.clone())) {
            return Err(invalid(
                "signed_string",
                "must contain {timestamp}, or anyone can change it",
            ));
        }
        let signature = Signature {
            headers: vec![self.header()?],
            separator: self.separator,
            prefixes: vec![(prefix, algorithm)],
            encoding,
            covers,
        };
        let clock = (!time.is_empty()).then(|| Clock {
            format: self.timestamp_format.unwrap_or_default(),
            ..Clock::new(time, DEFAULT_TOLERANCE_SECONDS)
        });
        let key = KeyFormat::Single(algorithm, self.secret_encoding);
        Ok(Scheme { clock, key, ..Scheme::signed(signature) })
    }

    fn pieces(&self, id: &[Location], time: &[Location]) -> Checked<Vec<Piece>> {
        let fault = |problem: &str| invalid("signed_string", problem);
        let mut rest = short("signed_string", self.signed_string.as_deref().unwrap_or("{body}"))?;
        let mut pieces = Vec::new();
        while let Some((text, after)) = rest.split_once('{') {
            let (name, after) =
                after.split_once('}').ok_or_else(|| fault("has a { without a }"))?;
            let piece = match (name, name.strip_prefix("header:")) {
                ("body", _) => Piece::Body,
                ("url", _) => Piece::Url,
                ("method", _) => Piece::Method,
                ("id", _) if id.is_empty() => return Err(fault("has {id}, which needs custom.id")),
                ("id", _) if id.len() > 1 || self.batch.is_some() => {
                    return Err(fault("has {id}, which needs a single id for the whole request"));
                }
                ("id", _) if self.keep_equal_bodies == Some(false) => {
                    return Err(invalid(
                        "keep_equal_bodies",
                        "does not apply: the id is signed, so every event has one",
                    ));
                }
                ("id", _) => Piece::Value(id.to_vec()),
                ("timestamp", _) if time.is_empty() => {
                    return Err(fault("has {timestamp}, which needs custom.timestamp"));
                }
                ("timestamp", _) => Piece::Value(time.to_vec()),
                (_, Some(name)) => {
                    Piece::Value(vec![Location::Header(header("signed_string", name)?)])
                }
                _ => {
                    return Err(fault(
                        "may hold only {body}, {timestamp}, {id}, {url}, {method} and {header:NAME}",
                    ));
                }
            };
            // A repeat would let a scheme multiply the passes over a large unverified body.
            if pieces.contains(&piece) {
                return Err(fault("must not repeat a placeholder"));
            }
            pieces.extend([Piece::Text(text.to_owned().into()), piece]);
            rest = after;
        }
        pieces.push(Piece::Text(rest.to_owned().into()));
        if pieces.contains(&Piece::Body) { Ok(pieces) } else { Err(fault("must contain {body}")) }
    }

    fn optional(&self, field: &str, text: &Option<String>) -> Checked<Option<Location>> {
        text.as_ref().map(|text| self.location(field, text)).transpose()
    }

    fn location(&self, field: &str, text: &str) -> Checked<Location> {
        let (place, name) = short(field, text)?.split_once(':').unwrap_or_default();
        let (place, name) = (place.trim().to_ascii_lowercase(), name.trim());
        let owned = || Name::from(name.to_owned());
        let proof_header = self.header.as_deref().unwrap_or("Authorization").trim();
        Ok(match (&*place, self.separator) {
            ("header", _) if name.eq_ignore_ascii_case(proof_header) => {
                return Err(invalid(field, "must not be the header with the signature or secret"));
            }
            ("header", _) => Location::Header(header(field, name)?),
            ("body", _) if !name.split('.').any(str::is_empty) => Location::Body(owned()),
            ("form", _) if !name.is_empty() => Location::Form(owned()),
            ("query", _) if !name.is_empty() => Location::Query(owned()),
            ("signature", None) => return Err(invalid(field, "needs custom.separator")),
            ("signature", Some(separator)) if !name.is_empty() => {
                Location::Entry { header: self.header()?, separator, prefix: owned() }
            }
            _ => {
                let problem =
                    "must be header:NAME, body:PATH, form:NAME, query:NAME or signature:PREFIX";
                return Err(invalid(field, problem));
            }
        })
    }

    fn header(&self) -> Checked<Name> {
        header("header", self.header.as_deref().ok_or_else(|| invalid("header", "is required"))?)
    }

    fn prefix(&self) -> Checked<Name> {
        let prefix = short("prefix", self.prefix.as_deref().unwrap_or_default())?.trim_start();
        if !prefix.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) {
            return Err(invalid("prefix", "must be printable ASCII"));
        }
        Ok(prefix.to_owned().into())
    }

    fn forward_headers(&self) -> Checked<Vec<Name>> {
        const FIELD: &str = "forward_headers";
        if self.forward_headers.len() > MAX_FORWARD_HEADERS {
            return Err(invalid(FIELD, format!("may name at most {MAX_FORWARD_HEADERS} headers")));
        }
        let checked = |name: &String| {
            let name = header(FIELD, name)?;
            let is_proof = self.header().is_ok_and(|proof| proof.eq_ignore_ascii_case(&name));
            if is_proof || !headers::may_be_forwarded(&name) {
                let problem = format!("has {name}, which looks like a credential or is reserved");
                return Err(invalid(FIELD, problem));
            }
            Ok(name)
        };
        self.forward_headers.iter().map(checked).collect()
    }
}

fn is_ordinary_header(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ORDINARY_HEADERS.contains(&&*name)
        || ORDINARY_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

fn short<'a>(field: &str, text: &'a str) -> Checked<&'a str> {
    if text.len() > MAX_LABEL_BYTES || text.contains('\0') {
        return Err(invalid(
            field,
            format!("must be at most {MAX_LABEL_BYTES} bytes, without NUL"),
        ));
    }
    Ok(text)
}

fn header(field: &str, name: &str) -> Checked<Name> {
    let name = short(field, name)?.trim();
    HeaderName::try_from(name).map_err(|_| invalid(field, "must name a valid HTTP header"))?;
    Ok(name.to_owned().into())
}
