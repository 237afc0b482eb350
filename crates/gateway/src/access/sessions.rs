//! Signs the console in and out.
//!
//! A session is stored, and its cookie is only a random name for it. So signing out ends it for
//! everyone who has a copy of the cookie.

use std::time::Duration;

use hookgate_store::{Millis, SessionRecord, Tx, now};

use super::{
    authentication::Access,
    caller::{Kind, Right},
};
use crate::{
    database::Database,
    error::{Error, ErrorKind, Result},
    news::News,
    vault::{random_hex, sha256},
};

pub const SESSION_LIFE: Duration = Duration::from_secs(12 * 3600);

#[derive(Clone)]
pub struct Sessions {
    pub(crate) database: Database,
    pub(crate) access: Access,
}

impl Sessions {
    /// Returns the cookie's value.
    pub async fn start(&self, key: &str) -> Result<String> {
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
            let expires_at = now() + SESSION_LIFE.as_millis() as Millis;
            let session = SessionRecord { parent: principal.key.map(|id| id.row), expires_at };
            let cookie = random_hex::<32>();
            tx.insert_session(session, &sha256(&cookie))?;
            Ok(cookie)
        };
        self.database.change(None, start).await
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
