//! The service for tenants, which own everything else.

use std::sync::Arc;

use hookgate_store::{ALL_TENANTS, DEFAULT_TENANT, NewTask, TaskKind, TenantRecord, Tx, now};
use ipnet::IpNet;

use crate::{
    config::Config,
    database::Database,
    error::{Error, Result},
    input::required,
    list::{List, PageQuery},
    news::News,
    tasks::{Task, Tasks},
    time::Time,
};

/// In a change, an absent field stays as it is, and `Some(None)` resets it.
pub struct TenantInput {
    pub id: Option<String>,
    pub name: Option<Option<String>>,
    pub egress_allow: Option<Option<Vec<String>>>,
}

pub struct Tenant {
    pub id: String,
    pub name: Option<String>,
    pub egress_allow: Vec<String>,
    pub created_at: Time,
}

#[derive(Clone)]
pub struct Tenants {
    pub(crate) database: Database,
    pub(crate) config: Arc<Config>,
    pub(crate) tasks: Tasks,
}

impl Tenants {
    pub async fn create(&self, input: TenantInput) -> Result<Tenant> {
        let limits = &self.config.limits;
        let id = limits.tenant_id("id", required("id", input.id.as_deref())?)?;
        let name = limits.optional_name("name", input.name.flatten().as_deref())?;
        limits.endpoint_field("egress_allow", &input.egress_allow)?;
        let (ranges, turn) = (ranges(input.egress_allow.flatten())?, id.clone());
        let create = move |tx: &Tx, _: &mut _| {
            let created = tx.create_tenant(&id, name.as_deref(), &ranges, now())?;
            let Some(created) = created else {
                let cause = match tx.tenant(&id)? {
                    Some(_) => "id: a tenant already has this id",
                    None => "id: the tenant with this id is still being erased",
                };
                return Err(Error::conflict("duplicate_id", cause));
            };
            show(created)
        };
        self.database.change(Some(&turn), create).await
    }

    pub async fn list(&self, page: PageQuery) -> Result<List<Tenant>> {
        self.database.browse(None, move |tx| List::of(tx.list_tenants(page.page()?)?, show)).await
    }

    pub async fn get(&self, id: String) -> Result<Tenant> {
        self.database.browse(None, move |tx| show(existing(tx, &id)?)).await
    }

    pub async fn update(&self, id: String, input: TenantInput) -> Result<Tenant> {
        let (limits, turn) = (self.config.limits, id.clone());
        limits.endpoint_field("egress_allow", &input.egress_allow)?;
        let update = move |tx: &Tx, news: &mut Vec<News>| {
            let mut tenant = existing(tx, &id)?;
            if input.id.is_some_and(|given| given.trim() != id) {
                return Err(Error::invalid("id", "cannot be changed"));
            }
            if let Some(name) = input.name {
                tenant.name = limits.optional_name("name", name.as_deref())?;
            }
            if let Some(allowed) = input.egress_allow {
                tenant.egress_allow = ranges(allowed)?;
            }
            tx.update_tenant(&tenant)?;
            news.push(News::TenantChanged(id.into()));
            show(tenant)
        };
        self.database.change(Some(&turn), update).await
    }

    /// The tenant is gone for callers at once, and the task erases its data.
    pub async fn erase(&self, id: String) -> Result<Task> {
        if id == DEFAULT_TENANT {
            return Err(Error::conflict(
                "built_in",
                "The tenant default is built in, and cannot be erased.",
            ));
        }
        let begin = move |tx: &Tx, news: &mut Vec<News>| {
            let row = tx.begin_erasing_tenant(&id)?.ok_or_else(|| Error::not_found("tenant"))?;
            news.extend([News::KeysChanged, News::TenantChanged(id.into())]);
            let kind = TaskKind::EraseTenant;
            let new = NewTask { tenant_id: ALL_TENANTS, kind, subject: Some(row), arguments: None };
            Ok(tx.start_task(new, now())?)
        };
        Ok(self.tasks.started(self.database.change_to_free_room(None, begin).await?))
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

fn show(record: TenantRecord) -> Result<Tenant> {
    let egress_allow = record.egress_allow.split_whitespace().map(Into::into).collect();
    Ok(Tenant {
        id: record.tenant_id,
        name: record.name,
        egress_allow,
        created_at: Time(record.created_at),
    })
}
