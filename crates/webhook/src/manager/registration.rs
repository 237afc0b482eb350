//! A subscription: where a tenant wants which events, and how they are signed.

use std::sync::Arc;

use http::HeaderMap;
use secrecy::{ExposeSecret, SecretString};

use super::JobEventType;
use crate::{
    Destination, Format, HeaderPrefix, InvalidHeader, InvalidSecret, InvalidUrl, Signer,
    SigningKey, custom_header,
};

/// A registration that could never be delivered to.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidRegistration {
    /// The URL does not parse.
    #[error(transparent)]
    Url(#[from] InvalidUrl),
    /// A secret does not suit the format.
    #[error(transparent)]
    Secret(#[from] InvalidSecret),
    /// A header cannot be sent.
    #[error(transparent)]
    Header(#[from] InvalidHeader),
}

/// A tenant's endpoint. `Debug` hides its secrets, header values, and all but the URL's origin.
///
/// ```
/// use hookgate_webhook::{Format, WebhookRegistration};
///
/// let secret = Format::Standard.generate_secret();
/// let registration = WebhookRegistration::new("crm", "acme", "https://example.com/in", &secret)?
///     .with_events(["invoice.paid"])
///     .with_format(Format::Standard)?
///     .with_header("X-Api-Key", "k-123")?;
/// assert!(registration.subscribes_to("invoice.paid"));
/// assert!(!registration.subscribes_to("completed"));
/// # Ok::<(), hookgate_webhook::InvalidRegistration>(())
/// ```
#[derive(Clone, Debug)]
pub struct WebhookRegistration {
    id: String,
    tenant_id: String,
    events: Vec<JobEventType>,
    secrets: Vec<SecretString>,
    active: bool,
    description: Option<String>,
    pub(super) destination: Destination,
    pub(super) keys: Vec<SigningKey>,
    pub(super) headers: HeaderMap,
    pub(super) header_spellings: Vec<String>,
    pub(super) prefix: HeaderPrefix,
    pub(super) signer: Option<Arc<dyn Signer>>,
    pub(super) has_envelope: bool,
    format: Format,
}

impl WebhookRegistration {
    /// An active registration for all events, in the `nextpdf` format. Credentials in `url` are
    /// sent as Basic authentication. The guard judges the URL at each attempt, not here.
    ///
    /// # Errors
    ///
    /// When `url` does not parse, or `secret` is blank.
    pub fn new(
        id: impl Into<String>,
        tenant_id: impl Into<String>,
        url: &str,
        secret: &str,
    ) -> Result<Self, InvalidRegistration> {
        let unsigned = Self {
            id: id.into(),
            tenant_id: tenant_id.into(),
            events: Vec::new(),
            secrets: Vec::new(),
            active: true,
            description: None,
            destination: Destination::parse(url)?,
            keys: Vec::new(),
            headers: HeaderMap::new(),
            header_spellings: Vec::new(),
            prefix: HeaderPrefix::default(),
            format: Format::default(),
            signer: None,
            has_envelope: true,
        };
        unsigned.with_next_secret(secret)
    }

    /// Subscribes to these event types only. None means all.
    #[must_use]
    pub fn with_events(self, events: impl IntoIterator<Item: Into<JobEventType>>) -> Self {
        Self { events: events.into_iter().map(Into::into).collect(), ..self }
    }

    /// Adds a note for people.
    #[must_use]
    pub fn with_description(self, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// Chooses the wire format.
    ///
    /// # Errors
    ///
    /// When a secret does not suit it: see [`SigningKey::new`].
    pub fn with_format(self, format: Format) -> Result<Self, InvalidRegistration> {
        let keys = self.secrets.iter().map(|text| SigningKey::new(format, text.expose_secret()));
        Ok(Self { keys: keys.collect::<Result<_, _>>()?, format, ..self })
    }

    /// Signs with this, in place of the format's signature and the registration's own secrets. The
    /// format then decides only the envelope.
    #[must_use]
    pub fn with_signer(mut self, signer: impl Signer + 'static) -> Self {
        self.header_spellings.extend(signer.header_names());
        Self { signer: Some(Arc::new(signer)), ..self }
    }

    /// Sends the event's data alone as the body.
    #[must_use]
    pub fn without_envelope(self) -> Self {
        Self { has_envelope: false, ..self }
    }

    /// Adds the secret that is being rotated to. `standard` then sends both signatures; `nextpdf`
    /// has room for one and keeps to the oldest secret.
    ///
    /// # Errors
    ///
    /// When the secret does not suit the format.
    pub fn with_next_secret(mut self, secret: &str) -> Result<Self, InvalidRegistration> {
        self.keys.push(SigningKey::new(self.format, secret)?);
        self.secrets.push(secret.into());
        Ok(self)
    }

    /// Sends this header with each request, with its name spelled as it is here.
    ///
    /// # Errors
    ///
    /// As [`custom_header`].
    pub fn with_header(mut self, name: &str, value: &str) -> Result<Self, InvalidRegistration> {
        let (checked, value) = custom_header(name, value, &self.prefix)?;
        self.header_spellings.retain(|earlier| checked != earlier.as_str());
        self.header_spellings.push(name.trim().to_owned());
        self.headers.insert(checked, value);
        Ok(self)
    }

    /// Replaces `X-NextPDF` in the header names.
    #[must_use]
    pub fn with_header_prefix(self, prefix: HeaderPrefix) -> Self {
        Self { prefix, ..self }
    }

    /// Whether it asks for this event type, active or not.
    pub fn subscribes_to(&self, event_type: impl AsRef<str>) -> bool {
        self.events.is_empty() || self.events.iter().any(|own| own.as_str() == event_type.as_ref())
    }

    /// An inactive copy.
    #[must_use]
    pub fn deactivate(&self) -> Self {
        Self { active: false, ..self.clone() }
    }

    /// Its id within the tenant.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tenant that owns it.
    pub fn tenant_id(&self) -> &str {
        &self.tenant_id
    }

    /// The URL, without credentials.
    pub fn url(&self) -> &str {
        self.destination.url()
    }

    /// The event types that it asks for. None means all.
    pub fn events(&self) -> &[JobEventType] {
        &self.events
    }

    /// The secret that it was made with.
    pub fn secret(&self) -> &str {
        self.secrets[0].expose_secret()
    }

    /// Whether events are dispatched to it.
    pub fn is_active(&self) -> bool {
        self.active
    }

    /// The note for people.
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// The wire format.
    pub fn format(&self) -> Format {
        self.format
    }
}
