//! Making, changing and listing endpoints.

use hookgate_store::{DEFAULT_TENANT, EndpointFilter, EndpointRecord, Health, Tx, now};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    Endpoint, EndpointInput, Rotation, Settings,
    input::{Draft, check_secret},
    settings::Sealed,
};
use crate::{
    Caller, Error, Gateway, List, PageQuery, Result, access::is_private_endpoint, news::News,
    tenants, upkeep::CHUNK, vault::random_hex,
};

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct EndpointQuery {
    active: Option<bool>,
    source_id: Option<i64>,
    /// Only those whose last attempt failed, and that nobody deactivated on purpose.
    troubled: Option<bool>,
}

impl Gateway {
    pub async fn create_endpoint(&self, caller: Caller, input: EndpointInput) -> Result<Endpoint> {
        let tenant_id = caller.tenant(input.tenant_id.as_deref())?.to_string();
        let endpoint_id = match &input.id {
            Some(id) => self.config.limits.id(id)?,
            None => format!("ep_{}", random_hex::<12>()),
        };
        input.check_sizes(&self.config.limits)?;
        let source = input.source_id.flatten();
        if caller.is_portal() && source.is_some() {
            return Err(Error::forbidden("A portal link cannot make a forwarding endpoint."));
        }
        self.change(move |gateway, tx, news| {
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
            let record = EndpointRecord {
                row: tx.new_endpoint_row()?,
                tenant_id,
                endpoint_id,
                source,
                active: false,
                disabled_reason: None,
                settings: serde_json::to_string(&Settings::defaults(
                    &gateway.config,
                    source.is_some(),
                ))?,
                sealed: Vec::new(),
                health: Health::default(),
                created_at: now(),
            };
            let mut input = input;
            input.active = Some(input.active.flatten().or(Some(true)));
            gateway.edit(tx, &caller, record, Sealed::default(), input, news)
        })
        .await
    }

    /// Deactivating cancels what is pending, in chunks, before this returns.
    pub async fn update_endpoint(
        &self,
        caller: Caller,
        id: String,
        input: EndpointInput,
    ) -> Result<Endpoint> {
        input.check_sizes(&self.config.limits)?;
        input.check_resets()?;
        let deactivates = input.active == Some(Some(false));
        let (row, endpoint) = self
            .change(move |gateway, tx, news| {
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
                let sealed = Sealed::of(&record, &gateway.master_key)?;
                Ok((record.row, gateway.edit(tx, &caller, record, sealed, input, news)?))
            })
            .await?;
        // If this is cut short, the endpoint's lane finishes it.
        while deactivates && self.store.write(move |tx| tx.sweep(row, CHUNK, now())).await? > 0 {}
        Ok(endpoint)
    }

    pub async fn deactivate_endpoint(&self, caller: Caller, id: String) -> Result<()> {
        let mut input = EndpointInput::default();
        input.active = Some(Some(false));
        self.update_endpoint(caller, id, input).await.map(drop)
    }

    pub async fn rotate_endpoint_secret(
        &self,
        caller: Caller,
        id: String,
        rotation: Rotation,
    ) -> Result<Endpoint> {
        self.change(move |gateway, tx, news| {
            let mut record = find(tx, &caller, &id)?;
            let (format, mut sealed) =
                (Settings::of(&record)?.format, Sealed::of(&record, &gateway.master_key)?);
            // Receivers of Ed25519 signatures could not verify an HMAC, so the kind stays.
            let is_ed25519 = gateway.show_endpoint(&caller, record.clone())?.public_key.is_some();
            let generate = || {
                if is_ed25519 {
                    hookgate_webhook::generate_ed25519_secret()
                } else {
                    format.generate_secret()
                }
            };
            let secret = rotation.secret.clone().unwrap_or_else(generate);
            check_secret(format, &secret)?;
            sealed.secrets.rotate(secret.clone(), &rotation, now())?;
            record.sealed = gateway.master_key.seal(&record.tenant_id, &sealed)?;
            tx.save_endpoint(&record)?;
            news.push(News::LaneChanged(record.row));
            let mut endpoint = gateway.show_endpoint(&caller, record)?;
            endpoint.secret = rotation.secret.is_none().then_some(secret);
            Ok(endpoint)
        })
        .await
    }

    pub async fn endpoint(&self, caller: Caller, id: String) -> Result<Endpoint> {
        self.browse(move |gateway, tx| gateway.show_endpoint(&caller, find(tx, &caller, &id)?))
            .await
    }

    pub async fn list_endpoints(
        &self,
        caller: Caller,
        query: EndpointQuery,
        page: PageQuery,
    ) -> Result<List<Endpoint>> {
        let filter = EndpointFilter {
            tenant_id: caller.reach()?,
            active: query.active,
            source: query.source_id,
            hidden: self.hidden_from(&caller).await?,
            troubled: query.troubled.unwrap_or(false),
        };
        self.browse(move |gateway, tx| {
            List::of(tx.list_endpoints(&filter, page.page()?)?, |e| {
                gateway.show_endpoint(&caller, e)
            })
        })
        .await
    }

    fn edit(
        &self,
        tx: &Tx,
        caller: &Caller,
        mut record: EndpointRecord,
        sealed: Sealed,
        input: EndpointInput,
        news: &mut Vec<News>,
    ) -> Result<Endpoint> {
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
        let generated = draft.apply(input)?;
        let Draft { settings, sealed, .. } = draft;
        let activates = record.active && !was_active;
        let limit = self.config.limits.active_endpoints;
        if activates && tx.count_active_endpoints(&record.tenant_id)? >= limit {
            let problem = format_args!("the tenant is at its limit of {limit} active endpoints");
            return Err(Error::invalid("active", problem).with_code("limit_exceeded"));
        }
        if activates {
            record.disabled_reason = None;
        }
        let is_new = url_before.is_empty();
        if settings.ordered != before.ordered && !is_new {
            tx.set_ordered(record.row, settings.ordered)?;
        }
        record.settings = serde_json::to_string(&settings)?;
        record.sealed = self.master_key.seal(&record.tenant_id, &sealed)?;
        tx.save_endpoint(&record)?;
        if !is_new {
            if activates || sealed.url != url_before {
                tx.reset_health(&mut record)?;
            }
            news.push(News::LaneChanged(record.row));
        }
        let mut endpoint = self.show_endpoint(caller, record)?;
        endpoint.secret = generated;
        Ok(endpoint)
    }
}

pub(crate) fn find(tx: &Tx, caller: &Caller, id: &str) -> Result<EndpointRecord> {
    let record = tx.endpoint(&caller.tenant(None)?, id)?;
    caller.pick("endpoint", record, |record| (&record.tenant_id, is_private_endpoint(record)))
}

pub(crate) fn must_be_active(record: &EndpointRecord) -> Result<()> {
    let inactive =
        || Error::conflict("endpoint_inactive", "The endpoint is inactive. Activate it first.");
    record.active.then_some(()).ok_or_else(inactive)
}
