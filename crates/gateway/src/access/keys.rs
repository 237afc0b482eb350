//! Makes, lists and revokes keys.
//!
//! Each key remembers the key that made it, so that revoking a leaked key also ends whatever was
//! made with it. Keys are not one tenant's business, so their changes take no tenant's turn.

use std::sync::Arc;

use hookgate_store::{EndpointRecord, Id, IdKey, KeyRecord, Millis, Tx, now};

use super::{
    caller::{Caller, Scope},
    key_uses::KeyUses,
    principals::{POLL_SCOPE, key_id},
};
use crate::{
    audit::{self, Deed, Fields},
    config::Config,
    database::Database,
    error::{Error, Result},
    list::{List, PageQuery},
    news::News,
    time::Time,
    vault::{random_hex, sha256},
};

pub struct KeyInput {
    pub scope: Scope,
    pub all_tenants: bool,
    pub create_tenants: bool,
    pub name: Option<String>,
    pub tenant_id: Option<String>,
    pub expires_at: Option<Time>,
}

pub struct Key {
    pub id: String,
    /// `None` for a key that acts for all tenants.
    pub tenant_id: Option<String>,
    pub scope: Scope,
    pub name: Option<String>,
    pub create_tenants: bool,
    /// `None` for the admin key.
    pub made_by: Option<KeyMaker>,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    pub last_used_at: Option<Time>,
    /// The key itself, which is known only when it is made.
    pub key: Option<String>,
}

pub struct KeyMaker {
    pub id: String,
    pub name: Option<String>,
}

/// 256 random bits, so a plain hash is enough to store it by.
pub fn generate_key() -> String {
    format!("hg_{}", random_hex::<32>())
}

#[derive(Clone)]
pub struct Keys {
    pub(crate) database: Database,
    pub(crate) config: Arc<Config>,
    pub(crate) ids: IdKey,
    pub(crate) uses: Arc<KeyUses>,
}

impl Keys {
    pub async fn create(&self, caller: Caller, input: KeyInput) -> Result<Key> {
        let tenant_id = owner(&caller, &input)?;
        let name = self.config.limits.optional_name("name", input.name.as_deref())?;
        if input.create_tenants && !(input.all_tenants && input.scope == Scope::Manage) {
            return Err(Error::invalid(
                "create_tenants",
                "needs all_tenants, and the scope manage",
            ));
        }
        let expires_at = input.expires_at.map(|time| time.0);
        if expires_at.is_some_and(|at| at <= now()) {
            return Err(Error::invalid("expires_at", "must be in the future"));
        }
        let ids = self.ids.clone();
        self.database
            .change(tenant_id.clone().as_deref(), move |tx, news| {
                if tenant_id.is_none() {
                    news.push(News::KeysChanged);
                }
                let record = new_record(tx, &caller, tenant_id, input.scope.as_str(), expires_at)?;
                let record = KeyRecord { name, create_tenants: input.create_tenants, ..record };
                let key = issue(tx, &record)?;
                audit::record(tx, &caller, deed("key.created", &ids, &record))?;
                Ok(Key { key: Some(key), ..show(tx, &ids, &caller, record)? })
            })
            .await
    }

    pub async fn list(&self, caller: Caller, page: PageQuery) -> Result<List<Key>> {
        // If the store cannot write, what it already has is still worth showing.
        let _ = self.uses.write(&self.database.store).await;
        let ids = self.ids.clone();
        self.database
            .browse(caller.turn().as_deref(), move |tx| {
                List::of(
                    tx.list_keys(caller.reach()?.as_deref(), caller.is_admin(), page.page()?)?,
                    |record| show(tx, &ids, &caller, record),
                )
            })
            .await
    }

    /// Whoever had the key could make others, so those end with it unless they are spared.
    pub async fn revoke(&self, caller: Caller, id: String, keep_made: bool) -> Result<()> {
        let id = id
            .strip_prefix("key_")
            .and_then(|id| self.ids.read(id))
            .ok_or_else(|| Error::not_found("key"))?;
        let ids = self.ids.clone();
        self.database
            // The keys that end with it may be any tenant's, so none may be made meanwhile.
            .change(None, move |tx, news| {
                let key = find(tx, &caller, id)?;
                if keep_made {
                    // Otherwise a thief could cut their own keys loose from the leaked one.
                    if let Some(own) = caller.principal.key
                        && tx.key_ends_with(own.row, key.id.row)?
                    {
                        return Err(Error::forbidden(
                            "A key cannot use keep_made on itself, or on a key that it ends with. Use another key, such as the admin key.",
                        ));
                    }
                    tx.spare_keys_made_by(&key)?;
                }
                news.push(News::KeysChanged);
                tx.delete_key(id)?.iter().try_for_each(|ended| {
                    let deed = Deed::new("key.revoked", ended.tenant_id.as_deref(), key_id(&ids, ended.id));
                    let cause = Some(key_id(&ids, id)).filter(|_| ended.id != id);
                    let fields = Fields::default().with("keep_made", keep_made).with("with_key", cause);
                    audit::record(tx, &caller, deed.with(fields))
                })
            })
            .await
    }
}

/// The new key's tenant, or `None` if it belongs to none.
fn owner(caller: &Caller, input: &KeyInput) -> Result<Option<String>> {
    let is_for_metrics = input.scope == Scope::Metrics;
    if !is_for_metrics && !input.all_tenants {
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

pub(super) fn deed<'a>(action: &str, ids: &IdKey, key: &'a KeyRecord) -> Deed<'a> {
    let fields = Fields::default()
        .with("scope", &key.scope)
        .with("name", &key.name)
        .with("create_tenants", key.create_tenants)
        .with("expires_at", key.expires_at.map(Time));
    Deed::new(action, key.tenant_id.as_deref(), key_id(ids, key.id)).with(fields)
}

/// It expires no later than the key that makes it, which could otherwise renew itself for ever.
pub(super) fn new_record(
    tx: &Tx,
    maker: &Caller,
    tenant_id: Option<String>,
    scope: &str,
    expires_at: Option<Millis>,
) -> Result<KeyRecord> {
    maker.principal.confirm(tx)?;
    let makers_key = maker.principal.key.map(|id| tx.key(id)).transpose()?.flatten();
    if let Some(tenant_id) = &tenant_id {
        tx.tenant(tenant_id)?.ok_or_else(|| Error::not_found("tenant"))?;
    }
    Ok(KeyRecord {
        id: tx.new_key_id()?,
        tenant_id,
        scope: scope.into(),
        name: None,
        parent: maker.principal.key.map(|id| id.row),
        maker: maker.principal.key,
        expires_at: expires_at.into_iter().chain(makers_key.and_then(|key| key.expires_at)).min(),
        created_at: now(),
        ..KeyRecord::default()
    })
}

/// It belongs to the endpoint, and so does not end with the key that made that.
pub(crate) fn issue_token(tx: &Tx, endpoint: &EndpointRecord) -> Result<String> {
    let record = KeyRecord {
        id: tx.new_key_id()?,
        tenant_id: Some(endpoint.tenant_id.clone()),
        scope: POLL_SCOPE.into(),
        endpoint: Some(endpoint.row),
        created_at: now(),
        ..KeyRecord::default()
    };
    issue(tx, &record)
}

pub(super) fn issue(tx: &Tx, record: &KeyRecord) -> Result<String> {
    let key = generate_key();
    tx.insert_key(record, &sha256(&key))?;
    Ok(key)
}

fn show(tx: &Tx, ids: &IdKey, caller: &Caller, record: KeyRecord) -> Result<Key> {
    let public = |id| key_id(ids, id);
    let maker =
        |id| KeyMaker { id: public(id), name: find(tx, caller, id).ok().and_then(|key| key.name) };
    Ok(Key {
        id: public(record.id),
        tenant_id: record.tenant_id,
        scope: record.scope.parse().map_err(Error::internal)?,
        name: record.name,
        create_tenants: record.create_tenants,
        made_by: record.maker.map(maker),
        created_at: Time(record.created_at),
        expires_at: record.expires_at.map(Time),
        last_used_at: record.last_used_at.map(Time),
        key: None,
    })
}
