//! Reads from the store what a key or a session stands for.

use hookgate_store::{AdminKeyState, Id, IdKey, KeyRecord, Tx, now};

use super::{
    Person, Role,
    caller::{Kind, Principal, Proof, Scope},
};
use crate::{Actor, ActorKind, Error, Result};

/// A portal link is stored as a key with one of these scopes.
pub(super) const PORTAL_SCOPE: &str = "portal";
pub(super) const READ_ONLY_PORTAL_SCOPE: &str = "portal_read";
/// It follows the scope of a link that was made through Svix's API.
pub(super) const SVIX_TOKEN_SUFFIX: &str = "_svix";

pub(super) const POLL_SCOPE: &str = "poll";

pub(super) fn key_id(ids: &IdKey, id: Id) -> String {
    format!("key_{}", ids.show(id))
}

impl Principal {
    pub(super) fn admin(digest: Vec<u8>) -> Self {
        Self::admin_by(Proof::AdminKey(digest))
    }

    fn admin_by(proof: Proof) -> Self {
        let (kind, scope) = (Kind::Admin, Scope::Manage);
        Self {
            kind,
            scope,
            actor: Actor { kind: ActorKind::Admin, id: "admin".into(), name: None },
            tenant_id: None,
            create_tenants: true,
            endpoint: None,
            is_svix_token: false,
            feature_flags: Vec::new(),
            key: None,
            proof,
            expires_at: None,
        }
    }

    pub(super) fn of_person(Person { id, name, role }: Person, proof: Proof) -> Self {
        let (kind, scope) = match role {
            Role::Admin => (Kind::Admin, Scope::Manage),
            Role::Manage => (Kind::Key, Scope::Manage),
            Role::Support => (Kind::Key, Scope::Support),
            Role::Read => (Kind::Key, Scope::Read),
        };
        let actor = Actor { kind: ActorKind::Person, id, name };
        Self { kind, scope, actor, create_tenants: role == Role::Admin, ..Self::admin_by(proof) }
    }

    pub(super) fn of_key(tx: &Tx, key: KeyRecord) -> Result<Self> {
        let (kind, scope) = match key.scope.trim_end_matches(SVIX_TOKEN_SUFFIX) {
            PORTAL_SCOPE => (Kind::Portal, Scope::Manage),
            POLL_SCOPE => (Kind::Poll, Scope::Read),
            READ_ONLY_PORTAL_SCOPE => (Kind::Portal, Scope::Read),
            _ => (Kind::Key, key.scope.parse().map_err(Error::internal)?),
        };
        Ok(Self {
            kind,
            scope,
            actor: Actor {
                kind: if kind == Kind::Portal { ActorKind::Portal } else { ActorKind::Key },
                id: key_id(&tx.id_key()?, key.id),
                name: key.name,
            },
            tenant_id: key.tenant_id.map(Into::into),
            create_tenants: key.create_tenants,
            endpoint: key.endpoint,
            is_svix_token: key.scope.ends_with(SVIX_TOKEN_SUFFIX),
            feature_flags: key.feature_flags.split_whitespace().map(Into::into).collect(),
            key: Some(key.id),
            proof: Proof::Key(key.id),
            expires_at: key.expires_at,
        })
    }

    /// A node can trust an ended key or session for a few seconds more. That must not be enough to
    /// make another, so whatever makes one asks the store first.
    pub(crate) fn confirm(&self, tx: &Tx) -> Result<()> {
        let is_valid = match &self.proof {
            Proof::AdminKey(digest) => tx.admin_key_state(digest)? == AdminKeyState::Current,
            Proof::Key(id) => {
                tx.key(*id)?.is_some_and(|key| key.expires_at.is_none_or(|at| now() < at))
            }
            Proof::Session(hash) => session_holder(tx, *hash)?.is_some(),
        };
        is_valid
            .then_some(())
            .ok_or_else(|| Error::unauthorized("The key or session has just ended."))
    }
}

/// During a rolling restart, the current admin key may be one that this node was not given.
pub(super) fn key_holder(tx: &Tx, hash: &[u8], admin_digest: Vec<u8>) -> Result<Option<Principal>> {
    if let Some(key) = tx.key_by_hash(hash)? {
        return Principal::of_key(tx, key).map(Some);
    }
    let is_admin = tx.admin_key_state(&admin_digest)? == AdminKeyState::Current;
    Ok(is_admin.then(|| Principal::admin(admin_digest)))
}

pub(super) fn session_holder(tx: &Tx, hash: [u8; 32]) -> Result<Option<Principal>> {
    let Some(session) = tx.session(&hash)? else { return Ok(None) };
    let proof = Proof::Session(hash);
    let holder = match (session.parent, session.person) {
        (Some(row), _) => tx.key_at(row)?.map(|key| Principal::of_key(tx, key)).transpose()?,
        (None, Some(person)) => {
            Some(Principal::of_person(serde_json::from_slice(&person)?, proof.clone()))
        }
        (None, None) => Some(Principal::admin_by(proof.clone())),
    };
    Ok(holder.map(|holder| Principal { proof, expires_at: Some(session.expires_at), ..holder }))
}
