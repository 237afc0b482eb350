//! The route behind `hookgate apply`.

use std::collections::BTreeMap;

use axum::extract::State;
use hookgate_gateway::{self as gateway, Error, Result};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Routes,
    audit::{Change, shown},
    endpoints::EndpointInput,
    event_types::EventTypeInput,
    extract::{self, PayloadInput},
    may,
    replies::*,
    sources::SourceInput,
    tenants::TenantInput,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(apply))
}

/// An object whose members are still text, so that some can be taken out before it is read.
type Members = BTreeMap<String, Box<RawValue>>;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Configuration {
    /// Each as for `PUT /event-types/{name}`, with its `name`.
    #[schema(value_type = Option<Vec<EventTypeInput>>)]
    event_types: Option<Vec<Members>>,
    /// Each as for `PUT /tenants/{id}`, with its `id`, `sources` and `endpoints`. A source needs its
    /// `slug`, and an endpoint its `id`. A forwarding endpoint has a slug as its `source`.
    #[schema(value_type = Option<Vec<Object>>)]
    tenants: Option<Vec<Members>>,
    /// Deactivates the other sources and endpoints of these tenants. With `event_types`, it archives the other types.
    prune: Option<bool>,
    /// Only says what would change.
    dry_run: Option<bool>,
}

#[derive(Serialize, ToSchema)]
struct Applied {
    /// What stays as it is, is left out.
    changes: Vec<AppliedChange>,
}

#[derive(Serialize, ToSchema)]
struct AppliedChange {
    /// `event_type`, `tenant`, `source` or `endpoint`.
    kind: String,
    tenant_id: Option<String>,
    /// A source's is its slug.
    id: String,
    /// `created`, `updated`, `deactivated` or `archived`.
    action: String,
    fields: BTreeMap<String, Change>,
}

impl From<gateway::AuditEntry> for AppliedChange {
    fn from(gateway::AuditEntry { action, details, .. }: gateway::AuditEntry) -> Self {
        let (kind, action) = action.split_once('.').unwrap_or_default();
        let becomes = |field, value: bool| matches!(details.changes.get(field), Some(gateway::Change::Shown { to, .. }) if *to == value);
        let action = match action {
            "updated" if becomes("active", false) => "deactivated",
            "updated" if becomes("archived", true) => "archived",
            other => other,
        };
        Self {
            kind: kind.into(),
            tenant_id: details.tenant_id,
            id: details.target_id,
            action: action.into(),
            fields: shown(details.changes),
        }
    }
}

/// Make the gateway match a configuration
///
/// All of it is applied, or none. A field that is left out is reset, except for secrets and `uid`.
/// A request with several tenants may describe up to 1,000 objects.
#[utoipa::path(post, path = "/apply", request_body = Configuration,
    responses((status = 200, description = "What has changed", body = Applied)))]
async fn apply(
    State(app): State<App>,
    may::Apply(caller): may::Apply,
    input: PayloadInput<Configuration>,
) -> Reply<Applied> {
    let Configuration { event_types, tenants, prune, dry_run } = input.value;
    let (limits, [prune, dry_run]) =
        (app.0.limits, [prune, dry_run].map(|flag| flag == Some(true)));
    let event_type = |it| Ok(read::<EventTypeInput>(it, limits.size_with_schemas())?.into());
    let wanted = hookgate_gateway::off_thread(|| -> Result<_> {
        Ok(gateway::Wanted {
            event_types: event_types.map(|all| each("event_types", all, event_type)).transpose()?,
            tenants: each("tenants", tenants.unwrap_or_default(), |it| {
                tenant(it, limits.size_without_payload())
            })?,
            prune,
            dry_run,
        })
    })?;
    let entries = app.applying.apply(caller, wanted).await?;
    ok(Ok(Applied { changes: entries.into_iter().map(Into::into).collect() }))
}

fn tenant(mut members: Members, limit: usize) -> Result<gateway::WantedTenant> {
    let mut list = |name| {
        Ok::<_, Error>(
            take::<Vec<Members>>(&mut members, name, "a list of objects")?.unwrap_or_default(),
        )
    };
    let (sources, endpoints) = (list("sources")?, list("endpoints")?);
    let endpoint = |mut members| {
        let source = take(&mut members, "source", "a source's slug")?;
        Ok(gateway::WantedEndpoint {
            source,
            endpoint: read::<EndpointInput>(members, limit)?.into(),
        })
    };
    Ok(gateway::WantedTenant {
        tenant: read::<TenantInput>(members, limit)?.into(),
        sources: each("sources", sources, |it| Ok(read::<SourceInput>(it, limit)?.into()))?,
        endpoints: each("endpoints", endpoints, endpoint)?,
    })
}

fn each<T>(name: &str, all: Vec<Members>, read: impl Fn(Members) -> Result<T>) -> Result<Vec<T>> {
    let read = |(index, it)| read(it).map_err(|error| error.within(&format!("{name}[{index}]")));
    all.into_iter().enumerate().map(read).collect()
}

fn take<T: DeserializeOwned>(members: &mut Members, name: &str, what: &str) -> Result<Option<T>> {
    let Some(text) = members.remove(name) else { return Ok(None) };
    serde_json::from_str(text.get())
        .map_err(|_| Error::invalid(name, format_args!("must be {what}")))
}

/// `limit` is that of the object's own route.
fn read<T: DeserializeOwned>(members: Members, limit: usize) -> Result<T> {
    let text = serde_json::to_vec(&members)?;
    if text.len() > limit {
        let problem = format_args!("is {} bytes long, over the limit of {limit}", text.len());
        return Err(Error::invalid("body", problem).with_code("limit_exceeded"));
    }
    extract::json(&text)
}
