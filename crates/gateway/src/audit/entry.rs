//! Writing an entry.

use std::fmt::Display;

use hookgate_store::{NewAuditEntry, Tx, now};
use serde::{Deserialize, Serialize};

use super::{Changes, Fields};
use crate::{Caller, Result, Time, words::words};

words! {
    pub enum ActorKind { Admin = "admin", Key = "key", Portal = "portal", Person = "person", System = "system" }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Actor {
    pub kind: ActorKind,
    pub id: String,
    pub name: Option<String>,
}

impl Actor {
    /// Hookgate itself, or a command that works on its store.
    pub(crate) fn system(id: &str) -> Self {
        Self { kind: ActorKind::System, id: id.into(), name: None }
    }
}

/// What was done, to what.
pub(crate) struct Deed<'a> {
    /// `None` for the installation's own.
    tenant_id: Option<&'a str>,
    action: String,
    target_id: String,
    changes: Changes,
}

pub struct AuditEntry {
    pub id: String,
    pub at: Time,
    pub action: String,
    pub details: Details,
}

#[derive(Serialize, Deserialize)]
pub struct Details {
    pub tenant_id: Option<String>,
    pub actor: Actor,
    pub target_id: String,
    pub changes: Changes,
    pub request_id: Option<String>,
}

impl<'a> Deed<'a> {
    pub fn new(
        action: &str,
        tenant_id: impl Into<Option<&'a str>>,
        target_id: impl Display,
    ) -> Self {
        let (action, target_id) = (action.into(), target_id.to_string());
        Self { tenant_id: tenant_id.into(), action, target_id, changes: Changes::new() }
    }

    /// The action is `created` without a state `before`, and otherwise `updated`.
    pub fn saved(
        kind: &str,
        tenant_id: impl Into<Option<&'a str>>,
        target_id: impl Display,
        before: Option<Fields>,
        after: Fields,
    ) -> Self {
        let verb = if before.is_some() { "updated" } else { "created" };
        let deed = Self::new(&format!("{kind}.{verb}"), tenant_id, target_id);
        Self { changes: after.since(before), ..deed }
    }

    /// Adds what it was done with, such as the period of a replay.
    pub fn with(self, fields: Fields) -> Self {
        Self { changes: fields.since(None), ..self }
    }

    pub fn changes_nothing(&self) -> bool {
        self.changes.is_empty()
    }

    /// For a deed that has no [`Caller`].
    pub fn record_by(self, tx: &Tx, actor: Actor, request_id: Option<String>) -> Result<()> {
        Ok(tx.add_audit_entry(&self.entry_by(actor, request_id), now())?)
    }

    /// For the shared commit, which records it with the outcome that caused it.
    pub fn entry_by(self, actor: Actor, request_id: Option<String>) -> NewAuditEntry {
        let Self { tenant_id, action, target_id, changes } = self;
        let details =
            Details { tenant_id: tenant_id.map(Into::into), actor, target_id, changes, request_id };
        NewAuditEntry {
            details: serde_json::to_vec(&details).expect("its maps have strings as keys"),
            tenant_id: details.tenant_id,
            action,
            target_id: details.target_id,
            actor_id: details.actor.id,
        }
    }
}

pub(crate) fn record(tx: &Tx, caller: &Caller, deed: Deed) -> Result<()> {
    let request_id = caller.request_id.map(|id| id.to_string());
    deed.record_by(tx, caller.principal.actor.clone(), request_id)
}
