//! How an endpoint's OAuth2 client and its TLS settings look in JSON.

use hookgate_gateway as gateway;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::api::wire::Time;

/// The client-credentials grant. Its token is sent as a bearer token.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OAuth2 {
    token_url: String,
    client_id: String,
    /// Write-only. In a change it stays if it is left out, unless `token_url` moves to another origin.
    #[serde(skip_serializing_if = "Option::is_none")]
    client_secret: Option<String>,
    scope: Option<String>,
    audience: Option<String>,
    /// Sends the client's id and secret in the form, rather than as Basic authentication.
    credentials_in_body: Option<bool>,
}

impl From<OAuth2> for gateway::OAuth2 {
    fn from(given: OAuth2) -> Self {
        Self {
            token_url: given.token_url,
            client_id: given.client_id,
            client_secret: given.client_secret.unwrap_or_default(),
            scope: given.scope,
            audience: given.audience,
            credentials_in_body: given.credentials_in_body.unwrap_or_default(),
        }
    }
}

impl From<gateway::OAuth2> for OAuth2 {
    fn from(
        gateway::OAuth2 { token_url, client_id, scope, audience, credentials_in_body, .. }: gateway::OAuth2,
    ) -> Self {
        Self {
            token_url,
            client_id,
            client_secret: None,
            scope,
            audience,
            credentials_in_body: Some(credentials_in_body),
        }
    }
}

/// Each part is PEM.
#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TlsInput {
    /// Roots that are trusted for this endpoint alone, beside the usual ones.
    ca: Option<String>,
    /// A client certificate, which its intermediates may follow.
    certificate: Option<String>,
    /// Its private key. It is write-only, and in a change it stays if it is left out.
    key: Option<String>,
}

impl From<TlsInput> for gateway::Tls {
    fn from(TlsInput { ca, certificate, key }: TlsInput) -> Self {
        Self { ca, certificate, key }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Tls {
    ca: Option<String>,
    certificate: Option<String>,
    /// When the client certificate expires.
    expires_at: Option<Time>,
}

impl From<gateway::ShownTls> for Tls {
    fn from(gateway::ShownTls { ca, certificate, expires_at }: gateway::ShownTls) -> Self {
        Self { ca, certificate, expires_at: expires_at.map(Time) }
    }
}
