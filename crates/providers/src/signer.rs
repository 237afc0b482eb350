//! Signing requests by the description that a `custom` source verifies them by.
//!
//! The description is read by the same code on both sides, and so is the string that the signature
//! covers. A sender and a receiver with one description therefore cannot disagree.

use aws_lc_rs::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, Ed25519KeyPair, KeyPair},
};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use jiff::Timestamp;

use crate::{
    CustomScheme, InvalidSetting, Request,
    clock::TimeFormat,
    encoding::Encoding,
    key::{Algorithm, Key, KeyFormat, Message, decoded_key},
    location::Location,
    scheme::Auth,
    signature::Signature,
};

/// What a request is signed with, besides its headers.
#[derive(Clone, Copy, Debug)]
pub struct ToSign<'a> {
    /// Where it goes.
    pub url: &'a str,
    /// The HTTP method.
    pub method: &'a Method,
    /// For the description's `id`.
    pub id: &'a str,
    /// For the description's `event_type`.
    pub event_type: &'a str,
    /// For the description's `timestamp`.
    pub time: Timestamp,
    /// The body, which is never changed.
    pub body: &'a Bytes,
}

/// A [`CustomScheme`] made ready to sign.
///
/// The id, the type and the time are written where the description puts them. If that is in the body,
/// the body must already have them.
pub struct SchemeSigner {
    signature: Signature,
    time_format: TimeFormat,
    /// Where the time, the id and the type go.
    places: [Option<Location>; 3],
    keys: Vec<PrivateKey>,
}

enum PrivateKey {
    Shared(Key),
    Ed25519(Ed25519KeyPair),
    Ecdsa(EcdsaKeyPair),
}

impl SchemeSigner {
    /// `secrets` are oldest first. A header with a `separator` lists a signature for each, and any
    /// other has room only for the oldest's.
    ///
    /// # Errors
    ///
    /// When the description has something that a sender cannot do, or a secret does not suit it.
    pub fn new<'a>(
        description: &CustomScheme,
        secrets: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, InvalidSetting> {
        let scheme = description.scheme_for_sending()?;
        let (Auth::Signature(signature), KeyFormat::Single(algorithm, encoding)) =
            (scheme.auth, scheme.key)
        else {
            return Err(InvalidSetting::new("custom.auth", "must be signature"));
        };
        let keys = secrets.into_iter().map(|text| PrivateKey::new(algorithm, encoding, text));
        let mut keys = keys.collect::<Result<Vec<_>, _>>()?;
        if signature.separator.is_none() {
            keys.truncate(1);
        }
        let (time, time_format) =
            scheme.clock.map(|clock| (clock.at, clock.format)).unwrap_or_default();
        let places = [time, scheme.id, scheme.event_type].map(|places| places.into_iter().next());
        Ok(Self { signature, time_format, places, keys })
    }

    /// The headers that it writes, as the description spells them. The signature's comes first.
    pub fn header_names(&self) -> Vec<String> {
        let others = self.places.iter().filter_map(|place| match place {
            Some(Location::Header(name)) => Some(name),
            _ => None,
        });
        self.signature.headers.iter().chain(others).map(ToString::to_string).collect()
    }

    /// Whether signing the same request again gives the same signature. With ECDSA it does not.
    pub fn is_repeatable(&self) -> bool {
        !self.keys.iter().any(|key| matches!(key, PrivateKey::Ecdsa(_)))
    }

    /// Adds the signature, and the other headers of the description.
    ///
    /// # Errors
    ///
    /// Says what is missing, when the signature should cover something that the request lacks.
    pub fn sign(&self, request: ToSign<'_>, headers: &mut HeaderMap) -> Result<(), String> {
        let Signature { headers: names, separator, prefixes, encoding, .. } = &self.signature;
        let time = self.time_format.write(request.time);
        let mut entries = Vec::new();
        for (place, value) in self.places.iter().zip([&*time, request.id, request.event_type]) {
            match place {
                Some(Location::Header(name)) => set(headers, name, value)?,
                Some(Location::Entry { prefix, .. }) => entries.push(format!("{prefix}{value}")),
                _ => {}
            }
        }
        let separator = separator.map(String::from).unwrap_or_default();
        set(headers, &names[0], &entries.join(&separator))?;

        let ToSign { url, method, body, .. } = request;
        let message = (self.signature.message(&Request { method, url, headers, body }))
            .map_err(|missing| format!("cannot sign: {}", missing.reason))?;
        for key in &self.keys {
            let signature = key.sign(&message).ok_or("cannot sign with this key")?;
            entries.push(format!("{}{}", prefixes[0].0, encoding.encode(&signature)));
        }
        set(headers, &names[0], &entries.join(&separator))
    }
}

impl std::fmt::Debug for SchemeSigner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SchemeSigner").finish_non_exhaustive()
    }
}

fn set(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), String> {
    let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
    let (name, value) = header.ok_or_else(|| format!("cannot write the header {name}"))?;
    headers.try_insert(name, value).map(drop).map_err(|error| error.to_string())
}

impl CustomScheme {
    /// A new secret that [`SchemeSigner`] takes for this description.
    pub fn generate_secret(&self) -> String {
        let (algorithm, encoding) = self.key_format();
        let mut random = [0; 32];
        aws_lc_rs::rand::fill(&mut random)
            .expect("AWS-LC aborts rather than fail to give random bytes");
        let pair = (algorithm == Algorithm::EcdsaP256Sha256).then(|| {
            let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING);
            pair.ok()?.to_pkcs8v1().ok()
        });
        encoding.unwrap_or_default().encode(pair.flatten().as_ref().map_or(&random, AsRef::as_ref))
    }

    /// For a private key: what receivers verify with, in the description's `secret_encoding`.
    pub fn public_key(&self, secret: &str) -> Option<String> {
        let (algorithm, encoding) = self.key_format();
        match PrivateKey::new(algorithm, encoding, secret).ok()? {
            PrivateKey::Shared(_) => None,
            PrivateKey::Ed25519(pair) => Some(encoding?.encode(pair.public_key().as_ref())),
            PrivateKey::Ecdsa(pair) => Some(encoding?.encode(pair.public_key().as_ref())),
        }
    }
}

impl PrivateKey {
    fn new(
        algorithm: Algorithm,
        encoding: Option<Encoding>,
        text: &str,
    ) -> Result<Self, InvalidSetting> {
        let invalid = |problem: String| InvalidSetting::new("secret", problem);
        let (Some(encoding), None) = (encoding, algorithm.hmac()) else {
            let key = KeyFormat::Single(algorithm, encoding).parse(text).map_err(invalid)?.pop();
            return key.map(Self::Shared).ok_or_else(|| invalid("must not be blank".into()));
        };
        let bytes = decoded_key(encoding, text).unwrap_or_default();
        let (key, what) = if algorithm == Algorithm::Ed25519 {
            let pair = match bytes.len() {
                32 => Ed25519KeyPair::from_seed_unchecked(&bytes),
                _ => Ed25519KeyPair::from_pkcs8(&bytes),
            };
            (pair.map(Self::Ed25519), "an Ed25519 private key, as its seed or as PKCS #8")
        } else {
            let pair = EcdsaKeyPair::from_private_key_der(&ECDSA_P256_SHA256_ASN1_SIGNING, &bytes);
            (pair.map(Self::Ecdsa), "a P-256 private key, as PKCS #8 or SEC 1")
        };
        key.map_err(|_| invalid(format!("must be {what}, in {}", encoding.name())))
    }

    fn sign(&self, message: &Message<'_>) -> Option<Vec<u8>> {
        let signature = match self {
            Self::Shared(key) => return key.sign(message),
            Self::Ed25519(pair) => pair.try_sign(&message.concat()),
            Self::Ecdsa(pair) => pair.sign(&SystemRandom::new(), &message.concat()),
        };
        Some(signature.ok()?.as_ref().to_vec())
    }
}
