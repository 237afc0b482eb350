use std::{collections::BTreeMap, sync::LazyLock};

use aws_lc_rs::{
    hmac,
    signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, Ed25519KeyPair, KeyPair},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use hookgate_providers::*;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use jiff::Timestamp;
use serde::Deserialize;

pub const NOW: i64 = 1_790_000_000;
pub const URL: &str = "https://gateway.example.com/sources/1/receive";
/// Valid as text, as a Standard Webhooks secret and as a GitLab signing token.
pub const SECRET: &str = "whsec_ZXhhbXBsZS1zZWNyZXQtMWV4YW1wbGUtc2VjcmV0LTE=";
pub const FORM: &str = "application/x-www-form-urlencoded";

pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

pub fn settings(provider: Provider) -> Settings {
    Settings { provider, ..Settings::default() }
}

pub fn secret(text: &str) -> Secret {
    Secret { text: text.into(), expires_at: None }
}

pub fn verifier(provider: Provider, text: &str) -> Verifier {
    Verifier::new(&settings(provider), &[secret(text)]).unwrap()
}

pub fn mac(key: &str, message: impl AsRef<[u8]>) -> Vec<u8> {
    let key = hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes());
    hmac::sign(&key, message.as_ref()).as_ref().to_vec()
}

pub fn hex_mac(message: impl AsRef<[u8]>) -> String {
    hex::encode(mac(SECRET, message))
}

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

/// The providers for which `sample` can sign without further settings.
pub fn shared_secret_providers() -> impl Iterator<Item = Provider> {
    let others = [Provider::Custom, Provider::SendGrid, Provider::Discord];
    Provider::ALL.iter().copied().filter(move |provider| !others.contains(provider))
}

/// An owned request.
#[derive(Clone, Debug)]
pub struct Call {
    pub method: Method,
    pub url: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl From<Sample> for Call {
    fn from(Sample { url, headers, body }: Sample) -> Self {
        Self { method: Method::POST, url, headers, body }
    }
}

impl Call {
    pub fn post(body: impl AsRef<[u8]>) -> Self {
        let body = Bytes::copy_from_slice(body.as_ref());
        Self { method: Method::POST, url: URL.into(), headers: HeaderMap::new(), body }
    }

    pub fn sample(provider: Provider, secret: &str) -> Self {
        sample(&settings(provider), secret, URL, None, None, at(NOW)).unwrap().into()
    }

    pub fn with(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        let value = HeaderValue::from_bytes(value.as_ref()).unwrap();
        self.headers.insert(HeaderName::try_from(name).unwrap(), value);
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.headers.remove(name).unwrap();
        self
    }

    pub fn request(&self) -> Request<'_> {
        Request { method: &self.method, url: &self.url, headers: &self.headers, body: &self.body }
    }

    pub fn to(&self, verifier: &Verifier) -> Result<Verdict, Rejection> {
        verifier.verify(&self.request(), at(NOW))
    }

    #[track_caller]
    pub fn events(&self, verifier: &Verifier) -> Vec<Event> {
        match self.to(verifier) {
            Ok(Verdict::Events { events, .. }) => events,
            other => panic!("no events from {verifier:?}: {other:?}"),
        }
    }

    #[track_caller]
    pub fn event(&self, verifier: &Verifier) -> Event {
        let [event] = self.events(verifier).try_into().unwrap();
        event
    }

    /// The headers that go on with an event whose payload is the whole body.
    pub fn forwarded(&self, verifier: &Verifier) -> Vec<(String, String)> {
        let event = Event { payload: self.body.clone(), ..Event::default() };
        verifier.forwarded_headers(&self.request(), &event)
    }

    /// The refusal, after the full diagnosis.
    #[track_caller]
    pub fn refusal(&self, verifier: &Verifier) -> Rejection {
        verifier.explain(&self.request(), at(NOW), self.to(verifier).unwrap_err())
    }
}

/// Any body, signed as the provider would, with the verifier that should accept it.
pub fn signed(provider: Provider, body: impl AsRef<[u8]>) -> (Call, Verifier) {
    let (call, body) = (Call::post(&body), body.as_ref());
    let after = |start: String| [start.as_bytes(), body].concat();
    let mut key = SECRET.to_owned();
    let call = match provider {
        Provider::Generic => call.with("x-webhook-signature", format!("sha256={}", hex_mac(body))),
        Provider::GitHub | Provider::Meta => {
            call.with("x-hub-signature-256", format!("sha256={}", hex_mac(body)))
        }
        Provider::Linear => call.with("linear-signature", hex_mac(body)),
        Provider::GitLab => call.with("x-gitlab-token", SECRET),
        Provider::NextPdf => call
            .with("x-nextpdf-timestamp", NOW.to_string())
            .with("x-nextpdf-signature", format!("sha256={}", hex_mac(after(format!("{NOW}."))))),
        Provider::Stripe => call
            .with("stripe-signature", format!("t={NOW},v1={}", hex_mac(after(format!("{NOW}."))))),
        Provider::Slack => call
            .with("x-slack-request-timestamp", NOW.to_string())
            .with("x-slack-signature", format!("v0={}", hex_mac(after(format!("v0:{NOW}:"))))),
        Provider::Discord => {
            let pair = Ed25519KeyPair::generate().unwrap();
            key = hex::encode(pair.public_key());
            call.with("x-signature-timestamp", NOW.to_string())
                .with("x-signature-ed25519", hex::encode(pair.sign(&after(NOW.to_string()))))
        }
        Provider::SendGrid => {
            let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING).unwrap();
            let random = aws_lc_rs::rand::SystemRandom::new();
            let signature = pair.sign(&random, &after(NOW.to_string())).unwrap();
            key = base64(pair.public_key());
            call.with("x-twilio-email-event-webhook-timestamp", NOW.to_string())
                .with("x-twilio-email-event-webhook-signature", base64(signature))
        }
        other => unimplemented!("signing as {other}"),
    };
    (call, verifier(provider, &key))
}

#[derive(Deserialize)]
pub struct Vector {
    pub provider: Provider,
    pub name: String,
    pub secret: String,
    pub now: i64,
    method: String,
    url: String,
    headers: BTreeMap<String, String>,
    body: String,
    pub valid: bool,
    pub event_id: Option<String>,
    pub event_type: Option<String>,
}

pub static VECTORS: LazyLock<Vec<Vector>> =
    LazyLock::new(|| serde_json::from_str(include_str!("../vectors/providers.json")).unwrap());

pub fn vector(provider: Provider, name: &str) -> &'static Vector {
    VECTORS.iter().find(|v| v.provider == provider && v.name.starts_with(name)).unwrap()
}

impl Vector {
    pub fn call(&self) -> Call {
        let (method, url) = (self.method.parse().unwrap(), self.url.clone());
        let call = Call { method, url, ..Call::post(&self.body) };
        self.headers.iter().fold(call, |call, (name, value)| call.with(name, value))
    }

    pub fn verifier(&self) -> Verifier {
        if self.provider == Provider::Meta && self.method == "GET" {
            let verify_token = Some(self.secret.clone());
            let settings = Settings { verify_token, ..settings(self.provider) };
            return Verifier::new(&settings, &[]).unwrap();
        }
        verifier(self.provider, &self.secret)
    }

    pub fn verdict(&self) -> Result<Verdict, Rejection> {
        self.verifier().verify(&self.call().request(), at(self.now))
    }
}
