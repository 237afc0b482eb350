//! From a key, or the console's cookie, to its principal.

use std::{sync::Arc, time::Duration};

use hookgate_store::{KeyRecord, Millis, now};

use super::{Kind, Principal, Scope, keys::PORTAL_SCOPE};
use crate::{Error, ErrorKind, Gateway, Result, vault::sha256};

pub const SESSION_LIFE: Duration = Duration::from_secs(12 * 3600);
/// What a session is sealed to. No tenant has this id.
const SESSION: &str = "console session";

impl Gateway {
    pub async fn authenticate(&self, key: &str) -> Result<Arc<Principal>> {
        let hash = sha256(key.trim());
        if aws_lc_rs::constant_time::verify_slices_are_equal(&hash, &self.admin_key_hash).is_ok() {
            let admin = Principal {
                kind: Kind::Admin,
                scope: Scope::Manage,
                tenant_id: None,
                row: None,
                expires_at: None,
            };
            return Ok(admin.into());
        }
        let found = self.keys.get(
            &self.store,
            &hash,
            |_| true,
            |tx, hash| tx.key_by_hash(hash)?.map(principal).transpose(),
        );
        let live =
            found.await?.filter(|principal| principal.expires_at.is_none_or(|at| now() < at));
        live.ok_or_else(|| {
            unauthorized("The key is not valid. It may have been revoked, or have expired.")
        })
    }

    /// A session is the key itself, sealed with an end time: it needs no table, works on every
    /// node, and ends when the key does.
    pub async fn start_session(&self, key: &str) -> Result<String> {
        let principal = self.authenticate(key).await?;
        if principal.kind == Kind::Portal {
            return Err(Error::forbidden("A portal link cannot sign in to the console."));
        }
        if principal.scope == Scope::Publish {
            return Err(Error::forbidden("A publish key cannot sign in: it may read nothing."));
        }
        Ok(hex::encode(
            self.master_key
                .seal(SESSION, &(key.trim(), now() + SESSION_LIFE.as_millis() as Millis))?,
        ))
    }

    pub async fn resume_session(&self, session: &str) -> Result<Arc<Principal>> {
        let opened = hex::decode(session)
            .ok()
            .and_then(|sealed| self.master_key.open(SESSION, &sealed).ok());
        let live = opened.filter(|(_, ends_at): &(String, Millis)| now() < *ends_at);
        let (key, _) = live.ok_or_else(|| unauthorized("The session has ended. Sign in again."))?;
        self.authenticate(&key).await
    }
}

fn principal(key: KeyRecord) -> Result<Principal> {
    let (kind, scope) = match key.scope.as_str() {
        PORTAL_SCOPE => (Kind::Portal, Scope::Manage),
        _ => (Kind::Key, key.scope.try_into().map_err(Error::internal)?),
    };
    Ok(Principal {
        kind,
        scope,
        tenant_id: key.tenant_id.map(Into::into),
        row: Some(key.id.row),
        expires_at: key.expires_at,
    })
}

fn unauthorized(detail: &str) -> Error {
    Error::new(ErrorKind::Unauthorized, "unauthorized", detail)
}
