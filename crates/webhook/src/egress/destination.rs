//! A URL, parsed once into everything that an attempt needs.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderValue, Uri, uri::PathAndQuery};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};
use url::{Host, Position, Url};

/// Text that is not a URL. The message never shows it, since it may hold a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a valid URL: {0}")]
pub struct InvalidUrl(String);

/// Where a webhook is sent. `Debug` shows only the origin, as paths and queries often hold tokens.
///
/// ```
/// let destination = hookgate_webhook::Destination::parse("https://ann:p%40ss@example.com/in")?;
/// assert_eq!(destination.url(), "https://example.com/in");
/// assert_eq!(destination.credentials(), Some("ann:p%40ss")); // sent as Basic authentication
/// # Ok::<(), hookgate_webhook::InvalidUrl>(())
/// ```
#[derive(Clone)]
pub struct Destination {
    url: Arc<str>,
    target: Option<Arc<Target>>,
    credentials: Option<(SecretString, HeaderValue)>,
}

/// The parts of an `http` or `https` URL.
pub(crate) struct Target {
    pub tls: bool,
    /// In ASCII, and without brackets.
    pub host: Arc<str>,
    /// The host, when it is an address in any spelling.
    pub literal: Option<IpAddr>,
    pub port: u16,
    pub host_header: HeaderValue,
    pub uri: Uri,
}

impl Destination {
    /// Parses as a browser does. Any scheme is accepted here: refusing one is the guard's job.
    ///
    /// # Errors
    ///
    /// When `url` is not an absolute URL that HTTP can carry.
    pub fn parse(url: &str) -> Result<Self, InvalidUrl> {
        let parsed = Url::parse(url.trim()).map_err(|error| match error {
            url::ParseError::RelativeUrlWithoutBase => InvalidUrl("it lacks `https://`".into()),
            other => InvalidUrl(other.to_string()),
        })?;
        let credentials = match parsed.password() {
            Some(password) => &format!("{}:{password}", parsed.username()),
            None => parsed.username(),
        };
        let sent = [
            &parsed[..Position::BeforeUsername],
            &parsed[Position::BeforeHost..Position::AfterPath],
            query_as_typed(url).unwrap_or(&parsed[Position::AfterPath..Position::AfterQuery]),
        ]
        .concat();
        let target = Target::new(&parsed, &sent)?.map(Arc::new);
        let url = (sent + &parsed[Position::AfterQuery..]).into();
        Ok(Self { url, target, credentials: None }.with_credentials(Some(credentials)))
    }

    /// The URL, without its credentials.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The `user:password` from the URL, still percent-encoded.
    pub fn credentials(&self) -> Option<&str> {
        self.credentials.as_ref().map(|(text, _)| text.expose_secret())
    }

    /// Replaces or removes the credentials, which are in the form that [`Self::credentials`] gives.
    #[must_use]
    pub fn with_credentials(self, credentials: Option<&str>) -> Self {
        let credentials = credentials.filter(|text| !text.is_empty());
        Self { credentials: credentials.map(|text| (text.into(), basic_auth(text))), ..self }
    }

    /// The same destination with `query`, which has no leading `?`, after its own. Only what a URL
    /// cannot carry is percent-encoded. The result is `None` if the URL would be too long.
    pub fn with_query(&self, query: &str) -> Option<Self> {
        const NOT_IN_A_QUERY: &AsciiSet =
            &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'<').add(b'>');
        if query.is_empty() {
            return Some(self.clone());
        }
        let (own, fragment) = self.url.split_at(self.url.find('#').unwrap_or(self.url.len()));
        let separator = match own.split_once('?') {
            None => "?",
            Some((_, "")) => "",
            Some(_) => "&",
        };
        let query = utf8_percent_encode(query, NOT_IN_A_QUERY);
        let extended = Self::parse(&format!("{own}{separator}{query}{fragment}")).ok()?;
        Some(Self { credentials: self.credentials.clone(), ..extended })
    }

    /// Whether both are HTTP or HTTPS URLs with one scheme, host and port.
    pub fn same_origin(&self, other: &Self) -> bool {
        let both = self.target().zip(other.target());
        both.is_some_and(|(a, b)| (a.tls, &a.host, a.port) == (b.tls, &b.host, b.port))
    }

    pub(crate) fn scheme(&self) -> &str {
        self.url.split(':').next().unwrap_or_default()
    }

    pub(crate) fn target(&self) -> Option<&Target> {
        self.target.as_deref()
    }

    pub(crate) fn authorization(&self) -> Option<&HeaderValue> {
        self.credentials.as_ref().map(|(_, header)| header)
    }
}

impl Target {
    fn new(url: &Url, sent: &str) -> Result<Option<Self>, InvalidUrl> {
        let ("http" | "https", Some(host), Some(port)) =
            (url.scheme(), url.host(), url.port_or_known_default())
        else {
            return Ok(None);
        };
        let (host, literal) = match host {
            Host::Domain(name) => (name.to_owned(), None),
            Host::Ipv4(ip) => (ip.to_string(), Some(ip.into())),
            Host::Ipv6(ip) => (ip.to_string(), Some(ip.into())),
        };
        let invalid = |error: &dyn fmt::Display| InvalidUrl(error.to_string());
        let authority = &url[Position::BeforeHost..Position::AfterPort];
        Ok(Some(Self {
            tls: url.scheme() == "https",
            host: host.into(),
            literal,
            port,
            host_header: authority.parse().map_err(|error| invalid(&error))?,
            uri: sent.parse().map_err(|error| invalid(&error))?,
        }))
    }
}

/// The `?` and query, if HTTP can carry them as they are. The URL standard would rewrite `'`,
/// which breaks a signed URL.
fn query_as_typed(url: &str) -> Option<&str> {
    let url = url.trim().split('#').next()?;
    let query = &url[url.find('?')?..];
    let plain = query.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'"');
    (plain && PathAndQuery::try_from(format!("/{query}")).is_ok()).then_some(query)
}

fn basic_auth(credentials: &str) -> HeaderValue {
    let mut pair: Vec<u8> = percent_decode_str(credentials).collect();
    if !credentials.contains(':') {
        pair.push(b':');
    }
    let mut value = HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(pair)))
        .expect("base64 is a valid header value");
    value.set_sensitive(true);
    value
}

impl fmt::Debug for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let authority = self.target().and_then(|target| target.host_header.to_str().ok());
        write!(f, "Destination({}://{}/…)", self.scheme(), authority.unwrap_or_default())
    }
}
