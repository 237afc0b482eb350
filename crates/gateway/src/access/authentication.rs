//! Turns a key, or the console's cookie, into a caller.
//!
//! Every request passes through here, so the answers are cached. A revocation clears the cache on
//! every node as soon as its announcement arrives, and within a few seconds if that is lost.

use std::{sync::Arc, time::Duration};

use hookgate_store::{ALL_TENANTS, DEFAULT_TENANT, Store, Tx, now};

use super::{
    caller::{Acting, Caller, Kind, Principal, other_tenant, tenant_name},
    key_uses::KeyUses,
    known_keys::KnownKeys,
    principals::{key_holder, session_holder},
};
use crate::{
    cache::{Cache, FRESH_FOR},
    database::Database,
    error::{Error, ErrorKind, Result},
    news::News,
    vault::{Vault, sha256},
};

/// How long a scrape waits for the store to confirm its key. Prometheus gives up after 10 s.
const SCRAPE_PATIENCE: Duration = Duration::from_secs(1);

/// What a caller presents, by its hash.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Credential {
    Key([u8; 32]),
    Session([u8; 32]),
}

#[derive(Clone)]
pub struct Access {
    store: Store,
    vault: Arc<Vault>,
    known_keys: Arc<KnownKeys>,
    pub(crate) key_uses: Arc<KeyUses>,
    principals: Arc<Cache<Credential, Principal>>,
    /// The tenants that exist.
    tenants: Arc<Cache<Arc<str>, ()>>,
    /// The id of the tenant that has each lasting id or uid.
    aliases: Arc<Cache<Arc<str>, Arc<str>>>,
}

impl Access {
    pub(crate) fn new(database: &Database, vault: Arc<Vault>, known_keys: Arc<KnownKeys>) -> Self {
        let (principals, tenants) = (Cache::new(FRESH_FOR), Cache::new(FRESH_FOR));
        let (store, aliases) = (database.store.clone(), Cache::new(FRESH_FOR));
        let access = Self {
            store,
            vault,
            known_keys,
            key_uses: Arc::default(),
            principals,
            tenants,
            aliases,
        };
        let this = access.clone();
        database.announcer.subscribe(move |news| match news {
            News::KeysChanged => {
                this.principals.forget(|_, _| true);
                this.known_keys.read_again();
            }
            News::TenantChanged(tenant_id) => {
                this.tenants.forget(|cached, ()| cached == tenant_id);
                this.aliases.forget(|_, cached| cached == tenant_id);
            }
            _ => {}
        });
        access
    }

    pub async fn authenticate(&self, key: &str) -> Result<Arc<Principal>> {
        let hash = sha256(key.trim());
        if let Some(admin) = self.known_keys.admin(&hash) {
            return Ok(admin);
        }
        let credential = Credential::Key(hash);
        let found = match self.principals.fresh(&credential) {
            Some(principal) => Some(principal),
            None => {
                let admin_digest = self.vault.data_key.digest(key.trim());
                let load = move |tx: &Tx, _: &_| key_holder(tx, &hash, admin_digest);
                let found = self.principals.get(&self.store, &credential, |_| true, load).await?;
                let used = found.iter().filter(|it| it.kind == Kind::Key && !it.has_expired());
                used.filter_map(|it| it.key).for_each(|key| self.key_uses.note(key.row));
                found
            }
        };
        match found {
            Some(principal) if !principal.has_expired() => Ok(principal),
            Some(key) if let (Kind::Key, Some(at)) = (key.kind, key.ends_at()) => {
                let detail = format!("The key expired at {}.", at.timestamp());
                Err(Error::unauthorized(detail).with_code("key_expired"))
            }
            _ => Err(Error::unauthorized(
                "The key is not valid. It may have been revoked, or have expired.",
            )),
        }
    }

    /// Like [`Self::authenticate`], but while the store is away it goes by what it knew before.
    pub async fn authenticate_scrape(&self, key: &str) -> Result<Arc<Principal>> {
        let known = self.known_keys.for_metrics(&sha256(key.trim()));
        let Some(known) = known.filter(|known| !known.has_expired()) else {
            return self.authenticate(key).await;
        };
        match tokio::time::timeout(SCRAPE_PATIENCE, self.authenticate(key)).await {
            Ok(Err(refusal)) if refusal.kind == ErrorKind::Unauthorized => Err(refusal),
            _ => Ok(known),
        }
    }

    pub async fn resume_session(&self, cookie: &str) -> Result<Arc<Principal>> {
        let hash = sha256(cookie);
        let credential = Credential::Session(hash);
        let found = self.principals.get(
            &self.store,
            &credential,
            |_| true,
            move |tx, _| session_holder(tx, hash),
        );
        let live = found.await?.filter(|principal| !principal.has_expired());
        live.ok_or_else(|| Error::unauthorized("The session has ended. Sign in again."))
    }

    /// `named` is the `Hookgate-Tenant` header.
    pub async fn caller(&self, principal: Arc<Principal>, named: Option<&str>) -> Result<Caller> {
        let acting = match (&principal.tenant_id, tenant_name("Hookgate-Tenant", named)?) {
            (Some(own), Some(named)) if **own != *named => {
                return Err(other_tenant("Hookgate-Tenant"));
            }
            (Some(own), _) => Acting::For(own.clone()),
            (None, Some(ALL_TENANTS)) => Acting::AcrossTenants,
            (None, Some(named)) => {
                let tenant_id = named.into();
                let found = self.tenants.get(
                    &self.store,
                    &tenant_id,
                    |()| true,
                    |tx, id| Ok(tx.tenant(id)?.map(drop)),
                );
                found.await?.ok_or_else(|| Error::not_found("tenant"))?;
                Acting::For(tenant_id)
            }
            (None, None) if principal.kind == Kind::Admin => Acting::For(DEFAULT_TENANT.into()),
            (None, None) => Acting::Unnamed,
        };
        Ok(Caller::new(principal, acting))
    }

    /// Acts for the tenant with this lasting id or uid. Another than the principal's own is as good as none.
    pub async fn caller_by_alias(&self, principal: Arc<Principal>, alias: &str) -> Result<Caller> {
        let load = |tx: &Tx, alias: &Arc<str>| {
            Ok(tx.tenant_by_alias(alias)?.map(|tenant| tenant.tenant_id.into()))
        };
        let found = self.aliases.get(&self.store, &alias.into(), |_| true, load).await?;
        let tenant_id = found
            .filter(|found| principal.tenant_id.as_ref().is_none_or(|own| own == &**found))
            .ok_or_else(|| Error::not_found("tenant"))?;
        Ok(Caller::new(principal, Acting::For((*tenant_id).clone())))
    }

    /// Frees the memory of cached entries that nobody has used for a while.
    pub(crate) fn drop_unused(&self) {
        self.principals.drop_unused();
        self.tenants.drop_unused();
        self.aliases.drop_unused();
    }
}

impl Principal {
    fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|at| at <= now())
    }
}
