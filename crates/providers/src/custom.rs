//! The `custom` provider: the parts that the built-in providers are made of, as JSON.
//!
//! A description is refused when one of its fields would have no effect, or when it would seem to
//! protect something that it does not, such as a timestamp outside the signature.

use http::HeaderName;
use serde::{Deserialize, Serialize};

use crate::{
    InvalidSetting,
    clock::{Clock, TimeFormat},
    headers,
    key::{Algorithm, KeyFormat},
    location::{Location, Name},
    scheme::{Auth, Scheme},
    signature::{Encoding, Piece, Signature},
    verdict::MAX_LABEL,
};

const DEFAULT_TOLERANCE_SECONDS: u32 = 300;
const MAX_FORWARD_HEADERS: usize = 32;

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
    /// Where the timestamp is: `header:NAME`, `body:PATH`, `form:NAME` or `signature:PREFIX`.
    #[serde(skip_serializing_if = "Option::is_none")]
    timestamp: Option<String>,
    /// `seconds` by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(inline))]
    timestamp_format: Option<TimeFormat>,
    /// Where the event's id is, written like `timestamp`.
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    /// Where the event's type is, written like `timestamp`.
    #[serde(skip_serializing_if = "Option::is_none")]
    event_type: Option<String>,
    /// Whether equal bodies without an id are distinct events rather than copies.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    keep_equal_bodies: bool,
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
}

type Checked<T> = Result<T, InvalidSetting>;

fn invalid(field: &str, problem: impl Into<String>) -> InvalidSetting {
    InvalidSetting::new(format!("custom.{field}"), problem)
}

impl CustomScheme {
    pub(crate) fn scheme(&self) -> Checked<Scheme> {
        self.refuse_idle_fields()?;
        let id = self.location("id", &self.id)?;
        let scheme = match self.auth {
            AuthKind::Signature => self.signed(&id)?,
            AuthKind::Token => {
                Scheme::new(Auth::Token { header: self.header()?, prefix: self.prefix()? })
                    .key(KeyFormat::Token)
            }
            AuthKind::Basic => Scheme::new(Auth::Basic).key(KeyFormat::Basic),
        };
        Ok(Scheme {
            id,
            event_type: self.location("event_type", &self.event_type)?,
            keeps_equal_bodies: self.keep_equal_bodies,
            event_headers: self.forward_headers()?,
            ..scheme
        })
    }

    fn refuse_idle_fields(&self) -> Checked<()> {
        let (signs, has_header) = (self.auth == AuthKind::Signature, self.auth != AuthKind::Basic);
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
        let time = self.location("timestamp", &self.timestamp)?;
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

    /// No location, or one.
    fn location(&self, field: &str, text: &Option<String>) -> Checked<Vec<Location>> {
        let Some(text) = text else { return Ok(Vec::new()) };
        let (place, name) = short(field, text)?.split_once(':').unwrap_or_default();
        let (place, name) = (place.trim().to_ascii_lowercase(), name.trim());
        let owned = || Name::from(name.to_owned());
        let proof_header = self.header.as_deref().unwrap_or("Authorization").trim();
        Ok(vec![match (&*place, self.separator) {
            ("header", _) if name.eq_ignore_ascii_case(proof_header) => {
                return Err(invalid(field, "must not be the header with the signature or secret"));
            }
            ("header", _) => Location::Header(header(field, name)?),
            ("body", _) if !name.split('.').any(str::is_empty) => Location::Body(owned()),
            ("form", _) if !name.is_empty() => Location::Form(owned()),
            ("signature", None) => return Err(invalid(field, "needs custom.separator")),
            ("signature", Some(separator)) if !name.is_empty() => {
                Location::Entry { header: self.header()?, separator, prefix: owned() }
            }
            _ => {
                let problem = "must be header:NAME, body:PATH, form:NAME or signature:PREFIX";
                return Err(invalid(field, problem));
            }
        }])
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

fn short<'a>(field: &str, text: &'a str) -> Checked<&'a str> {
    if text.len() > MAX_LABEL || text.contains('\0') {
        return Err(invalid(field, format!("must be at most {MAX_LABEL} bytes, without NUL")));
    }
    Ok(text)
}

fn header(field: &str, name: &str) -> Checked<Name> {
    let name = short(field, name)?.trim();
    HeaderName::try_from(name).map_err(|_| invalid(field, "must name a valid HTTP header"))?;
    Ok(name.to_owned().into())
}
