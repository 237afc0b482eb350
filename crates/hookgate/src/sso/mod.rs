//! Single sign-on with OpenID Connect: the code flow, with PKCE, a state and a nonce.
//!
//! Those three wait in a cookie of the browser that is signing in, so any node can finish what
//! another began.

mod discovery;
mod id_token;

use anyhow::{Context, anyhow, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hookgate_gateway::{OAuth2, Person, Role, random_hex};
use http::{Request, StatusCode};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use self::{
    discovery::{Discovery, Metadata, PATIENCE},
    id_token::Expected,
};
use crate::{http_client::Http, settings::SsoArgs};

const USUAL_SCOPES: [&str; 3] = ["profile", "email", "groups"];

pub struct Provider {
    pub console_url: Option<String>,
    client_id: String,
    settings: SsoArgs,
    http: Http,
    discovery: Discovery,
}

pub struct Refusal {
    pub status: StatusCode,
    /// For the person at the browser.
    pub reason: String,
}

/// The query with which the provider sends the browser back.
#[derive(Deserialize)]
struct Answer {
    state: Option<String>,
    code: Option<String>,
    error: Option<String>,
}

/// What the provider gives for a code.
#[derive(Deserialize)]
struct Tokens {
    id_token: Option<String>,
    access_token: Option<String>,
    error: Option<String>,
}

impl Provider {
    /// It calls nobody yet, so that the gateway starts while the provider is away.
    pub fn new(settings: &SsoArgs, extra_roots_pem: &[u8]) -> anyhow::Result<Option<Self>> {
        let Some(issuer) = &settings.oidc_issuer else { return Ok(None) };
        let client_id = settings
            .oidc_client_id
            .clone()
            .context("with --oidc-issuer, give --oidc-client-id too")?;
        ensure!(
            !settings.oidc_role.is_empty(),
            "with --oidc-issuer, give --oidc-role too, or nobody can sign in"
        );
        let http = Http::new(extra_roots_pem)?.with_patience(PATIENCE);
        Ok(Some(Self {
            console_url: settings.console_url.clone(),
            client_id,
            settings: settings.clone(),
            discovery: Discovery::new(issuer.clone(), http.clone()),
            http,
        }))
    }

    /// Returns where to send the browser, and the attempt that it must bring back.
    pub async fn begin(&self, callback: &str) -> Result<(Url, String), Refusal> {
        Url::parse(callback).map_err(|_| refused("The request has no valid Host header."))?;
        let metadata = self.discovery.metadata().await.map_err(unreachable)?;
        let [state, nonce, verifier] = [(); 3].map(|()| random_hex::<32>());
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes()));
        let query = [
            ("response_type", "code"),
            ("client_id", &self.client_id),
            ("redirect_uri", callback),
            ("scope", &self.scope(&metadata)),
            ("state", &state),
            ("nonce", &nonce),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ];
        let url = Url::parse_with_params(&metadata.authorization_endpoint, query);
        Ok((url.map_err(unreachable)?, format!("{state}.{nonce}.{verifier}")))
    }

    pub async fn finish(
        &self,
        callback: &str,
        query: &str,
        attempt: Option<&str>,
    ) -> Result<Person, Refusal> {
        let answer = serde_urlencoded::from_str::<Answer>(query).ok();
        let attempt = Vec::from_iter(attempt.unwrap_or_default().split('.'));
        let (answer, nonce, verifier) = match (answer, &attempt[..]) {
            (Some(answer), &[state, nonce, verifier]) if answer.state.as_deref() == Some(state) => {
                (answer, nonce, verifier)
            }
            _ => {
                let reason = "This sign-in has already been used, has expired, or was begun in another browser. Begin it again.";
                return Err(Refusal { status: StatusCode::BAD_REQUEST, reason: reason.into() });
            }
        };
        let code = answer.code.ok_or_else(|| {
            refused(format!(
                "The identity provider has refused the sign-in: {}.",
                answer.error.unwrap_or_default()
            ))
        })?;
        let metadata = self.discovery.metadata().await.map_err(unreachable)?;
        let tokens =
            self.redeem(&metadata, &code, callback, verifier).await.map_err(unreachable)?;
        if let Some(error) = tokens.error {
            return Err(refused(format!(
                "The identity provider has refused the code ({error}). A code works only once, and only for a moment."
            )));
        }
        let token = tokens
            .id_token
            .ok_or_else(|| refused("The identity provider has sent no ID token."))?;
        let expected = Expected {
            provider: &metadata,
            keys: &self.discovery.keys(&metadata).await.map_err(unreachable)?,
            client_id: &self.client_id,
            client_secret: self.settings.oidc_client_secret.as_deref(),
            nonce,
        };
        let claims = expected
            .claims_of(&token)
            .map_err(|problem| refused(format!("The identity provider's token {problem}.")))?;
        self.person(&metadata, &claims, tokens.access_token.as_deref()).await
    }

    fn scope(&self, metadata: &Metadata) -> String {
        let offered = metadata.scopes_supported.iter().flatten();
        let wanted = match &self.settings.oidc_scope[..] {
            [] => Vec::from_iter(offered.filter(|it| USUAL_SCOPES.contains(&it.as_str()))),
            given => given.iter().filter(|it| *it != "openid").collect(),
        };
        wanted.into_iter().fold("openid".into(), |all, scope| all + " " + scope)
    }

    async fn redeem(
        &self,
        metadata: &Metadata,
        code: &str,
        callback: &str,
        verifier: &str,
    ) -> anyhow::Result<Tokens> {
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", callback),
            ("code_verifier", verifier),
        ];
        let mut request = Request::post(&metadata.token_endpoint)
            .header("accept", "application/json")
            .header("content-type", "application/x-www-form-urlencoded");
        let methods = metadata.token_endpoint_auth_methods_supported.as_ref();
        let takes_basic =
            methods.is_none_or(|all| all.iter().any(|it| it == "client_secret_basic"));
        match self.settings.oidc_client_secret.as_deref() {
            Some(secret) if takes_basic => {
                let basic = OAuth2::basic_credentials(&self.client_id, secret);
                request = request.header("authorization", basic);
            }
            secret => {
                form.push(("client_id", &self.client_id));
                form.extend(secret.map(|secret| ("client_secret", secret)));
            }
        }
        let request = request.body(serde_urlencoded::to_string(form)?.into())?;
        let reply = self.http.fetch(request).await?;
        // The parser's own error could quote a token.
        let tokens = serde_json::from_slice::<Tokens>(reply.body()).ok();
        tokens
            .filter(|it| reply.status().is_success() || it.error.is_some())
            .with_context(|| format!("its token endpoint has answered {}", reply.status()))
    }

    async fn person(
        &self,
        metadata: &Metadata,
        claims: &Value,
        access_token: Option<&str>,
    ) -> Result<Person, Refusal> {
        let text = |claims: &Value, name| claims[name].as_str().map(str::to_owned);
        let (mut groups, mut email) = (self.groups(claims), text(claims, "email"));
        // Some providers tell these only when they are asked.
        if (groups.is_none() || email.is_none())
            && let Some(url) = &metadata.userinfo_endpoint
        {
            let info = self.discovery.get::<Value>(url, access_token).await.and_then(|info| {
                let is_theirs = info["sub"] == claims["sub"];
                is_theirs.then_some(info).ok_or(anyhow!("its user info is about somebody else"))
            });
            match info {
                Ok(info) => {
                    groups = groups.or(self.groups(&info));
                    email = email.or(text(&info, "email"));
                }
                Err(error) if groups.is_none() => return Err(unreachable(error)),
                Err(_) => {}
            }
        }
        let (id, groups) = (text(claims, "sub").unwrap_or_default(), groups.unwrap_or_default());
        let name = email.or(text(claims, "preferred_username"));
        let has = |role: &&Role| {
            self.settings
                .oidc_role
                .iter()
                .any(|(group, its)| its == *role && groups.contains(group))
        };
        let role = *Role::ALL.iter().find(has).ok_or_else(|| {
            refused(format!(
                "{} has no role here. Ask whoever runs this gateway to give one of your groups a role, with --oidc-role.",
                name.as_ref().unwrap_or(&id)
            ))
        })?;
        Ok(Person { id, name, role })
    }

    /// The claim's name may be a path with dots, such as Keycloak's `realm_access.roles`.
    fn groups(&self, claims: &Value) -> Option<Vec<String>> {
        let name = &self.settings.oidc_groups_claim;
        let found = claims
            .get(name)
            .or_else(|| name.split('.').try_fold(claims, |it, step| it.get(step)))?;
        let all = found.as_array().map_or(std::slice::from_ref(found), Vec::as_slice);
        Some(all.iter().filter_map(Value::as_str).map(Into::into).collect())
    }
}

fn refused(reason: impl Into<String>) -> Refusal {
    let reason = reason.into();
    tracing::warn!(reason, "a sign-in was refused");
    Refusal { status: StatusCode::FORBIDDEN, reason }
}

fn unreachable(error: impl Into<anyhow::Error>) -> Refusal {
    tracing::warn!(error = format!("{:#}", error.into()), "cannot use the identity provider");
    let reason = "The identity provider cannot be reached, or its answer cannot be used. The gateway's log has the cause.";
    Refusal { status: StatusCode::BAD_GATEWAY, reason: reason.into() }
}
