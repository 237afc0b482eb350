//! What to do about an endpoint's signing secret.

use hookgate_webhook::{Format, SigningKey, generate_ed25519_secret};

/// What the gateway has.
pub enum Stored {
    Nothing,
    Readable(String),
    /// Somebody has since given the endpoint another format.
    WriteOnly,
}

pub struct Plan {
    /// The secret to give the endpoint, if it needs one.
    pub new: Option<String>,
    /// The public key that the receiver needs, if it is not the one that Svix signs for.
    pub other_public_key: Option<String>,
}

/// For an Ed25519 endpoint, Svix gives only the public key. A new pair is then the least change for
/// the receiver. A private key that the gateway already has stays, as it may be Svix's, set by hand.
pub fn plan(in_svix: String, stored: Stored) -> Plan {
    let stored = match stored {
        Stored::WriteOnly => return Plan { new: None, other_public_key: None },
        Stored::Nothing => None,
        Stored::Readable(secret) => Some(secret),
    };
    if !in_svix.starts_with("whpk_") {
        let new = Some(in_svix).filter(|secret| Some(secret) != stored.as_ref());
        return Plan { new, other_public_key: None };
    }
    match stored.as_deref().and_then(public_key) {
        Some(key) => Plan { new: None, other_public_key: Some(key).filter(|key| *key != in_svix) },
        None => {
            let secret = generate_ed25519_secret();
            Plan { other_public_key: public_key(&secret), new: Some(secret) }
        }
    }
}

fn public_key(secret: &str) -> Option<String> {
    SigningKey::new(Format::Standard, secret).ok()?.public_key()
}
