//! Secrets at rest: AES-256-GCM under the master key, bound to their tenant.

use std::{fmt, str::FromStr, sync::Arc};

use aws_lc_rs::{
    aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey},
    digest::{SHA256, digest},
    hmac,
};
use hookgate_store::{Digest, IdKey, PayloadKey, Store, Tx};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Actor, Error, Result, audit::Deed};

/// The name of a sealed value by which a store knows its master key. No tenant has this id.
const CHECK: &str = "master key check";

/// The name in `meta` of the [`DataKey`], and what it is sealed to.
const DATA_KEY: &str = "data key";

/// The installation's own keys. Services share it as an `Arc<Vault>`.
pub(crate) struct Vault {
    /// Seals the secrets of endpoints and sources.
    pub master_key: MasterKey,
    pub data_key: DataKey,
    /// Turns row numbers into public ids, and back.
    pub ids: IdKey,
}

#[derive(Clone)]
pub struct MasterKey(Arc<RandomizedNonceKey>);

impl MasterKey {
    /// The text of a new key.
    pub fn generate() -> String {
        random_hex::<32>()
    }

    /// Whether the store has taken a key yet.
    pub async fn is_set(store: &Store) -> Result<bool> {
        store.look_up(Self::is_set_in).await
    }

    pub fn is_set_in(tx: &Tx) -> Result<bool> {
        Ok(tx.meta(CHECK)?.is_some())
    }

    /// Whether the store's secrets are sealed with this key. A new store takes any.
    pub async fn fits(&self, store: &Store) -> Result<bool> {
        let key = self.clone();
        store.write(move |tx| key.fits_in(tx)).await
    }

    /// Seals every secret anew in one transaction, and returns how many endpoints and sources had one.
    pub async fn rotate_to(&self, new: &Self, store: &Store) -> Result<usize> {
        let (old, new, unlocked) = (self.clone(), new.clone(), store.clone());
        let rotate = move |tx: &Tx| {
            if tx.has_live_nodes()? {
                return Err(Error::conflict(
                    "in_use",
                    "nodes are running on this database: stop them first",
                ));
            }
            if !old.fits_in(tx)? {
                return Err(Error::forbidden(
                    "the current master key is not the one that this store uses",
                ));
            }
            tx.set_meta(CHECK, &new.seal_bytes(CHECK, Vec::new())?)?;
            if let Some(wrapped) = tx.meta(DATA_KEY)? {
                tx.set_meta(
                    DATA_KEY,
                    &new.seal_bytes(DATA_KEY, old.open_bytes(DATA_KEY, &wrapped)?)?,
                )?;
            }
            let actor = Actor::system("command line");
            unlocked.unlock(DataKey::of_store(tx, &new)?.payloads);
            Deed::new("master_key.rotated", None, "master key").record_by(tx, actor, None)?;
            tx.reseal(|tenant_id, sealed| {
                new.seal_bytes(tenant_id, old.open_bytes(tenant_id, sealed)?)
            })
        };
        store.upkeep(rotate).await
    }

    /// It only reads, if the store has taken a key.
    pub fn fits_in(&self, tx: &Tx) -> Result<bool> {
        match tx.meta(CHECK)? {
            Some(sealed) => Ok(self.open_bytes(CHECK, &sealed).is_ok()),
            None => Ok(tx.set_meta(CHECK, &self.seal_bytes(CHECK, Vec::new())?).map(|()| true)?),
        }
    }

    pub(crate) fn seal(&self, owner: &str, secrets: &impl Serialize) -> Result<Vec<u8>> {
        self.seal_bytes(owner, serde_json::to_vec(secrets)?)
    }

    pub(crate) fn open<T: DeserializeOwned>(&self, owner: &str, sealed: &[u8]) -> Result<T> {
        Ok(serde_json::from_slice(&self.open_bytes(owner, sealed)?)?)
    }

    /// The ciphertext, its tag, and the nonce.
    fn seal_bytes(&self, owner: &str, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        let nonce = self
            .0
            .seal_in_place_append_tag(Aad::from(owner), &mut bytes)
            .map_err(Error::internal)?;
        bytes.extend(nonce.as_ref());
        Ok(bytes)
    }

    fn open_bytes(&self, owner: &str, sealed: &[u8]) -> Result<Vec<u8>> {
        let unreadable = || Error::internal("a stored secret does not open with the master key");
        let (text, nonce) = sealed.split_last_chunk::<NONCE_LEN>().ok_or_else(unreadable)?;
        let mut text = text.to_vec();
        let opened = self.0.open_in_place(Nonce::from(nonce), Aad::from(owner), &mut text);
        Ok(opened.map_err(|_| unreadable())?.to_vec())
    }
}

/// Seals what is in rows that can number millions, such as payloads. The store keeps this key
/// under the master key, so that a new master key has to rewrite only that one value.
#[derive(Clone)]
pub(crate) struct DataKey {
    digests: hmac::Key,
    pub payloads: PayloadKey,
}

impl DataKey {
    /// Made at the first call. Writes take turns, so nodes agree on it.
    pub fn of_store(tx: &Tx, master_key: &MasterKey) -> Result<Self> {
        let text = match tx.meta(DATA_KEY)? {
            Some(wrapped) => master_key.open(DATA_KEY, &wrapped)?,
            None => {
                let text = MasterKey::generate();
                tx.set_meta(DATA_KEY, &master_key.seal(DATA_KEY, &text)?)?;
                text
            }
        };
        let digests = hmac::Key::new(hmac::HMAC_SHA256, &sha256(&format!("digests\n{text}")));
        let payloads = PayloadKey::new(&sha256(&format!("payloads\n{text}")));
        Ok(Self { digests, payloads })
    }

    /// For a secret that a person may have chosen. A plain hash of it could be guessed from a dump.
    pub fn digest(&self, secret: &str) -> Vec<u8> {
        hmac::sign(&self.digests, secret.as_bytes()).as_ref().into()
    }

    pub fn seal(&self, tenant_id: &str, secrets: &impl Serialize) -> Result<Vec<u8>> {
        Ok(self.payloads.seal_in_place(tenant_id.as_bytes(), serde_json::to_vec(secrets)?))
    }

    pub fn open<T: DeserializeOwned>(&self, tenant_id: &str, sealed: &[u8]) -> Result<T> {
        let opened = self.payloads.open(tenant_id.as_bytes(), sealed.into());
        let unreadable = || Error::internal("a stored value does not open with the data key");
        Ok(serde_json::from_slice(&opened.ok_or_else(unreadable)?)?)
    }
}

impl FromStr for MasterKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let key = hex::decode(text.trim())
            .ok()
            .and_then(|bytes| RandomizedNonceKey::new(&AES_256_GCM, &bytes).ok());
        key.map(|key| Self(key.into()))
            .ok_or("a master key is 64 hex digits; `openssl rand -hex 32` makes one")
    }
}

impl fmt::Debug for MasterKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("MasterKey(..)")
    }
}

pub fn random_hex<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    aws_lc_rs::rand::fill(&mut bytes).expect("AWS-LC aborts rather than fail to give random bytes");
    hex::encode(bytes)
}

pub(crate) fn sha256(text: &str) -> [u8; 32] {
    digest(&SHA256, text.as_bytes()).as_ref().try_into().expect("SHA-256 gives 32 bytes")
}

/// By which a copy of an inbound event is known, whether it arrives or is imported.
pub(crate) fn event_digest(key: &str) -> Digest {
    key_digest("event", key)
}

/// A fixed-size stand-in for `key` within `scope`. The SQL function `publish` computes the same.
pub(crate) fn key_digest(scope: &str, key: &str) -> Digest {
    *sha256(&[scope, key].join("\n")).first_chunk().expect("a digest is the first half")
}
