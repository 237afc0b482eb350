//! Signs the console in and out.
//!
//! A session is stored, and its cookie is only a random name for it. So signing out ends it for
//! everyone who has a copy of the cookie.

use std::time::Duration;

use hookgate_store::{Millis, SessionRecord, Tx, now};
use serde::{Deserialize, Serialize};

use super::{Access, Kind, Principal, RequestId, Right, caller::Proof};
use crate::{
    audit::{Deed, Fields},
    database::Database,
    error::{Error, ErrorKind, Result},
    news::News,
    vault::{random_hex, sha256},
    words::words,
};

pub const SESSION_LIFE: Duration = Duration::from_secs(12 * 3600);

words! {
    pub enum Role { Admin = "admin", Manage = "manage", Support = "support", Read = "read" }
}

/// Somebody for whom the identity provider has vouched.
#[derive(Clone, Serialize, Deserialize)]
pub struct Person {
    pub id: String,
    pub name: Option<String>,
    pub role: Role,
}

#[derive(Clone)]
pub struct Sessions {
    pub(crate) database: Database,
    pub(crate) access: Access,
}

impl Sessions {
    /// Returns the cookie's value.
    pub async fn start(&self, key: &str, request_id: RequestId) -> Result<String> {
        let principal = self.access.authenticate(key).await?;
        if principal.kind == Kind::Portal {
            return Err(Error::forbidden("A portal link cannot sign in to the console."));
        }
        if principal.require(Right::Read).is_err() {
            let scope = principal.scope.as_str();
            return Err(Error::forbidden(format!(
                "A {scope} key cannot sign in: it may read nothing."
            )));
        }
        let start = move |tx: &Tx, _: &mut Vec<News>| {
            principal.confirm(tx)?;
            insert(tx, &principal, None, request_id)
        };
        self.database.change(None, start).await
    }

    /// Returns the cookie's value.
    pub async fn start_for(&self, person: Person, request_id: RequestId) -> Result<String> {
        let principal = Principal::of_person(person.clone(), Proof::Session([0; 32]));
        self.database
            .change(None, move |tx, _| insert(tx, &principal, Some(person), request_id))
            .await
    }

    /// Ends it on every node, for whoever has a copy of the cookie.
    pub async fn end(&self, cookie: &str) -> Result<()> {
        // A request without a valid session must not cost a write.
        match self.access.resume_session(cookie).await {
            Err(error) if error.kind == ErrorKind::Unauthorized => return Ok(()),
            session => session?,
        };
        let hash = sha256(cookie);
        self.database
            .change(None, move |tx, news| {
                news.push(News::KeysChanged);
                Ok(tx.delete_session(&hash)?)
            })
            .await
    }
}

fn insert(
    tx: &Tx,
    principal: &Principal,
    person: Option<Person>,
    request_id: RequestId,
) -> Result<String> {
    let (cookie, actor) = (random_hex::<32>(), principal.actor.clone());
    let usual_end = now() + SESSION_LIFE.as_millis() as Millis;
    let session = SessionRecord {
        parent: principal.key.map(|id| id.row),
        person: person.as_ref().map(serde_json::to_vec).transpose()?,
        expires_at: principal.expires_at.map_or(usual_end, |key_end| key_end.min(usual_end)),
    };
    tx.insert_session(session, &sha256(&cookie))?;
    Deed::new("session.started", principal.tenant_id.as_deref(), &actor.id)
        .with(Fields::default().with("role", person.map(|person| person.role)))
        .record_by(tx, actor, Some(request_id.to_string()))?;
    Ok(cookie)
}
