//! The service for tenants, which own everything else.

use std::sync::Arc;

use hookgate_store::{
    ALL_TENANTS, DEFAULT_TENANT, NewTask, TENANT_PREFIX, TaskKind, TenantFilter, TenantRecord, Tx,
    now,
};
use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use crate::{
    access::{Caller, Right},
    audit::{self, Deed, Fields},
    config::{Config, Limits},
    database::Database,
    error::{Error, Result},
    input::{Metadata, check_rate, required, search_term, uid},
    list::{List, PageQuery},
    news::News,
    repeats::{Outcome, once},
    tasks::{Task, Tasks},
    time::Time,
    vault::Vault,
};

/// In a change, an absent field stays as it is, and `Some(None)` resets it.
#[derive(Default)]
pub struct TenantInput {
    pub id: Option<String>,
    pub uid: Option<Option<String>>,
    pub name: Option<Option<String>>,
    pub egress_allow: Option<Option<Vec<String>>>,
    pub metadata: Option<Option<Metadata>>,
    pub rate_limit: Option<Option<serde_json::Number>>,
}

#[derive(Default)]
pub struct TenantQuery {
    pub q: Option<String>,
    pub with_endpoints: bool,
    pub with_active_endpoints: bool,
    /// Leaves out the tenant `default`, which is the operator's own.
    pub only_customers: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Tenant {
    pub id: String,
    pub lasting_id: String,
    pub uid: Option<String>,
    pub name: Option<String>,
    pub egress_allow: Vec<String>,
    pub settings: TenantSettings,
    pub created_at: Time,
    pub updated_at: Time,
    /// Of the page that follows it.
    pub cursor: String,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TenantSettings {
    pub metadata: Metadata,
    /// For each of its endpoints that has none of its own.
    pub rate_limit: Option<serde_json::Number>,
}

impl TenantSettings {
    pub(crate) fn of(record: &TenantRecord) -> Result<Self> {
        Ok(serde_json::from_str(&record.settings)?)
    }
}

impl Outcome for Tenant {
    fn subject(&self) -> (Option<&str>, String) {
        (Some(&self.id), String::new())
    }
}

#[derive(Clone)]
pub struct Tenants {
    pub(crate) database: Database,
    pub(crate) config: Arc<Config>,
    pub(crate) vault: Arc<Vault>,
    pub(crate) tasks: Tasks,
}

impl Tenants {
    pub async fn create(&self, caller: Caller, input: TenantInput) -> Result<Tenant> {
        let id = self.config.limits.tenant_id("id", required("id", input.id.as_deref())?)?;
        // A repeat may come with another generated id, and must still wait for the first.
        let turn = caller.repeatable.is_none().then(|| id.clone());
        let this = self.clone();
        let create = move |tx: &Tx, _: &mut _| {
            once(tx, &this.vault.data_key, &caller, || this.insert(tx, &caller, &id, input))
        };
        self.database.change(turn.as_deref(), create).await
    }

    /// Creates or replaces, and says whether it created. What `input` leaves out is reset, except
    /// for the uid, and for what the caller may not set.
    pub async fn put(
        &self,
        caller: Caller,
        id: String,
        input: TenantInput,
    ) -> Result<(Tenant, bool)> {
        let id = self.config.limits.tenant_id("id", &id)?;
        let (this, turn) = (self.clone(), id.clone());
        self.database
            .change(Some(&turn), move |tx, news| this.put_in(tx, &caller, &id, input, news))
            .await
    }

    pub(crate) fn put_in(
        &self,
        tx: &Tx,
        caller: &Caller,
        id: &str,
        mut input: TenantInput,
        news: &mut Vec<News>,
    ) -> Result<(Tenant, bool)> {
        input.name.get_or_insert_default();
        input.metadata.get_or_insert_default();
        input.rate_limit.get_or_insert_default();
        if caller.is_admin() {
            input.egress_allow.get_or_insert_default();
        }
        match tx.tenant(id)? {
            Some(tenant) => Ok((self.edit(tx, caller, tenant, input, news)?, false)),
            None => Ok((self.insert(tx, caller, id, input)?, true)),
        }
    }

    pub async fn list(&self, query: TenantQuery, page: PageQuery) -> Result<List<Tenant>> {
        let filter = TenantFilter {
            search: search_term(query.q),
            with_endpoints: query.with_endpoints,
            with_active_endpoints: query.with_active_endpoints,
            without_default: query.only_customers,
        };
        self.database
            .browse(None, move |tx| List::of(tx.list_tenants(&filter, page.page()?)?, show))
            .await
    }

    pub async fn get(&self, id: String) -> Result<Tenant> {
        self.database.browse(None, move |tx| show(existing(tx, &id)?)).await
    }

    pub async fn update(&self, caller: Caller, id: String, input: TenantInput) -> Result<Tenant> {
        let (this, turn) = (self.clone(), id.clone());
        let update = move |tx: &Tx, news: &mut Vec<News>| {
            this.edit(tx, &caller, existing(tx, &id)?, input, news)
        };
        self.database.change(Some(&turn), update).await
    }

    /// The tenant is gone for callers at once, and the task erases its data.
    pub async fn erase(&self, caller: Caller, id: String) -> Result<Task> {
        if id == DEFAULT_TENANT {
            return Err(Error::conflict(
                "built_in",
                "The tenant default is built in, and cannot be erased.",
            ));
        }
        let begin = move |tx: &Tx, news: &mut Vec<News>| {
            let row = tx.begin_erasing_tenant(&id)?.ok_or_else(|| Error::not_found("tenant"))?;
            audit::record(tx, &caller, Deed::new("tenant.erased", None, &id))?;
            news.extend([News::KeysChanged, News::TenantChanged(id.into())]);
            let kind = TaskKind::EraseTenant;
            let new = NewTask { tenant_id: ALL_TENANTS, kind, subject: Some(row), arguments: None };
            Ok(tx.start_task(new, now())?)
        };
        Ok(self.tasks.started(self.database.change_to_free_room(None, begin).await?))
    }

    fn insert(&self, tx: &Tx, caller: &Caller, id: &str, input: TenantInput) -> Result<Tenant> {
        caller.principal.require(Right::Tenants)?;
        let mut tenant = TenantRecord::new(id, now());
        apply(&self.config.limits, caller, &mut tenant, input)?;
        let Some(created) = tx.create_tenant(&tenant)? else {
            let aliases = tenant.aliases.uid.iter().chain([&tenant.aliases.lasting_id]);
            if tx.tenant(id)?.is_some() {
                return Err(Error::conflict("duplicate_id", "id: a tenant already has this id"));
            }
            for alias in aliases {
                check_alias_is_free(tx, &tenant, alias)?;
            }
            return Err(Error::conflict(
                "duplicate_id",
                "id: the tenant with this id is still being erased",
            ));
        };
        audit::record(tx, caller, Deed::saved("tenant", id, id, None, fields(&created)?))?;
        show(created)
    }

    fn edit(
        &self,
        tx: &Tx,
        caller: &Caller,
        before: TenantRecord,
        input: TenantInput,
        news: &mut Vec<News>,
    ) -> Result<Tenant> {
        let mut tenant = before.clone();
        apply(&self.config.limits, caller, &mut tenant, input)?;
        if tenant != before {
            caller.principal.require(Right::Tenants)?;
            tenant.aliases.uid.iter().try_for_each(|uid| check_alias_is_free(tx, &tenant, uid))?;
            tenant.updated_at = now();
            tx.update_tenant(&tenant)?;
            let id = &*tenant.tenant_id;
            audit::record(
                tx,
                caller,
                Deed::saved("tenant", id, id, Some(fields(&before)?), fields(&tenant)?),
            )?;
            news.push(News::TenantChanged(before.tenant_id.into()));
        }
        show(tenant)
    }
}

fn apply(
    limits: &Limits,
    caller: &Caller,
    tenant: &mut TenantRecord,
    input: TenantInput,
) -> Result<()> {
    if input.id.is_some_and(|given| given.trim() != tenant.tenant_id) {
        return Err(Error::invalid("id", "cannot be changed"));
    }
    if let Some(allowed) = input.egress_allow {
        if !caller.is_admin() {
            return Err(Error::forbidden("Setting egress_allow needs the admin key."));
        }
        limits.endpoint_field("egress_allow", &allowed)?;
        tenant.egress_allow = ranges(allowed)?;
    }
    // An id that serves as the uid may have characters that a new uid may not.
    if let Some(given) = input.uid.filter(|given| *given != tenant.aliases.uid) {
        tenant.aliases.uid = given.map(|text| uid("uid", &text, TENANT_PREFIX)).transpose()?;
    }
    if let Some(name) = input.name {
        tenant.name = limits.optional_name("name", name.as_deref())?;
    }
    let mut settings = TenantSettings::of(tenant)?;
    if let Some(metadata) = input.metadata {
        limits.endpoint_field("metadata", &metadata)?;
        settings.metadata = metadata.unwrap_or_default();
    }
    if let Some(rate) = input.rate_limit {
        check_rate("rate_limit", rate.as_ref())?;
        settings.rate_limit = rate;
    }
    if settings != TenantSettings::of(tenant)? {
        tenant.settings = serde_json::to_string(&settings)?;
    }
    Ok(())
}

fn check_alias_is_free(tx: &Tx, tenant: &TenantRecord, alias: &str) -> Result<()> {
    match tx.tenant_by_alias(alias)? {
        Some(other) if other.row != tenant.row => Err(Error::conflict(
            "duplicate_id",
            format!("uid: another tenant already goes by {alias}"),
        )),
        _ => Ok(()),
    }
}

pub(crate) fn existing(tx: &Tx, tenant_id: &str) -> Result<TenantRecord> {
    tx.tenant(tenant_id)?.ok_or_else(|| Error::not_found("tenant"))
}

/// A bare address is the range of itself.
pub fn address_range(text: &str) -> Result<IpNet, &'static str> {
    let range = text
        .trim()
        .parse::<IpNet>()
        .or_else(|_| text.trim().parse::<std::net::IpAddr>().map(IpNet::from));
    range.map(|range| range.trunc()).map_err(|_| "must be a range such as 10.0.0.0/8")
}

fn ranges(given: Option<Vec<String>>) -> Result<String> {
    let parse = |(index, text): (usize, &String)| match address_range(text) {
        Ok(range) => Ok(range.to_string()),
        Err(problem) => Err(Error::invalid(format!("egress_allow[{index}]"), problem)),
    };
    Ok(given.iter().flatten().enumerate().map(parse).collect::<Result<Vec<_>>>()?.join(" "))
}

fn fields(tenant: &TenantRecord) -> Result<Fields> {
    Ok(Fields::of(TenantSettings::of(tenant)?)
        .with("name", &tenant.name)
        .with("uid", &tenant.aliases.uid)
        .with("egress_allow", Vec::from_iter(tenant.egress_allow.split_whitespace())))
}

fn show(record: TenantRecord) -> Result<Tenant> {
    Ok(Tenant {
        settings: TenantSettings::of(&record)?,
        egress_allow: record.egress_allow.split_whitespace().map(Into::into).collect(),
        id: record.tenant_id,
        lasting_id: record.aliases.lasting_id,
        uid: record.aliases.uid,
        name: record.name,
        created_at: Time(record.created_at),
        updated_at: Time(record.updated_at),
        cursor: record.row.to_string(),
    })
}
