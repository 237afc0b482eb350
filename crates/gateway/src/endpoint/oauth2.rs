//! An endpoint's OAuth2 client, with which it gets the bearer token for its requests.

use base64::prelude::{BASE64_STANDARD, Engine};
use hookgate_webhook::{Destination, EgressPolicy};
use serde::{Deserialize, Serialize};

use super::{
    input::checked_url,
    mask::{HIDDEN, shown_url},
};
use crate::{Error, Limits, Result};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct OAuth2 {
    pub token_url: String,
    pub client_id: String,
    /// In a change, the mask or an empty one keeps what is stored.
    pub client_secret: String,
    pub scope: Option<String>,
    pub audience: Option<String>,
    /// For a server that does not take them as Basic authentication.
    pub credentials_in_body: bool,
}

impl OAuth2 {
    /// The `Authorization` value for a token URL. RFC 6749 has both parts form-encoded first.
    pub fn basic_credentials(client_id: &str, client_secret: &str) -> String {
        let pair = [client_id, client_secret]
            .map(|part| String::from_iter(form_urlencoded::byte_serialize(part.as_bytes())));
        format!("Basic {}", BASE64_STANDARD.encode(pair.join(":")))
    }

    pub(super) fn checked(
        mut self,
        stored: Option<&Self>,
        egress: &EgressPolicy,
        limits: &Limits,
    ) -> Result<Self> {
        limits.endpoint_field("oauth2", &self)?;
        let destination = checked_url("oauth2.token_url", &self.token_url, egress, limits)?;
        if destination.credentials().is_some() {
            return Err(Error::invalid(
                "oauth2.token_url",
                "must not have a user name: give client_id and client_secret",
            ));
        }
        self.token_url = destination.url().into();
        for text in [&mut self.client_id, &mut self.client_secret] {
            *text = text.trim().into();
        }
        if self.client_id.is_empty() {
            return Err(Error::invalid("oauth2.client_id", "must not be blank"));
        }
        if matches!(&*self.client_secret, "" | HIDDEN) {
            // What was meant for one server must not be handed to another.
            let has_same_origin = |it: &&Self| {
                Destination::parse(&it.token_url).is_ok_and(|it| it.same_origin(&destination))
            };
            let required = || {
                Error::invalid(
                    "oauth2.client_secret",
                    "is required, since none is stored for this origin",
                )
            };
            self.client_secret =
                stored.filter(has_same_origin).ok_or_else(required)?.client_secret.clone();
        }
        Ok(self)
    }

    pub(super) fn shown(&self, sees_urls: bool) -> Self {
        let token_url = shown_url(&self.token_url, sees_urls);
        Self { token_url, client_secret: HIDDEN.into(), ..self.clone() }
    }
}
