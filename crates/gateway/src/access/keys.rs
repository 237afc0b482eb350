//! Making, listing and revoking keys and portal links.

use hookgate_store::{DEFAULT_TENANT, Id, IdKey, KeyRecord, Millis, Tx, now};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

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
    /// The key that made it, or null for the admin key.
    made_by: Option<KeyMaker>,
    created_at: Time,
    /// Shown once, when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct KeyMaker {
    id: String,
    /// Null if it has none, was revoked, or is not in the caller's list.
    name: Option<String>,
}

#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Revocation {
    /// Spares the keys that this key made.
    keep_made: Option<bool>,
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
        let tenant_id = owner(&caller, &input)?;
        let name = self.config.limits.optional_name("name", input.name.as_deref())?;
        self.change(move |gateway, tx, news| {
            if tenant_id.is_none() {
                news.push(News::KeysChanged);
            }
            let record = new_record(tx, &caller, tenant_id, input.scope.as_str())?;
            let record = KeyRecord { name, ..record };
            let key = issue(tx, &record)?;
            Ok(Key { key: Some(key), ..show(tx, &gateway.ids, &caller, record)? })
        })
        .await
    }

    pub async fn create_portal_link(
        &self,
        caller: Caller,
        input: PortalLinkInput,
    ) -> Result<PortalLink> {
        let tenant_id = caller.tenant(input.tenant_id.as_deref())?.to_string();
        // It is also what a request acts for when the customer's name was left out by mistake.
        if tenant_id == DEFAULT_TENANT {
            let problem = "must name a customer's tenant: default is your own, and has no portal";
            return Err(Error::invalid("Hookgate-Tenant", problem).with_code("tenant_required"));
        }
        self.change(move |gateway, tx, _| {
            let expires_at = now() + PORTAL_LIFE;
            let record = new_record(tx, &caller, Some(tenant_id), PORTAL_SCOPE)?;
            let token = issue(tx, &KeyRecord { expires_at: Some(expires_at), ..record })?;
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
                |record| show(tx, &gateway.ids, &caller, record),
            )
        })
        .await
    }

    /// Whoever had the key could make others, so those end with it unless they are spared.
    pub async fn revoke_key(&self, caller: Caller, id: String, how: Revocation) -> Result<()> {
        let id = id
            .strip_prefix("key_")
            .and_then(|id| self.ids.read(id))
            .ok_or_else(|| Error::not_found("key"))?;
        self.change(move |_, tx, news| {
            let key = find(tx, &caller, id)?;
            if how.keep_made == Some(true) {
                tx.spare_keys_made_by(&key)?;
            }
            news.push(News::KeysChanged);
            Ok(tx.delete_key(id)?)
        })
        .await
    }
}

/// The new key's tenant, or `None` if it belongs to none.
fn owner(caller: &Caller, input: &KeyInput) -> Result<Option<String>> {
    let is_for_metrics = input.scope == Scope::Metrics;
    if !is_for_metrics && input.all_tenants != Some(true) {
        return Ok(Some(caller.tenant(input.tenant_id.as_deref())?.to_string()));
    }
    let what = if is_for_metrics { "metrics" } else { "all tenants" };
    if !caller.is_admin() {
        return Err(Error::forbidden(format!("Only the admin can make a key for {what}.")));
    }
    match input.tenant_id {
        Some(_) => {
            Err(Error::invalid("tenant_id", format_args!("cannot go with a key for {what}")))
        }
        None => Ok(None),
    }
}

fn find(tx: &Tx, caller: &Caller, id: Id) -> Result<KeyRecord> {
    match tx.key(id)? {
        Some(shared @ KeyRecord { tenant_id: None, .. }) if caller.is_admin() => Ok(shared),
        Some(KeyRecord { tenant_id: None, .. }) => Err(Error::not_found("key")),
        key => caller.pick("key", key, |key| (key.tenant_id.as_deref().unwrap_or_default(), false)),
    }
}

fn new_record(
    tx: &Tx,
    maker: &Caller,
    tenant_id: Option<String>,
    scope: &str,
) -> Result<KeyRecord> {
    maker.principal.confirm(tx)?;
    if let Some(tenant_id) = &tenant_id {
        crate::tenants::existing(tx, tenant_id)?;
    }
    Ok(KeyRecord {
        id: tx.new_key_id()?,
        tenant_id,
        scope: scope.into(),
        name: None,
        parent: maker.principal.key.map(|id| id.row),
        maker: maker.principal.key,
        expires_at: None,
        created_at: now(),
    })
}

fn issue(tx: &Tx, record: &KeyRecord) -> Result<String> {
    let key = generate_key();
    tx.insert_key(record, &sha256(&key))?;
    Ok(key)
}

fn show(tx: &Tx, ids: &IdKey, caller: &Caller, record: KeyRecord) -> Result<Key> {
    let public = |id| format!("key_{}", ids.show(id));
    let maker =
        |id| KeyMaker { id: public(id), name: find(tx, caller, id).ok().and_then(|key| key.name) };
    Ok(Key {
        id: public(record.id),
        all_tenants: record.tenant_id.is_none(),
        tenant_id: record.tenant_id,
        scope: record.scope.try_into().map_err(Error::internal)?,
        name: record.name,
        made_by: record.maker.map(maker),
        created_at: Time(record.created_at),
        key: None,
    })
}
