//! The values that Svix's API reads back, although Hookgate's own API keeps them write-only.
//!
//! Whether a value can be read is decided when it is set, and is stored with it. So no later change
//! to the endpoint, such as of its format, reveals a value that was promised to stay hidden.

use std::collections::BTreeMap;

use super::{Endpoints, Format, Sealed, edit::Opened, find};
use crate::{Caller, Error, Result};

/// A header whose name has one of these in it holds a credential.
const CREDENTIAL_WORDS: [&str; 8] =
    ["auth", "cookie", "credential", "key", "password", "secret", "signature", "token"];

/// `name` is in lower case.
pub(crate) fn looks_like_a_credential(name: &str) -> bool {
    CREDENTIAL_WORDS.iter().any(|word| name.contains(word))
}

pub struct RevealedHeaders {
    pub shown: BTreeMap<String, String>,
    /// The names of the others.
    pub hidden: Vec<String>,
}

impl Endpoints {
    pub async fn reveal_secret(&self, caller: Caller, id: String) -> Result<String> {
        let Opened { settings, sealed, .. } = self.opened(caller, id).await?;
        let secret = sealed.secrets.0.into_iter().next();
        let secret = secret.filter(|secret| secret.is_readable && settings.format == Format::Svix);
        secret.map(|secret| secret.text).ok_or_else(|| {
            Error::forbidden(
                "This secret is write-only. Only one that was set in the format svix can be read back.",
            )
        })
    }

    pub async fn reveal_headers(&self, caller: Caller, id: String) -> Result<RevealedHeaders> {
        let may_read = caller.sees_urls();
        let Sealed { headers, readable_headers, .. } = self.opened(caller, id).await?.sealed;
        let (shown, hidden): (BTreeMap<_, _>, BTreeMap<_, _>) =
            headers.into_iter().partition(|(name, _)| {
                let name = name.to_ascii_lowercase();
                may_read && readable_headers.contains(&name) && !looks_like_a_credential(&name)
            });
        Ok(RevealedHeaders { shown, hidden: hidden.into_keys().collect() })
    }

    async fn opened(&self, caller: Caller, id: String) -> Result<Opened> {
        let this = self.clone();
        self.database
            .browse(caller.turn().as_deref(), move |tx| this.open(find(tx, &caller, &id)?))
            .await
    }
}
