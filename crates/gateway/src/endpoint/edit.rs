//! Checks a change to an endpoint, and then saves it.
//!
//! The two are separate steps, so that an import or a dry run can do the first alone.

use hookgate_store::{
    Aliases, DEFAULT_TENANT, ENDPOINT_PREFIX, EndpointRecord, TaskRecord, TenantRecord, Tx, now,
};

use super::{
    EndpointKind, Endpoints, Format, Retry, RetryName,
    input::{Draft, EndpointInput, check_may_transform},
    pattern::needs_event_type,
    settings::{Sealed, Settings, index},
    view::Endpoint,
};
use crate::{
    access::{Caller, issue_token},
    audit::{self, Deed, Fields},
    catalogue,
    error::{Error, Result},
    inbound::gives_event_types,
    input::uid,
    news::News,
    tasks::start_order_switch,
};

/// An endpoint with its stored parts read.
#[derive(Clone)]
pub(crate) struct Opened {
    pub record: EndpointRecord,
    pub settings: Settings,
    pub sealed: Sealed,
}

/// A change that has passed every check, and is not stored yet.
pub(crate) struct Edit {
    /// `None` for a new endpoint.
    before: Option<Opened>,
    after: Opened,
    generated_secret: Option<String>,
    /// It also ends what is pending for an endpoint that is inactive already.
    deactivates: bool,
}

impl Opened {
    fn fields(&self) -> Fields {
        let Self { record, settings, sealed } = self;
        let (transform, secrets) = (&sealed.transform, &sealed.secrets);
        Fields::of(settings)
            .with("active", record.active)
            .with("uid", &record.aliases.uid)
            .with("source_id", record.source)
            .masked("url", &sealed.url, sealed.shown_url(false))
            .secret("secret", secrets)
            .secret("credentials", &sealed.credentials)
            .secret("headers", &sealed.headers)
            .secret("transform", transform.code.as_ref().map(|code| (code, transform.enabled)))
            .secret("transform_variables", &transform.variables)
            .secret("oauth2", &sealed.oauth2)
            .secret("tls", &sealed.tls)
    }

    fn is_same_as(&self, other: &Self) -> bool {
        let (own, others) = (&self.record, &other.record);
        (own.active, &own.aliases, &self.settings, &self.sealed)
            == (others.active, &others.aliases, &other.settings, &other.sealed)
    }
}

impl Endpoints {
    /// For a request that creates or replaces. It only reads, and also says whether it would create.
    pub(crate) fn check_put(
        &self,
        tx: &Tx,
        caller: &Caller,
        tenant: &TenantRecord,
        id: String,
        mut input: EndpointInput,
    ) -> Result<(Edit, bool)> {
        let found = tx
            .endpoint(&tenant.tenant_id, &id)?
            .filter(|it| it.source.is_none() || !caller.is_portal());
        let sealed = found.as_ref().map(|it| Sealed::of(it, &self.vault.master_key)).transpose()?;
        let Sealed { secrets, transform, .. } = sealed.unwrap_or_default();
        // Only Svix's API shows a script that is turned off, so nobody can have meant to leave it out.
        input.replace_all(
            !transform.is_turned_off() && check_may_transform(&self.config, caller).is_ok(),
        );
        let Some(record) = found else {
            return Ok((self.check_new(tx, caller, tenant, id, input)?, true));
        };
        // Replacing an inactive endpoint with itself starts no task.
        input.active.take_if(|active| *active == Some(record.active));
        // Nor does giving the current secret again end the overlap of a rotation.
        input.secret.take_if(|given| given.is_some() && given.as_deref() == secrets.current());
        Ok((self.check_change(tx, tenant, record, input)?, false))
    }

    /// Only reads. The tenant need not be stored yet.
    pub(crate) fn check_new(
        &self,
        tx: &Tx,
        caller: &Caller,
        tenant: &TenantRecord,
        id: String,
        mut input: EndpointInput,
    ) -> Result<Edit> {
        let (tenant_id, source) = (&tenant.tenant_id, input.source_id.flatten());
        if caller.is_portal() && source.is_some() {
            return Err(Error::forbidden("A portal link cannot make a forwarding endpoint."));
        }
        if tx.endpoint(tenant_id, &id)?.is_some() {
            return Err(Error::conflict(
                "duplicate_id",
                "id: this tenant already has an endpoint with this id",
            ));
        }
        if let Some(source) = source
            && tx.source(source)?.is_none_or(|source| source.tenant_id != *tenant_id)
        {
            return Err(Error::not_found("source").within("source_id"));
        }
        self.check_room(tx, tenant_id)?;
        let record = EndpointRecord {
            tenant_id: tenant_id.clone(),
            aliases: Aliases::of(&id, ENDPOINT_PREFIX),
            endpoint_id: id,
            source,
            created_at: now(),
            ..EndpointRecord::default()
        };
        check_alias_is_free(tx, &record, &record.aliases.lasting_id)?;
        // The customers of a team that has come from Svix verify with Svix's libraries.
        let settings = match caller.principal.is_svix_token {
            true => Settings {
                retry: Retry::Named(RetryName::Svix),
                ..Settings::defaults(&self.config, false, Format::Svix)
            },
            false => Settings::defaults(&self.config, source.is_some(), self.config.default_format),
        };
        let settings = Settings { kind: input.kind.unwrap_or(settings.kind), ..settings };
        input.active = Some(input.active.flatten().or(Some(true)));
        let edit =
            self.check(tx, tenant, Opened { record, settings, sealed: Sealed::default() }, input)?;
        Ok(Edit { before: None, ..edit })
    }

    /// Only reads.
    pub(crate) fn check_change(
        &self,
        tx: &Tx,
        tenant: &TenantRecord,
        record: EndpointRecord,
        input: EndpointInput,
    ) -> Result<Edit> {
        input.check_resets()?;
        if input.id.as_ref().is_some_and(|given| given.trim() != record.endpoint_id) {
            return Err(Error::invalid("id", "cannot be changed"));
        }
        if input.source_id.is_some_and(|source| source != record.source) {
            return Err(Error::invalid("source_id", "cannot be changed: make another endpoint"));
        }
        self.check(tx, tenant, self.open(record)?, input)
    }

    pub(super) fn open(&self, record: EndpointRecord) -> Result<Opened> {
        let (settings, sealed) =
            (Settings::of(&record)?, Sealed::of(&record, &self.vault.master_key)?);
        Ok(Opened { record, settings, sealed })
    }

    fn check(
        &self,
        tx: &Tx,
        tenant: &TenantRecord,
        before: Opened,
        mut input: EndpointInput,
    ) -> Result<Edit> {
        let Opened { mut record, settings, sealed } = before.clone();
        let deactivates = input.active == Some(Some(false));
        record.active = input.active.flatten().unwrap_or(record.active);
        // An id that serves as the uid may have characters that a new uid may not.
        if let Some(given) = input.uid.take().filter(|given| *given != record.aliases.uid) {
            record.aliases.uid =
                given.map(|text| uid("uid", &text, ENDPOINT_PREFIX)).transpose()?;
        }
        record.aliases.uid.iter().try_for_each(|uid| check_alias_is_free(tx, &record, uid))?;

        let (sets_events, only_known) = (input.events.is_some(), input.has_only_known_events);
        let mut draft = Draft {
            config: &self.config,
            egress: self.config.egress(&tenant.tenant_id, &tenant.egress_allow),
            forwarding: record.source.is_some(),
            is_operators: record.tenant_id == DEFAULT_TENANT,
            settings,
            sealed,
        };
        let generated_secret = draft.apply(input)?;
        let Draft { settings, sealed, .. } = draft;
        if only_known {
            let added =
                settings.events.iter().filter(|name| !before.settings.events.contains(name));
            catalogue::check_known(tx, "events", added)?;
        }
        if let Some(source) =
            record.source.filter(|_| sets_events && needs_event_type(&settings.events))
            && let Some(source) = tx.source(source)?
            && !gives_event_types(&source)?
        {
            let problem = "can never match, since the source's events have no type: set its custom.event_type, or leave this out";
            return Err(Error::invalid("events", problem));
        }
        if record.active && !before.record.active {
            self.check_room_to_activate(tx, &record.tenant_id)?;
            record.disabled_reason = None;
        }
        Ok(Edit {
            before: Some(before),
            after: Opened { record, settings, sealed },
            generated_secret,
            deactivates,
        })
    }

    /// Also returns the tasks that make what is pending follow a deactivation, or a change of
    /// `ordered`. An edit that changes nothing writes nothing.
    pub(crate) fn save(
        &self,
        tx: &Tx,
        caller: &Caller,
        edit: Edit,
        news: &mut Vec<News>,
    ) -> Result<(Endpoint, Vec<TaskRecord>)> {
        let Edit { before, mut after, generated_secret, deactivates } = edit;
        // A change of origin clears them, and this caller could not give them again.
        if let Some(before) = &before
            && before.sealed.transform.variables != after.sealed.transform.variables
            && check_may_transform(&self.config, caller).is_err()
        {
            return Err(Error::forbidden(
                "This endpoint's transformation has variables that are meant for its present host, so a portal link cannot move it to another.",
            ));
        }
        if before.is_none() {
            after.record.row = tx.new_endpoint_row()?;
        }
        let is_changed = before.as_ref().is_none_or(|before| !before.is_same_as(&after));
        if is_changed {
            after.record.updated_at =
                if before.is_some() { now() } else { after.record.created_at };
            self.write(tx, &mut after)?;
            let (record, before) = (&after.record, before.as_ref().map(Opened::fields));
            let deed = Deed::saved(
                "endpoint",
                &*record.tenant_id,
                &record.endpoint_id,
                before,
                after.fields(),
            );
            audit::record(tx, caller, deed)?;
        }
        let needs_token = before.is_none() && after.settings.kind == EndpointKind::Poll;
        let token = needs_token.then(|| issue_token(tx, &after.record)).transpose()?;
        let mut tasks = Vec::new();
        if let Some(before) = before {
            let Opened { record, settings, sealed } = &mut after;
            let activates = record.active && !before.record.active;
            if settings.ordered != before.settings.ordered {
                tx.outdate_routes(&record.tenant_id)?;
                tasks.push(start_order_switch(tx, record, now())?);
            }
            if deactivates {
                tasks.push(tx.start_deactivation(&record.tenant_id, record.row, now())?);
            }
            if activates {
                tx.record_activation(record.row, now())?;
            }
            if activates || sealed.url != before.sealed.url {
                tx.reset_health(record)?;
            }
            if is_changed || deactivates {
                news.push(News::LaneChanged(record.row));
            }
        }
        Ok((
            Endpoint { secret: generated_secret, token, ..self.show(tx, caller, after.record)? },
            tasks,
        ))
    }

    pub(super) fn write(
        &self,
        tx: &Tx,
        Opened { record, settings, sealed }: &mut Opened,
    ) -> Result<()> {
        record.settings = serde_json::to_string(settings)?;
        record.sealed = self.vault.master_key.seal(&record.tenant_id, sealed)?;
        tx.save_endpoint(record)?;
        index(tx, record, settings, sealed)
    }

    /// Inactive endpoints are kept until they are erased, and a portal's user can make them.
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
}

fn check_alias_is_free(tx: &Tx, record: &EndpointRecord, alias: &str) -> Result<()> {
    match tx.endpoint_by_alias(&record.tenant_id, alias)? {
        Some(other) if other.row != record.row => Err(Error::conflict(
            "duplicate_id",
            format!("uid: another endpoint of this tenant already goes by {alias}"),
        )),
        _ => Ok(()),
    }
}
