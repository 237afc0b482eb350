//! The service that makes tenants, sources, endpoints and event types match a description.
//!
//! A request is one transaction, and a dry run is the same transaction rolled back. What it
//! reports is what it wrote to the audit log, so the two cannot disagree.

use std::collections::{BTreeMap, HashSet};

use hookgate_store::{EndpointFilter, SourceFilter, SourceRecord, TenantRecord, Tx};

use crate::{
    AuditEntry, Caller, EndpointInput, Endpoints, Error, EventTypeInput, EventTypes, Result, Right,
    SourceInput, Sources, TenantInput, Tenants, audit, input::required, list::for_each, news::News,
    tenants,
};

/// All other changes wait while a request is written. One tenant may have as many as it can hold.
const OBJECTS_IN_A_REQUEST: usize = 1000;

pub struct Wanted {
    /// `None` leaves the catalogue alone.
    pub event_types: Option<Vec<EventTypeInput>>,
    pub tenants: Vec<WantedTenant>,
    /// Deactivates what the named tenants have besides, and archives other event types.
    pub prune: bool,
    pub dry_run: bool,
}

pub struct WantedTenant {
    pub tenant: TenantInput,
    pub sources: Vec<SourceInput>,
    pub endpoints: Vec<WantedEndpoint>,
}

pub struct WantedEndpoint {
    pub endpoint: EndpointInput,
    /// The slug of the source that it forwards.
    pub source: Option<String>,
}

#[derive(Clone)]
pub struct Applying {
    pub(crate) tenants: Tenants,
    pub(crate) sources: Sources,
    pub(crate) endpoints: Endpoints,
    pub(crate) event_types: EventTypes,
}

/// The work on one tenant.
struct Work<'a> {
    services: &'a Applying,
    tx: &'a Tx<'a>,
    caller: Caller,
    tenant: TenantRecord,
    news: &'a mut Vec<News>,
}

impl Applying {
    pub async fn apply(&self, caller: Caller, mut wanted: Wanted) -> Result<Vec<AuditEntry>> {
        let event_types = self.check_apart(&caller, &mut wanted).await?;
        let (this, Wanted { tenants, prune, dry_run, .. }) = (self.clone(), wanted);
        let apply = move |tx: &Tx, news: &mut Vec<News>| {
            let last_entry = tx.last_audit_row()?;
            if let Some(event_types) = event_types {
                this.event_types.save_all(tx, &caller, event_types, prune, news)?;
            }
            for (index, tenant) in tenants.into_iter().enumerate() {
                this.apply_tenant(tx, &caller, tenant, prune, news)
                    .map_err(at("tenants", index))?;
            }
            let entries = audit::entries_after(tx, &this.tenants.vault.ids, last_entry)?;
            entries.into_iter().map(|entry| with_slug(tx, entry)).collect()
        };
        match dry_run {
            true => self.tenants.database.rehearse(apply).await,
            false => self
                .tenants
                .database
                .change(None, apply)
                .await
                .inspect(|_| self.tenants.tasks.wake()),
        }
    }

    /// The checks that take too long for a transaction. It takes the event types out of `wanted`.
    async fn check_apart(
        &self,
        caller: &Caller,
        wanted: &mut Wanted,
    ) -> Result<Option<BTreeMap<String, EventTypeInput>>> {
        let objects = wanted.tenants.iter().map(|it| 1 + it.sources.len() + it.endpoints.len());
        if wanted.tenants.len() > 1 && objects.sum::<usize>() > OBJECTS_IN_A_REQUEST {
            let problem = format_args!(
                "describe more than the limit of {OBJECTS_IN_A_REQUEST} objects: send fewer tenants at once"
            );
            return Err(Error::invalid("tenants", problem).with_code("limit_exceeded"));
        }
        check_distinct("tenants", "id", wanted.tenants.iter().map(|it| it.tenant.id.as_deref()))?;
        for (index, tenant) in wanted.tenants.iter().enumerate() {
            self.check_tenant(caller, tenant).await.map_err(at("tenants", index))?;
        }
        let Some(inputs) = wanted.event_types.take() else { return Ok(None) };
        caller.principal.require(Right::Catalogue)?;
        check_distinct("event_types", "name", inputs.iter().map(|it| it.name.as_deref()))?;
        self.event_types.check_all(inputs, |index, _| format!("event_types[{index}]")).map(Some)
    }

    async fn check_tenant(&self, caller: &Caller, wanted: &WantedTenant) -> Result<()> {
        let WantedTenant { tenant, sources, endpoints } = wanted;
        check_distinct("sources", "slug", sources.iter().map(|it| it.slug.as_ref()?.as_deref()))?;
        check_distinct("endpoints", "id", endpoints.iter().map(|it| it.endpoint.id.as_deref()))?;
        let caller = caller.acting_for(&self.tenant_id(tenant)?)?;
        for (index, wanted) in endpoints.iter().enumerate() {
            self.endpoints
                .check_apart(&caller, &wanted.endpoint)
                .await
                .map_err(at("endpoints", index))?;
        }
        Ok(())
    }

    fn tenant_id(&self, tenant: &TenantInput) -> Result<String> {
        self.tenants.config.limits.tenant_id("id", required("id", tenant.id.as_deref())?)
    }

    fn apply_tenant(
        &self,
        tx: &Tx,
        caller: &Caller,
        wanted: WantedTenant,
        prune: bool,
        news: &mut Vec<News>,
    ) -> Result<()> {
        let id = self.tenant_id(&wanted.tenant)?;
        let caller = caller.acting_for(&id)?;
        let TenantInput { uid, name, egress_allow, metadata, rate_limit, .. } = &wanted.tenant;
        let is_described = uid.is_some()
            || name.is_some()
            || egress_allow.is_some()
            || metadata.is_some()
            || rate_limit.is_some();
        // A key that cannot see tenants' own settings has no way to repeat them.
        if is_described || caller.principal.create_tenants || tx.tenant(&id)?.is_none() {
            self.tenants.put_in(tx, &caller, &id, wanted.tenant, news)?;
        }

        let mut work =
            Work { services: self, tx, caller, tenant: tenants::existing(tx, &id)?, news };
        let mut sources = HashSet::new();
        for (index, source) in wanted.sources.into_iter().enumerate() {
            sources.insert(work.put_source(source).map_err(at("sources", index))?);
        }
        // Before the others are made, so that they fit under the limit of active endpoints.
        if prune {
            let ids = wanted.endpoints.iter().filter_map(|it| it.endpoint.id.as_deref());
            work.prune(&sources, &ids.map(str::trim).collect())?;
        }
        for (index, endpoint) in wanted.endpoints.into_iter().enumerate() {
            work.put_endpoint(endpoint).map_err(at("endpoints", index))?;
        }
        Ok(())
    }
}

impl Work<'_> {
    /// Returns the source's id.
    fn put_source(&mut self, mut input: SourceInput) -> Result<i64> {
        let (sources, slug) =
            (&self.services.sources, required("slug", input.slug.clone().flatten())?);
        self.caller.tenant(input.tenant_id.as_deref())?;
        let Some(record) = self.find_source(slug.trim())? else {
            input.name.get_or_insert(Some(slug));
            let draft = sources.draft(&self.tenant.tenant_id, input)?;
            return Ok(sources.insert(self.tx, &self.caller, draft, self.news)?.id);
        };
        if record.slug.is_none() {
            // Another gateway's export may have given this number to a different source.
            if input.name.as_ref().and_then(Option::as_deref).map(str::trim) != Some(&record.name) {
                let problem = "would match a source with another name, which has no slug: give one of the two a slug of its own";
                return Err(Error::invalid("slug", problem));
            }
            input.slug = None;
        }
        input.name.get_or_insert(Some(slug));
        Ok(sources.replace(self.tx, &self.caller, record, input, self.news)?.id)
    }

    fn put_endpoint(
        &mut self,
        WantedEndpoint { mut endpoint, source }: WantedEndpoint,
    ) -> Result<()> {
        let endpoints = &self.services.endpoints;
        let id = endpoints.config.limits.id(required("id", endpoint.id.as_deref())?)?;
        if let Some(slug) = source {
            let unknown =
                || Error::invalid("source", "is not the slug of any source of this tenant");
            endpoint.source_id = Some(Some(self.find_source(slug.trim())?.ok_or_else(unknown)?.id));
        }
        let checked = endpoints.check_put(self.tx, &self.caller, &self.tenant, id, endpoint);
        let (edit, _) = checked.map_err(|error| match error.field.as_deref() {
            Some("source_id") => error.renamed("source"),
            _ => error,
        })?;
        endpoints.save(self.tx, &self.caller, edit, self.news).map(drop)
    }

    /// A source without a slug goes by `source-` and its id, so that an export can name it.
    fn find_source(&self, slug: &str) -> Result<Option<SourceRecord>> {
        let tenant_id = &self.tenant.tenant_id;
        let id = slug.strip_prefix("source-").and_then(|id| id.parse().ok());
        let by_id = id.map(|id| self.tx.source(id)).transpose()?.flatten();
        let by_id = by_id.filter(|it| it.slug.is_none() && it.tenant_id == *tenant_id);
        Ok(self.tx.source_with_slug(tenant_id, slug)?.or(by_id))
    }

    fn prune(&mut self, kept_sources: &HashSet<i64>, kept_endpoints: &HashSet<&str>) -> Result<()> {
        let Self { services: Applying { sources, endpoints, .. }, tx, caller, tenant, news } = self;
        let (tenant_id, active, off) =
            (Some(tenant.tenant_id.clone()), Some(true), Some(Some(false)));
        let filter = EndpointFilter { tenant_id: tenant_id.clone(), active, ..Default::default() };
        for_each(
            |page| Ok(tx.list_endpoints(&filter, page)?),
            |record| {
                if !kept_endpoints.contains(&*record.endpoint_id) {
                    let input = EndpointInput { active: off, ..Default::default() };
                    endpoints.save(
                        tx,
                        caller,
                        endpoints.check_change(tx, tenant, record, input)?,
                        news,
                    )?;
                }
                Ok(())
            },
        )?;
        let filter = SourceFilter { tenant_id, active, ..Default::default() };
        for_each(
            |page| Ok(tx.list_sources(&filter, page)?),
            |record| {
                if !kept_sources.contains(&record.id) {
                    sources.edit(
                        tx,
                        caller,
                        record,
                        SourceInput { active: off, ..Default::default() },
                        news,
                    )?;
                }
                Ok(())
            },
        )
    }
}

/// A source's id differs between installations, and a dry run's is never used.
fn with_slug(tx: &Tx, mut entry: AuditEntry) -> Result<AuditEntry> {
    let id = &mut entry.details.target_id;
    if let (true, Ok(number)) = (entry.action.starts_with("source."), id.parse()) {
        *id = tx.source(number)?.and_then(|it| it.slug).unwrap_or(format!("source-{number}"));
    }
    Ok(entry)
}

fn at(list: &str, index: usize) -> impl Fn(Error) -> Error {
    move |error| error.within(&format!("{list}[{index}]"))
}

fn check_distinct<'a>(
    list: &str,
    field: &str,
    names: impl Iterator<Item = Option<&'a str>>,
) -> Result<()> {
    let mut seen = HashSet::new();
    for (index, name) in names.enumerate() {
        if !seen.insert(required(field, name).map_err(at(list, index))?.trim()) {
            return Err(at(list, index)(Error::invalid(field, "is given twice")));
        }
    }
    Ok(())
}
