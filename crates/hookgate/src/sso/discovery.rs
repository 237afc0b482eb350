//! What an identity provider says about itself, and the keys that it signs with.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::Request;
use jsonwebtoken::jwk::Jwk;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::http_client::Http;

/// For an answer of the provider, and for the turn to ask for one.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
pub(super) struct Metadata {
    pub issuer: String,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub userinfo_endpoint: Option<String>,
    pub scopes_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub id_token_signing_alg_values_supported: Vec<String>,
    jwks_uri: String,
}

pub(super) struct Discovery {
    issuer: String,
    http: Http,
    known: Mutex<Option<(Instant, Arc<Metadata>)>>,
}

impl Discovery {
    /// Anybody can begin a sign-in, and must not be able to make us ask the provider each time.
    const METADATA_LIFE: Duration = Duration::from_secs(60);

    pub fn new(issuer: String, http: Http) -> Self {
        Self { issuer, http, known: Mutex::default() }
    }

    pub async fn metadata(&self) -> Result<Arc<Metadata>> {
        let turn = tokio::time::timeout(PATIENCE, self.known.lock()).await;
        let mut known = turn.context("earlier calls are still waiting for it")?;
        if let Some((read_at, metadata)) = &*known
            && read_at.elapsed() < Self::METADATA_LIFE
        {
            return Ok(metadata.clone());
        }
        let url = format!("{}/.well-known/openid-configuration", self.issuer.trim_end_matches('/'));
        let metadata: Metadata = self.get(&url, None).await?;
        ensure!(
            metadata.issuer == self.issuer,
            "it calls itself {:?}, but --oidc-issuer is {:?}",
            metadata.issuer,
            self.issuer
        );
        Ok(known.insert((Instant::now(), metadata.into())).1.clone())
    }

    /// They are read for each token, so that a key which was just added or withdrawn counts.
    pub async fn keys(&self, metadata: &Metadata) -> Result<Vec<Jwk>> {
        #[derive(Deserialize)]
        struct KeySet {
            keys: Vec<Value>,
        }

        // A key of a kind that we do not know must not hide the others.
        let KeySet { keys } = self.get(&metadata.jwks_uri, None).await?;
        Ok(keys.into_iter().filter_map(|key| serde_json::from_value(key).ok()).collect())
    }

    pub async fn get<T: DeserializeOwned>(&self, url: &str, bearer: Option<&str>) -> Result<T> {
        let mut request = Request::get(url).header("accept", "application/json");
        if let Some(token) = bearer {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let reply = self.http.fetch(request.body(Bytes::new())?).await?;
        ensure!(reply.status().is_success(), "{url} has answered {}", reply.status());
        serde_json::from_slice(reply.body()).with_context(|| format!("cannot read {url}"))
    }
}
