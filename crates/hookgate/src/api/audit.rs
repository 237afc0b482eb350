//! The route that reads the audit log.

use std::collections::BTreeMap;

use axum::extract::State;
use hookgate_gateway as gateway;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    App, Routes,
    extract::Paged,
    may,
    replies::*,
    wire::{PageParams, Time},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_audit))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct AuditQuery {
    target_id: Option<String>,
    /// Such as `endpoint.updated`, or `endpoint` for all of its actions.
    action: Option<String>,
    actor_id: Option<String>,
}

word!(ActorKind);

#[derive(Serialize, ToSchema)]
struct AuditEntry {
    id: String,
    at: Time,
    /// Null for what belongs to the whole installation.
    tenant_id: Option<String>,
    actor: Actor,
    #[schema(example = "endpoint.updated")]
    action: String,
    target_id: String,
    changes: BTreeMap<String, Change>,
    /// The `X-Request-Id` of the reply.
    request_id: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Actor {
    kind: ActorKind,
    id: String,
    name: Option<String>,
}

/// A secret has neither value, and a URL shows only its origin.
#[derive(Serialize, ToSchema)]
pub struct Change {
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<Value>,
}

pub fn shown(changes: gateway::Changes) -> BTreeMap<String, Change> {
    let show = |change| match change {
        gateway::Change::Shown { from, to } => Change { from: Some(from), to: Some(to) },
        gateway::Change::Secret => Change { from: None, to: None },
    };
    changes.into_iter().map(|(field, change)| (field, show(change))).collect()
}

impl From<gateway::AuditEntry> for AuditEntry {
    fn from(gateway::AuditEntry { id, at, action, details }: gateway::AuditEntry) -> Self {
        let actor = details.actor;
        Self {
            id,
            at: Time(at),
            tenant_id: details.tenant_id,
            actor: Actor { kind: ActorKind(actor.kind), id: actor.id, name: actor.name },
            action,
            target_id: details.target_id,
            changes: shown(details.changes),
            request_id: details.request_id,
        }
    }
}

list_reply!(AuditList { entries: AuditEntry });

/// List the audit log
///
/// It has every change and every recovery action. Entries of no tenant are listed across tenants,
/// and in the tenant `default` for a caller who acts for all tenants.
#[utoipa::path(get, path = "/audit", params(AuditQuery, PageParams),
    responses((status = 200, description = "A page", body = AuditList)))]
async fn list_audit(
    State(app): State<App>,
    may::ListAudit(caller): may::ListAudit,
    Paged(AuditQuery { target_id, action, actor_id }, page): Paged<AuditQuery>,
) -> Reply<AuditList> {
    ok(app.audit.list(caller, gateway::AuditQuery { target_id, action, actor_id }, page).await)
}
