//! Making, listing and revoking keys and portal links.

use hookgate_store::{IdKey, KeyRecord, Millis, Tx, now};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Caller, Scope};
use crate::{
    Error, Gateway, List, PageQuery, Result, Time,
    cluster::News,
    vault::{random_hex, sha256},
};

pub(super) const PORTAL_SCOPE: &str = "portal";
const PORTAL_LIFE: Millis = 3_600_000;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyInput {
    scope: Scope,
    /// Only the admin can make one.
    all_tenants: Option<bool>,
    name: Option<String>,
    tenant_id: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Key {
    id: String,
    tenant_id: Option<String>,
    scope: Scope,
    all_tenants: bool,
    name: Option<String>,
    created_at: Time,
    /// Shown once, when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PortalLinkInput {
    tenant_id: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct PortalLink {
    url: String,
    expires_at: Time,
}

/// 256 random bits, so a plain hash is enough to store it by.
pub fn generate_key() -> String {
    format!("hg_{}", random_hex::<32>())
}

impl Gateway {
    pub async fn create_key(&self, caller: Caller, input: KeyInput) -> Result<Key> {
        let tenant_id = match input.all_tenants {
            Some(true) if !caller.is_admin() => {
                return Err(Error::forbidden("Only the admin can make a key for all tenants."));
            }
            Some(true) if input.tenant_id.is_some() => {
                return Err(Error::invalid("tenant_id", "cannot go with all_tenants"));
            }
            Some(true) => None,
            _ => Some(caller.tenant(input.tenant_id.as_deref())?.to_string()),
        };
        let name = self.config.limits.optional_name("name", input.name.as_deref())?;
        self.change(move |gateway, tx, _| {
            let record = KeyRecord { name, ..new_record(tx, tenant_id, input.scope.as_str())? };
            let key = issue(tx, &record)?;
            Ok(Key { key: Some(key), ..show(&gateway.ids, record)? })
        })
        .await
    }

    pub async fn create_portal_link(
        &self,
        caller: Caller,
        input: PortalLinkInput,
    ) -> Result<PortalLink> {
        let tenant_id = caller.tenant(input.tenant_id.as_deref())?.to_string();
        self.change(move |gateway, tx, _| {
            let expires_at = now() + PORTAL_LIFE;
            let record = new_record(tx, Some(tenant_id), PORTAL_SCOPE)?;
            let token = issue(
                tx,
                &KeyRecord { parent: caller.principal.row, expires_at: Some(expires_at), ..record },
            )?;
            // In the fragment, which reaches no server's log and no Referer.
            Ok(PortalLink {
                url: format!("{}/portal#token={token}", gateway.config.public_url),
                expires_at: Time(expires_at),
            })
        })
        .await
    }

    pub async fn list_keys(&self, caller: Caller, page: PageQuery) -> Result<List<Key>> {
        self.browse(move |gateway, tx| {
            List::of(
                tx.list_keys(caller.reach()?.as_deref(), caller.is_admin(), page.page()?)?,
                |record| show(&gateway.ids, record),
            )
        })
        .await
    }

    pub async fn revoke_key(&self, caller: Caller, id: String) -> Result<()> {
        let id = id
            .strip_prefix("key_")
            .and_then(|id| self.ids.read(id))
            .ok_or_else(|| Error::not_found("key"))?;
        self.change(move |_, tx, news| {
            let key = tx.key(id)?;
            let is_shared = key.as_ref().is_some_and(|key| key.tenant_id.is_none());
            if !(is_shared && caller.is_admin()) {
                let key = key.filter(|_| !is_shared);
                caller.pick("key", key, |key| {
                    (key.tenant_id.as_deref().unwrap_or_default(), false)
                })?;
            }
            news.push(News::KeyRevoked);
            Ok(tx.delete_key(id)?)
        })
        .await
    }
}

fn new_record(tx: &Tx, tenant_id: Option<String>, scope: &str) -> Result<KeyRecord> {
    if let Some(tenant_id) = &tenant_id {
        crate::tenants::existing(tx, tenant_id)?;
    }
    let id = tx.new_key_id()?;
    Ok(KeyRecord {
        id,
        tenant_id,
        scope: scope.into(),
        name: None,
        parent: None,
        expires_at: None,
        created_at: now(),
    })
}

fn issue(tx: &Tx, record: &KeyRecord) -> Result<String> {
    let key = generate_key();
    tx.insert_key(record, &sha256(&key))?;
    Ok(key)
}

fn show(ids: &IdKey, record: KeyRecord) -> Result<Key> {
    Ok(Key {
        id: format!("key_{}", ids.show(record.id)),
        all_tenants: record.tenant_id.is_none(),
        tenant_id: record.tenant_id,
        scope: record.scope.try_into().map_err(Error::internal)?,
        name: record.name,
        created_at: Time(record.created_at),
        key: None,
    })
}
