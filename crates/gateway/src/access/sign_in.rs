//! From a key, or the console's cookie, to its principal.

use std::{sync::Arc, time::Duration};

use hookgate_store::{AdminKeyState, KeyRecord, Millis, SessionRecord, Tx, now};

use super::{Kind, Principal, Proof, Right, Scope, keys::PORTAL_SCOPE};
use crate::{
    Error, ErrorKind, Gateway, Result,
    cluster::News,
    vault::{random_hex, sha256},
};

pub const SESSION_LIFE: Duration = Duration::from_secs(12 * 3600);

/// How long a scrape waits for the store to confirm its key. Prometheus gives up after 10 s.
const SCRAPE_PATIENCE: Duration = Duration::from_secs(1);

/// What a caller presents, by its hash.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Credential {
    Key([u8; 32]),
    Session([u8; 32]),
}

impl Gateway {
    pub async fn authenticate(&self, key: &str) -> Result<Arc<Principal>> {
        let hash = sha256(key.trim());
        if let Some(admin) = self.standing_keys.admin(&hash) {
            return Ok(admin);
        }
        let credential = Credential::Key(hash);
        let found = match self.keys.fresh(&credential) {
            Some(principal) => Some(principal),
            None => {
                let admin_digest = self.data_key.digest(key.trim());
                let load = move |tx: &Tx, _: &_| key_holder(tx, &hash, admin_digest);
                self.keys.get(&self.store, &credential, |_| true, load).await?
            }
        };
        unexpired(found, "The key is not valid. It may have been revoked, or have expired.")
    }

    /// Like [`Self::authenticate`], but while the store is away it goes by what it knew before.
    pub async fn authenticate_scrape(&self, key: &str) -> Result<Arc<Principal>> {
        let Some(known) = self.standing_keys.for_metrics(&sha256(key.trim())) else {
            return self.authenticate(key).await;
        };
        match tokio::time::timeout(SCRAPE_PATIENCE, self.authenticate(key)).await {
            Ok(Err(refusal)) if refusal.kind == ErrorKind::Unauthorized => Err(refusal),
            _ => Ok(known),
        }
    }

    /// Returns the cookie's value.
    pub async fn start_session(&self, key: &str) -> Result<String> {
        let principal = self.authenticate(key).await?;
        if principal.kind == Kind::Portal {
            return Err(Error::forbidden("A portal link cannot sign in to the console."));
        }
        if principal.require(Right::Read).is_err() {
            let scope = principal.scope.as_str();
            return Err(Error::forbidden(format!(
                "A {scope} key cannot sign in: it may read nothing."
            )));
        }
        let start = move |tx: &Tx| {
            principal.confirm(tx)?;
            let expires_at = now() + SESSION_LIFE.as_millis() as Millis;
            let session = SessionRecord { parent: principal.key.map(|id| id.row), expires_at };
            let cookie = random_hex::<32>();
            tx.insert_session(session, &sha256(&cookie))?;
            Ok(cookie)
        };
        self.store.write(start).await
    }

    pub async fn resume_session(&self, cookie: &str) -> Result<Arc<Principal>> {
        let hash = sha256(cookie);
        let credential = Credential::Session(hash);
        let found = self.keys.get(
            &self.store,
            &credential,
            |_| true,
            move |tx, _| session_holder(tx, hash),
        );
        unexpired(found.await?, "The session has ended. Sign in again.")
    }

    /// Ends it on every node, for whoever has a copy of the cookie.
    pub async fn end_session(&self, cookie: &str) -> Result<()> {
        // A stranger's request must not cost a write.
        match self.resume_session(cookie).await {
            Err(error) if error.kind == ErrorKind::Unauthorized => return Ok(()),
            session => session?,
        };
        let hash = sha256(cookie);
        self.change(move |_, tx, news| {
            news.push(News::KeysChanged);
            Ok(tx.delete_session(&hash)?)
        })
        .await
    }
}

impl Principal {
    pub(super) fn admin(digest: Vec<u8>) -> Self {
        Self::admin_by(Proof::AdminKey(digest))
    }

    fn admin_by(proof: Proof) -> Self {
        let (kind, scope) = (Kind::Admin, Scope::Manage);
        Self { kind, scope, tenant_id: None, key: None, proof, expires_at: None }
    }

    pub(super) fn of_key(key: KeyRecord) -> Result<Self> {
        let (kind, scope) = match key.scope.as_str() {
            PORTAL_SCOPE => (Kind::Portal, Scope::Manage),
            _ => (Kind::Key, key.scope.try_into().map_err(Error::internal)?),
        };
        Ok(Self {
            kind,
            scope,
            tenant_id: key.tenant_id.map(Into::into),
            key: Some(key.id),
            proof: Proof::Key(key.id),
            expires_at: key.expires_at,
        })
    }

    /// A node can trust an ended key or session for a few seconds more. That must not be enough to
    /// make another, so whatever makes one asks the store first.
    pub(super) fn confirm(&self, tx: &Tx) -> Result<()> {
        let is_valid = match &self.proof {
            Proof::AdminKey(digest) => tx.admin_key_state(digest)? == AdminKeyState::Current,
            Proof::Key(id) => tx.key(*id)?.is_some(),
            Proof::Session(hash) => session_holder(tx, *hash)?.is_some(),
        };
        is_valid.then_some(()).ok_or_else(|| unauthorized("The key or session has just ended."))
    }
}

/// During a rolling restart, the current admin key may be one that this node was not given.
fn key_holder(tx: &Tx, hash: &[u8], admin_digest: Vec<u8>) -> Result<Option<Principal>> {
    if let Some(key) = tx.key_by_hash(hash)? {
        return Principal::of_key(key).map(Some);
    }
    let is_admin = tx.admin_key_state(&admin_digest)? == AdminKeyState::Current;
    Ok(is_admin.then(|| Principal::admin(admin_digest)))
}

fn session_holder(tx: &Tx, hash: [u8; 32]) -> Result<Option<Principal>> {
    let Some(session) = tx.session(&hash)? else { return Ok(None) };
    let (proof, expires_at) = (Proof::Session(hash), Some(session.expires_at));
    let holder = match session.parent {
        Some(row) => tx.key_at(row)?.map(Principal::of_key).transpose()?,
        None => Some(Principal::admin_by(proof.clone())),
    };
    Ok(holder.map(|holder| Principal { proof, expires_at, ..holder }))
}

fn unexpired(found: Option<Arc<Principal>>, otherwise: &str) -> Result<Arc<Principal>> {
    let live = found.filter(|principal| principal.expires_at.is_none_or(|at| now() < at));
    live.ok_or_else(|| unauthorized(otherwise))
}

fn unauthorized(detail: &str) -> Error {
    Error::new(ErrorKind::Unauthorized, "unauthorized", detail)
}
