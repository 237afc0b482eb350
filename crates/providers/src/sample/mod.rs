//! Correctly signed sample requests, for trying a source without the provider.
//!
//! A sample is written from the same description that verifies it: each value goes to the place
//! where the scheme will look for it.

mod usual;

use std::collections::BTreeMap;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, header::CONTENT_TYPE};
use jiff::Timestamp;
use serde_json::{json, value::RawValue};

use crate::{
    InvalidSetting, Provider, Request, Secret, Settings, Verifier, batch,
    clock::TimeFormat,
    dialect::{mailgun_signature, twilio_signature, twitch},
    encoding::Encoding,
    form, json,
    key::{Key, Message},
    location::Location,
    scheme::{Auth, GITLAB_TOKEN, Scheme},
    signature::{Piece, Signature},
    verdict::sha256_hex,
};

/// A request to POST.
#[derive(Clone, Debug)]
pub struct Sample {
    /// Where to send it. It may have gained a token, or parameters such as Twilio's hash of the body.
    pub url: String,
    /// The headers, the signature among them.
    pub headers: HeaderMap,
    /// The body.
    pub body: Bytes,
}

/// Why no sample could be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SampleError {
    /// The settings or the secret are unusable.
    #[error(transparent)]
    Invalid(#[from] InvalidSetting),
    /// The source holds a public key, which cannot sign.
    #[error("this {0} source verifies with a public key, so only the provider can sign for it")]
    PublicKey(Provider),
    /// The body or event type does not fit the scheme.
    #[error("cannot make the sample: {0}")]
    Unfit(String),
}

/// Makes a signed request with a fresh random event id.
///
/// A `body` of the caller's is sent as it is, except that the scheme's own fields are written into
/// it: an id or type that it lacks, `event_type` when given, and a timestamp or signature. For a
/// sender of batches, a single event becomes a batch of one.
///
/// # Errors
///
/// See [`SampleError`].
pub fn sample(
    settings: &Settings,
    secret: &str,
    url: &str,
    event_type: Option<&str>,
    body: Option<Bytes>,
    now: Timestamp,
) -> Result<Sample, SampleError> {
    let provider = settings.provider;
    if matches!(provider, Provider::SendGrid | Provider::Discord) {
        return Err(SampleError::PublicKey(provider));
    }
    let verifier = Verifier::new(settings, &[Secret { text: secret.into(), expires_at: None }])?;
    let (scheme, key) = (&verifier.expected.scheme, &verifier.expected.credentials[0].keys[0]);
    if matches!(key, Key::Public(..)) {
        return Err(SampleError::PublicKey(provider));
    }

    let (id, usual_type) = (random_id()?, usual::event_type(provider));
    let body = body.unwrap_or_else(|| {
        usual::body(provider, scheme, &id, event_type.unwrap_or(usual_type), now).into()
    });
    let mut sample = Sample { url: url.to_owned(), headers: HeaderMap::new(), body };
    let is_json = json::pick_all(&sample.body, &[]).is_some();
    sample
        .add_header(CONTENT_TYPE.as_str(), if is_json { "application/json" } else { form::TYPE })?;
    if provider == Provider::Twitch {
        sample.add_header(twitch::MESSAGE_TYPE, "notification")?;
    }

    let is_batch = scheme.batch.iter().any(|at| batch::elements(at, &sample.request()).is_some());
    let own_batch = is_batch.then(|| sample.body.clone());
    sample.fill_id(scheme, &id)?;
    match event_type {
        Some(event_type) => sample.put(&scheme.event_type, json!(event_type))?,
        None => sample.fill(&scheme.event_type, usual_type)?,
    }
    match (own_batch, &scheme.batch) {
        (Some(batch), _) => sample.body = batch,
        (None, Some(at)) => sample.make_batch(at)?,
        (None, None) => {}
    }
    let time = scheme.clock.as_ref().map(|clock| (clock, clock.format.write(now)));
    if let Some((clock, text)) = &time {
        let is_number = clock.format == TimeFormat::Milliseconds;
        sample.put(&clock.at, if is_number { json!(now.as_millisecond()) } else { json!(text) })?;
    }
    sample.authenticate(&scheme.auth, key, secret, now)?;
    Ok(sample)
}

impl Sample {
    fn request(&self) -> Request<'_> {
        Request { method: &Method::POST, url: &self.url, headers: &self.headers, body: &self.body }
    }

    fn fill_id(&mut self, scheme: &Scheme, id: &str) -> Result<(), SampleError> {
        if !scheme.has_joint_id {
            return self.fill(&scheme.id, id);
        }
        scheme.id.chunks(1).try_for_each(|part| self.fill(part, id))
    }

    /// Makes the body the only element of an array at this location.
    fn make_batch(&mut self, at: &Location) -> Result<(), SampleError> {
        let array = format!("[{}]", String::from_utf8_lossy(json::without_bom(&self.body)));
        let body = match at {
            Location::Form(name) => {
                self.add_header(CONTENT_TYPE.as_str(), form::TYPE)?;
                with_field(b"", name, &array)
            }
            Location::Body(path) if !path.is_empty() => with_member(b"{}", path, &array)
                .ok_or_else(|| unfit("an element of a batch must be JSON"))?,
            _ => array,
        };
        self.body = body.into();
        Ok(())
    }

    fn authenticate(
        &mut self,
        auth: &Auth,
        key: &Key,
        secret: &str,
        now: Timestamp,
    ) -> Result<(), SampleError> {
        match auth {
            Auth::GitLab(_) if matches!(key, Key::Token(_)) => {
                self.add_header(GITLAB_TOKEN, secret)
            }
            Auth::Signature(signature) | Auth::GitLab(signature) => self.sign(signature, key),
            Auth::Token { header, prefix } => self.add_header(header, &format!("{prefix}{secret}")),
            Auth::Basic => {
                let credentials = Encoding::Base64.encode(secret.as_bytes());
                self.add_header("Authorization", &format!("Basic {credentials}"))
            }
            Auth::Url => {
                let (path, query) = self.url.split_at(self.url.find('?').unwrap_or(self.url.len()));
                self.url = format!("{}/{secret}{query}", path.trim_end_matches('/'));
                Ok(())
            }
            Auth::Twilio => {
                if !self.request().is_form() {
                    self.add_parameter(twilio_signature::BODY_HASH, &sha256_hex(&self.body));
                }
                let mut message =
                    twilio_signature::signed_fields(&self.request()).map_err(unfit)?;
                message.insert(0, self.url.as_bytes().into());
                let signature = mac(key, &message, Encoding::Base64);
                self.add_header(twilio_signature::SIGNATURE, &signature)
            }
            Auth::Mailgun => {
                let token = random_id()?;
                let signed = format!("{}{token}", now.as_second());
                let signature = mac(key, &vec![signed.as_bytes().into()], Encoding::Hex);
                self.put(&mailgun_signature::TOKEN, json!(token))?;
                self.put(&mailgun_signature::SIGNATURE, json!(signature))
            }
        }
    }

    fn sign(&mut self, signature: &Signature, key: &Key) -> Result<(), SampleError> {
        for piece in &signature.covers {
            if let Piece::Value(locations) = piece {
                self.fill(locations, "sample")?;
            }
        }
        let message = signature.message(&self.request()).map_err(unfit)?;
        let entry =
            format!("{}{}", signature.prefixes[0].0, mac(key, &message, signature.encoding));
        self.add_entry(&signature.headers[0], signature.separator.unwrap_or(' '), &entry)
    }

    /// Writes a value unless the request has one.
    fn fill(&mut self, locations: &[Location], value: &str) -> Result<(), SampleError> {
        let present = locations.iter().find_map(|location| location.read(&self.request()));
        match present.map(|value| String::from_utf8_lossy(&value).into_owned()) {
            Some(present) => self.put_in_head(locations, &present),
            None => self.put(locations, json!(value)),
        }
    }

    /// Writes a value to the first header, and the first place in the body that can take it.
    fn put(&mut self, locations: &[Location], value: serde_json::Value) -> Result<(), SampleError> {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        self.put_in_head(locations, &text)?;
        let body = match locations.first() {
            // The header is what counts, so the body can stay as it is.
            Some(Location::Header(_)) => None,
            _ => locations.iter().find_map(|location| match location {
                Location::Body(path) => with_member(&self.body, path, &value.to_string()),
                Location::Form(name) if self.request().is_form() => {
                    Some(with_field(&self.body, name, &text))
                }
                _ => None,
            }),
        };
        self.body = body.map_or_else(|| self.body.clone(), Bytes::from);
        Ok(())
    }

    fn put_in_head(&mut self, locations: &[Location], value: &str) -> Result<(), SampleError> {
        match locations.iter().find(|location| !location.is_in_body()) {
            Some(location) if location.read(&self.request()).is_some() => Ok(()),
            Some(Location::Header(name)) => self.add_header(name, value),
            Some(Location::Entry { header, separator, prefix }) => {
                self.add_entry(header, *separator, &format!("{prefix}{value}"))
            }
            Some(Location::Query(name)) => {
                self.add_parameter(name, value);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn add_parameter(&mut self, name: &str, value: &str) {
        self.url.push(if self.url.contains('?') { '&' } else { '?' });
        self.url += &with_field(b"", name, value);
    }

    fn add_entry(&mut self, header: &str, separator: char, entry: &str) -> Result<(), SampleError> {
        match self.headers.get(header).and_then(|list| list.to_str().ok()) {
            Some(list) => self.add_header(header, &format!("{list}{separator}{entry}")),
            None => self.add_header(header, entry),
        }
    }

    fn add_header(&mut self, name: &str, value: &str) -> Result<(), SampleError> {
        let mut value = HeaderValue::try_from(value)
            .map_err(|_| unfit(format!("the {name} header cannot hold a control character")))?;
        // Any of them may be a token, which must stay out of `Debug` output.
        value.set_sensitive(true);
        self.headers.insert(HeaderName::try_from(name).map_err(unfit)?, value);
        Ok(())
    }
}

fn unfit(cause: impl ToString) -> SampleError {
    SampleError::Unfit(cause.to_string())
}

fn mac(key: &Key, message: &Message<'_>, encoding: Encoding) -> String {
    encoding.encode(&key.sign(message).unwrap_or_default())
}

fn random_id() -> Result<String, SampleError> {
    let mut bytes = [0; 16];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| unfit("the system gave no random bytes"))?;
    Ok(hex::encode(bytes))
}

/// Sets a dotted path in a JSON object to the JSON `value`, leaving the text of the other values alone.
fn with_member(object: &[u8], path: &str, value: &str) -> Option<String> {
    let mut members: BTreeMap<String, Box<RawValue>> =
        serde_json::from_slice(json::without_bom(object)).ok()?;
    let (name, text) = match path.split_once('.') {
        Some((name, rest)) => {
            let inner = members.get(name).map_or("{}", |inner| inner.get());
            (name, with_member(inner.as_bytes(), rest, value)?)
        }
        None => (path, value.to_owned()),
    };
    members.insert(name.to_owned(), RawValue::from_string(text).ok()?);
    serde_json::to_string(&members).ok()
}

fn with_field(form: &[u8], name: &str, value: &str) -> String {
    let others = form_urlencoded::parse(form).filter(|(other, _)| other != name);
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(others)
        .append_pair(name, value)
        .finish()
}
