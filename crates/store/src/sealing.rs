//! Encryption at rest for payloads, headers, replies and the audit log.
//!
//! AES-GCM with random nonces is safe for about four billion values under one key, which a busy
//! gateway stores in days. So each hour has a key of its own, derived from the one that is stored.

use std::{collections::HashMap, sync::Arc};

use aws_lc_rs::{
    aead::{AES_256_GCM, Aad, MAX_TAG_LEN, NONCE_LEN, Nonce, RandomizedNonceKey},
    hmac,
};
use parking_lot::RwLock;

use crate::{Digest, Error, Millis, Result, Tx, now};

const HOUR: Millis = 3_600_000;
const HOURS_KEPT: usize = 256;

/// An hour's number since 1970.
type Hour = [u8; 4];

#[derive(Clone)]
pub struct PayloadKey(Arc<Keys>);

struct Keys {
    root: hmac::Key,
    hours: RwLock<HashMap<Hour, Arc<RandomizedNonceKey>>>,
}

impl PayloadKey {
    pub const OVERHEAD: usize = MAX_TAG_LEN + NONCE_LEN + size_of::<Hour>();
    pub fn new(secret: &[u8; 32]) -> Self {
        let root = hmac::Key::new(hmac::HMAC_SHA256, secret);
        Self(Arc::new(Keys { root, hours: RwLock::default() }))
    }

    /// The ciphertext, its tag, the nonce and the hour. It opens only for the same `owner`.
    pub fn seal(&self, owner: &[u8], plain: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(plain.len() + Self::OVERHEAD);
        bytes.extend_from_slice(plain);
        self.seal_in_place(owner, bytes)
    }

    /// It makes no copy if the vector has room for the [overhead](Self::OVERHEAD).
    pub fn seal_in_place(&self, owner: &[u8], mut sealed: Vec<u8>) -> Vec<u8> {
        let hour = ((now() / HOUR) as u32).to_be_bytes();
        let nonce = self.of_hour(hour).seal_in_place_append_tag(Aad::from(owner), &mut sealed);
        sealed.extend(nonce.expect("AES-GCM takes up to 64 GiB").as_ref());
        sealed.extend(hour);
        sealed
    }

    /// `None` if it has been changed, or is another owner's.
    pub fn open(&self, owner: &[u8], mut sealed: Vec<u8>) -> Option<Vec<u8>> {
        let (rest, hour) = sealed.split_last_chunk_mut()?;
        let (text, nonce) = rest.split_last_chunk_mut::<NONCE_LEN>()?;
        let key = self.of_hour(*hour);
        let length = key.open_in_place(Nonce::from(&*nonce), Aad::from(owner), text).ok()?.len();
        sealed.truncate(length);
        Some(sealed)
    }

    /// Lets an index find a text that it must not show.
    pub(crate) fn digest(&self, text: &str) -> Digest {
        let tag = hmac::sign(&self.0.root, ["digest of ", text].concat().as_bytes());
        *tag.as_ref().first_chunk().expect("a digest is the first half")
    }

    fn of_hour(&self, hour: Hour) -> Arc<RandomizedNonceKey> {
        if let Some(key) = self.0.hours.read().get(&hour) {
            return key.clone();
        }
        let key = RandomizedNonceKey::new(&AES_256_GCM, hmac::sign(&self.0.root, &hour).as_ref());
        let mut hours = self.0.hours.write();
        if hours.len() >= HOURS_KEPT {
            hours.clear();
        }
        hours.entry(hour).or_insert(key.expect("SHA-256 gives 32 bytes").into()).clone()
    }
}

impl Tx<'_> {
    /// Fails until the store has been [unlocked](crate::Store::unlock).
    pub fn payload_key(&self) -> Result<&PayloadKey> {
        self.1.get().ok_or_else(|| Error::Fault("the store has not been unlocked".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_opens_only_whole_and_for_its_owner_and_key() {
        let key = PayloadKey::new(&[1; 32]);
        let sealed = key.seal(b"acme", b"a payload");
        assert_eq!(key.open(b"acme", sealed.clone()).unwrap(), b"a payload");
        assert_ne!(key.seal(b"acme", b"a payload"), sealed);
        assert_eq!(key.open(b"other", sealed.clone()), None);
        assert_eq!(PayloadKey::new(&[2; 32]).open(b"acme", sealed.clone()), None);
        for at in 0..sealed.len() {
            let mut changed = sealed.clone();
            changed[at] ^= 1;
            assert_eq!(key.open(b"acme", changed), None);
            assert_eq!(key.open(b"acme", sealed[..at].into()), None);
        }
    }
}
