//! Tenants: the owners of everything else.

use hookgate_store::{DEFAULT_TENANT, History, Page, TenantRecord, Tx, now};
use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Error, Gateway, List, PageQuery, Result, Time,
    input::{given, required},
    news::News,
    upkeep::CHUNK,
};

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TenantInput {
    /// Required at creation, and fixed from then on.
    #[schema(example = "acme")]
    id: Option<String>,
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    name: Option<Option<String>>,
    /// Private ranges, in CIDR form, that this tenant's endpoints may reach.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<Vec<String>>)]
    egress_allow: Option<Option<Vec<String>>>,
}

#[derive(Serialize, ToSchema)]
pub struct Tenant {
    id: String,
    name: Option<String>,
    egress_allow: Vec<String>,
    created_at: Time,
}

impl Gateway {
    pub async fn create_tenant(&self, input: TenantInput) -> Result<Tenant> {
        let id = self.config.limits.id(required("id", input.id.as_deref())?)?;
        if !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:@".contains(&byte)) {
            return Err(Error::invalid(
                "id",
                "travels in a header, so it must be of ASCII letters, digits and _ - . : @",
            ));
        }
        let name = self.config.limits.optional_name("name", input.name.flatten().as_deref())?;
        self.config.limits.endpoint_field("egress_allow", &input.egress_allow)?;
        let ranges = ranges(input.egress_allow.flatten())?;
        self.change(move |_, tx, _| {
            let created = tx.create_tenant(&id, name.as_deref(), &ranges, now())?;
            show(created.ok_or_else(|| {
                Error::conflict("duplicate_id", "id: a tenant already has this id")
            })?)
        })
        .await
    }

    pub async fn list_tenants(&self, page: PageQuery) -> Result<List<Tenant>> {
        self.browse(move |_, tx| List::of(tx.list_tenants(page.page()?)?, show)).await
    }

    pub async fn tenant(&self, id: String) -> Result<Tenant> {
        self.browse(move |_, tx| show(existing(tx, &id)?)).await
    }

    pub async fn update_tenant(&self, id: String, input: TenantInput) -> Result<Tenant> {
        self.config.limits.endpoint_field("egress_allow", &input.egress_allow)?;
        self.change(move |gateway, tx, news| {
            let mut tenant = existing(tx, &id)?;
            if input.id.is_some_and(|given| given.trim() != id) {
                return Err(Error::invalid("id", "cannot be changed"));
            }
            if let Some(name) = input.name {
                tenant.name = gateway.config.limits.optional_name("name", name.as_deref())?;
            }
            if let Some(allowed) = input.egress_allow {
                tenant.egress_allow = ranges(allowed)?;
            }
            tx.update_tenant(&tenant)?;
            news.push(News::TenantChanged(id.into()));
            show(tenant)
        })
        .await
    }

    /// The tenant is gone for callers at once; its data follows in chunks before this returns.
    pub async fn erase_tenant(&self, id: String) -> Result<()> {
        if id == DEFAULT_TENANT {
            return Err(Error::conflict(
                "built_in",
                "The tenant default is built in, and cannot be erased.",
            ));
        }
        self.to_the_end(|gateway| async move {
            let tenant_id = id.clone();
            let begin = gateway.change(move |_, tx, news| {
                news.extend([News::KeysChanged, News::TenantChanged(tenant_id.as_str().into())]);
                tx.begin_erasing_tenant(&tenant_id)?
                    .then_some(())
                    .ok_or_else(|| Error::not_found("tenant"))
            });
            begin.await?;
            gateway.finish_erasing(id).await
        })
        .await
    }

    /// Safe to run twice, and to run again after an interruption.
    pub(crate) async fn finish_erasing(&self, id: String) -> Result<()> {
        self.store.write(|tx| tx.wait_for_intake()).await?;
        for history in [History::Messages, History::Events] {
            let mut page = Page::of(CHUNK);
            loop {
                let id = id.clone();
                page.after =
                    self.store.write(move |tx| tx.erase_history(history, &id, page)).await?;
                if page.after.is_none() {
                    break;
                }
            }
        }
        loop {
            let id = id.clone();
            if self.store.write(move |tx| tx.finish_erasing_tenant(&id, CHUNK)).await? {
                return Ok(());
            }
        }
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
