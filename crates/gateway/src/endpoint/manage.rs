//! The service that makes, changes and lists endpoints.
//!
//! An endpoint is never deleted, only deactivated, because its deliveries refer to it.

use std::sync::Arc;

use hookgate_store::{DEFAULT_TENANT, EndpointFilter, EndpointRecord, Health, TaskRecord, Tx, now};

use super::{
    input::{Draft, EndpointInput, check_secret},
    lookup::find,
    pattern::needs_event_type,
    secrets::Rotation,
    settings::{Sealed, Settings},
    view::{Endpoint, public_key},
};
use crate::{
    access::Caller,
    config::Config,
    database::Database,
    error::{Error, Result},
    inbound::gives_event_types,
    list::{List, PageQuery},
    news::News,
    tasks::{Task, Tasks, start_order_switch},
    tenants,
    vault::{Vault, random_hex},
};

pub struct EndpointQuery {
    pub active: Option<bool>,
    pub source_id: Option<i64>,
    pub troubled: Option<bool>,
}

#[derive(Clone)]
pub struct Endpoints {
    pub(crate) database: Database,
    pub(crate) config: Arc<Config>,
    pub(crate) vault: Arc<Vault>,
    pub(crate) tasks: Tasks,
}

impl Endpoints {
    pub async fn create(&self, caller: Caller, input: EndpointInput) -> Result<Endpoint> {
        let tenant_id = caller.tenant(input.tenant_id.as_deref())?.to_string();
        let endpoint_id = match &input.id {
            Some(id) => self.config.limits.id(id)?,
            None => format!("ep_{}", random_hex::<12>()),
        };
        input.check_sizes(&self.config.limits)?;
        if caller.is_portal() && input.source_id.flatten().is_some() {
            return Err(Error::forbidden("A portal link cannot make a forwarding endpoint."));
        }
        let this = self.clone();
        self.database
            .change(Some(&tenant_id.clone()), move |tx, news| {
                this.insert(tx, &caller, tenant_id, endpoint_id, input, news)
            })
            .await
    }

    pub(crate) fn insert(
        &self,
        tx: &Tx,
        caller: &Caller,
        tenant_id: String,
        endpoint_id: String,
        mut input: EndpointInput,
        news: &mut Vec<News>,
    ) -> Result<Endpoint> {
        let source = input.source_id.flatten();
        if tx.endpoint(&tenant_id, &endpoint_id)?.is_some() {
            return Err(Error::conflict(
                "duplicate_id",
                "id: this tenant already has an endpoint with this id",
            ));
        }
        if let Some(source) = source
            && tx.source(source)?.is_none_or(|source| source.tenant_id != tenant_id)
        {
            return Err(Error::not_found("source").within("source_id"));
        }
        self.check_room(tx, &tenant_id)?;
        let record = EndpointRecord {
            row: tx.new_endpoint_row()?,
            tenant_id,
            endpoint_id,
            source,
            active: false,
            disabled_reason: None,
            settings: serde_json::to_string(&Settings::defaults(&self.config, source.is_some()))?,
            sealed: Vec::new(),
            health: Health::default(),
            created_at: now(),
        };
        input.active = Some(input.active.flatten().or(Some(true)));
        Ok(self.edit(tx, caller, record, Sealed::default(), input, news)?.0)
    }

    /// Only reads, and refuses what [`Self::insert`] would of an endpoint for messages. The tenant
    /// need not exist yet. `own_ranges` is its `egress_allow`.
    pub(crate) fn check_new(
        &self,
        tx: &Tx,
        tenant_id: &str,
        own_ranges: &str,
        input: EndpointInput,
    ) -> Result<()> {
        input.check_sizes(&self.config.limits)?;
        self.check_room(tx, tenant_id)?;
        if input.active != Some(Some(false)) {
            self.check_room_to_activate(tx, tenant_id)?;
        }
        let mut draft = Draft {
            config: &self.config,
            egress: self.config.egress(tenant_id, own_ranges),
            forwarding: false,
            is_operators: tenant_id == DEFAULT_TENANT,
            settings: Settings::defaults(&self.config, false),
            sealed: Sealed::default(),
        };
        draft.apply(input).map(drop)
    }

    /// Also returns the tasks that make what is pending follow a deactivation, or a change of `ordered`.
    pub async fn update(
        &self,
        caller: Caller,
        id: String,
        input: EndpointInput,
    ) -> Result<(Endpoint, Vec<Task>)> {
        input.check_sizes(&self.config.limits)?;
        input.check_resets()?;
        let this = self.clone();
        let (endpoint, tasks) = self
            .database
            .change(caller.turn().as_deref(), move |tx, news| {
                caller.tenant(input.tenant_id.as_deref())?;
                let record = find(tx, &caller, &id)?;
                if input.id.as_ref().is_some_and(|given| given.trim() != id) {
                    return Err(Error::invalid("id", "cannot be changed"));
                }
                if input.source_id.is_some_and(|source| source != record.source) {
                    return Err(Error::invalid(
                        "source_id",
                        "cannot be changed: make another endpoint",
                    ));
                }
                let sealed = Sealed::of(&record, &this.vault.master_key)?;
                this.edit(tx, &caller, record, sealed, input, news)
            })
            .await?;
        Ok((endpoint, tasks.into_iter().map(|task| self.tasks.started(task)).collect()))
    }

    pub async fn deactivate(&self, caller: Caller, id: String) -> Result<Vec<Task>> {
        let input = EndpointInput { active: Some(Some(false)), ..EndpointInput::default() };
        Ok(self.update(caller, id, input).await?.1)
    }

    pub async fn rotate_secret(
        &self,
        caller: Caller,
        id: String,
        rotation: Rotation,
    ) -> Result<Endpoint> {
        let this = self.clone();
        self.database
            .change(caller.turn().as_deref(), move |tx, news| {
                let mut record = find(tx, &caller, &id)?;
                let (settings, mut sealed) =
                    (Settings::of(&record)?, Sealed::of(&record, &this.vault.master_key)?);
                // Receivers of Ed25519 signatures could not verify an HMAC, so the kind stays.
                let is_ed25519 = public_key(&settings, &sealed).is_some();
                let generate = || {
                    if is_ed25519 {
                        hookgate_webhook::generate_ed25519_secret()
                    } else {
                        settings.format.generate_secret()
                    }
                };
                let secret = rotation.secret.clone().unwrap_or_else(generate);
                check_secret(settings.format, &secret)?;
                sealed.secrets.rotate(secret.clone(), &rotation, now())?;
                record.sealed = this.vault.master_key.seal(&record.tenant_id, &sealed)?;
                tx.save_endpoint(&record)?;
                news.push(News::LaneChanged(record.row));
                let mut endpoint = this.show(tx, &caller, record)?;
                endpoint.secret = rotation.secret.is_none().then_some(secret);
                Ok(endpoint)
            })
            .await
    }

    pub async fn get(&self, caller: Caller, id: String) -> Result<Endpoint> {
        let this = self.clone();
        self.database
            .browse(caller.turn().as_deref(), move |tx| {
                this.show(tx, &caller, find(tx, &caller, &id)?)
            })
            .await
    }

    pub async fn list(
        &self,
        caller: Caller,
        query: EndpointQuery,
        page: PageQuery,
    ) -> Result<List<Endpoint>> {
        let filter = EndpointFilter {
            tenant_id: caller.reach()?,
            active: query.active,
            source: query.source_id,
            without_forwarding: caller.is_portal(),
            troubled: query.troubled.unwrap_or(false),
        };
        let this = self.clone();
        self.database
            .browse(caller.turn().as_deref(), move |tx| {
                List::of(tx.list_endpoints(&filter, page.page()?)?, |e| this.show(tx, &caller, e))
            })
            .await
    }

    fn show(&self, tx: &Tx, caller: &Caller, record: EndpointRecord) -> Result<Endpoint> {
        Endpoint::show(tx, &self.config, &self.vault, caller, record)
    }

    /// Inactive endpoints are kept for ever, and a portal's user can make them.
    fn check_room(&self, tx: &Tx, tenant_id: &str) -> Result<()> {
        let limit = self.config.limits.stored_endpoints;
        if tx.count_endpoints(tenant_id)? < limit {
            return Ok(());
        }
        let problem = format_args!(
            "the tenant is at its limit of {limit} endpoints, inactive ones included: change and activate one of those"
        );
        Err(Error::invalid("id", problem).with_code("limit_exceeded"))
    }

    fn check_room_to_activate(&self, tx: &Tx, tenant_id: &str) -> Result<()> {
        let limit = self.config.limits.active_endpoints;
        if tx.count_active_endpoints(tenant_id)? < limit {
            return Ok(());
        }
        let problem = format_args!("the tenant is at its limit of {limit} active endpoints");
        Err(Error::invalid("active", problem).with_code("limit_exceeded"))
    }

    fn edit(
        &self,
        tx: &Tx,
        caller: &Caller,
        mut record: EndpointRecord,
        sealed: Sealed,
        input: EndpointInput,
        news: &mut Vec<News>,
    ) -> Result<(Endpoint, Vec<TaskRecord>)> {
        let deactivates = input.active == Some(Some(false));
        let tenant = tenants::existing(tx, &record.tenant_id)?;
        let (before, was_active) = (Settings::of(&record)?, record.active);
        let url_before = sealed.url.clone();
        record.active = input.active.flatten().unwrap_or(was_active);
        let mut draft = Draft {
            config: &self.config,
            egress: self.config.egress(&tenant.tenant_id, &tenant.egress_allow),
            forwarding: record.source.is_some(),
            is_operators: record.tenant_id == DEFAULT_TENANT,
            settings: before.clone(),
            sealed,
        };
        let sets_events = input.events.is_some();
        let generated = draft.apply(input)?;
        let Draft { settings, sealed, .. } = draft;
        if let Some(source) =
            record.source.filter(|_| sets_events && needs_event_type(&settings.events))
            && let Some(source) = tx.source(source)?
            && !gives_event_types(&source)?
        {
            let problem = "can never match, since the source's events have no type: set its custom.event_type, or leave this out";
            return Err(Error::invalid("events", problem));
        }
        let activates = record.active && !was_active;
        if activates {
            self.check_room_to_activate(tx, &record.tenant_id)?;
            record.disabled_reason = None;
        }
        let is_new = url_before.is_empty();
        record.settings = serde_json::to_string(&settings)?;
        record.sealed = self.vault.master_key.seal(&record.tenant_id, &sealed)?;
        tx.save_endpoint(&record)?;
        let mut tasks = Vec::new();
        if !is_new {
            if settings.ordered != before.ordered {
                tx.outdate_routes(&record.tenant_id)?;
                tasks.push(start_order_switch(tx, &record, now())?);
            }
            if deactivates {
                tasks.push(tx.start_deactivation(&record.tenant_id, record.row, now())?);
            }
            if activates {
                tx.record_activation(record.row, now())?;
            }
            if activates || sealed.url != url_before {
                tx.reset_health(&mut record)?;
            }
            news.push(News::LaneChanged(record.row));
        }
        let mut endpoint = self.show(tx, caller, record)?;
        endpoint.secret = generated;
        Ok((endpoint, tasks))
    }
}
