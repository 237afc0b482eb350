//! Single sign-on with OpenID Connect: the code flow, with PKCE, a state and a nonce.
//!
//! Those three wait in a cookie of the browser that is signing in, so any node can finish what
//! another began.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use hookgate_gateway::{Person, Role};
use http::StatusCode;
use openidconnect::{
    AdditionalClaims, AuthorizationCode, ClaimsVerificationError, ClientId, ClientSecret,
    CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IdToken,
    IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl,
    RequestTokenError, Scope, TokenResponse, UserInfoClaims,
    core::{
        CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim,
        CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm, CoreProviderMetadata,
        CoreTokenResponse,
    },
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Mutex;
use url::Url;

use crate::{fetch::Fetcher, settings::SsoArgs};

const PATIENCE: Duration = Duration::from_secs(10);
/// Anybody can begin a sign-in, and must not be able to make us ask the provider each time.
const METADATA_LIFE: Duration = Duration::from_secs(60);

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

/// Providers differ in where they put the groups, so all claims are kept.
#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims(Value);

impl AdditionalClaims for OtherClaims {}

type Token = IdToken<
    OtherClaims,
    CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm,
    CoreJwsSigningAlgorithm,
>;

pub struct Provider {
    pub console_url: Option<String>,
    issuer: IssuerUrl,
    client_id: ClientId,
    settings: SsoArgs,
    fetcher: Fetcher,
    metadata: Mutex<Option<(Instant, Arc<CoreProviderMetadata>)>>,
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
        Ok(Some(Self {
            console_url: settings.console_url.clone(),
            issuer: IssuerUrl::new(issuer.clone())?,
            client_id: ClientId::new(client_id),
            settings: settings.clone(),
            fetcher: Fetcher::new(extra_roots_pem)?,
            metadata: Mutex::default(),
        }))
    }

    /// Returns where to send the browser, and the attempt that it must bring back.
    pub async fn begin(&self, callback: &str) -> Result<(Url, String), Refusal> {
        let metadata = self.metadata(METADATA_LIFE).await?;
        let offered = metadata.scopes_supported().into_iter().flatten();
        let scopes = match &self.settings.oidc_scope[..] {
            [] => offered
                .filter(|it| ["profile", "email", "groups"].contains(&it.as_str()))
                .cloned()
                .collect(),
            given => {
                Vec::from_iter(given.iter().filter(|it| *it != "openid").cloned().map(Scope::new))
            }
        };
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (url, state, nonce) = self
            .client(&metadata, callback)?
            .authorize_url(
                CoreAuthenticationFlow::AuthorizationCode,
                CsrfToken::new_random,
                Nonce::new_random,
            )
            .add_scopes(scopes)
            .set_pkce_challenge(challenge)
            .url();
        Ok((url, format!("{}.{}.{}", state.secret(), nonce.secret(), verifier.secret())))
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
                (answer, Nonce::new(nonce.into()), PkceCodeVerifier::new(verifier.into()))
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
        let client = self.client(&*self.metadata(METADATA_LIFE).await?, callback)?;
        let exchange = client.exchange_code(AuthorizationCode::new(code)).map_err(unreachable)?;
        let tokens =
            exchange.set_pkce_verifier(verifier).request_async(&|request| self.call(request)).await;
        let tokens = tokens.map_err(|error| match error {
            RequestTokenError::ServerResponse(reply) => refused(format!(
                "The identity provider has refused the code ({}). A code works only once, and only for a moment.",
                reply.error()
            )),
            other => unreachable(other),
        })?;
        // Read again, so that a key which the provider has just added or withdrawn counts.
        let metadata = self.metadata(Duration::ZERO).await?;
        self.person(&metadata, &self.client(&metadata, callback)?, &tokens, &nonce).await
    }

    async fn person(
        &self,
        metadata: &CoreProviderMetadata,
        client: &Client,
        tokens: &CoreTokenResponse,
        nonce: &Nonce,
    ) -> Result<Person, Refusal> {
        let token = tokens
            .id_token()
            .ok_or_else(|| refused("The identity provider has sent no ID token."))?;
        let token: Token = token.to_string().parse().map_err(unreachable)?;
        let algorithms = metadata.id_token_signing_alg_values_supported().iter().cloned();
        let verifier = client.id_token_verifier().set_allowed_algs(algorithms);
        let claims = token.claims(&verifier, nonce).map_err(invalid_token)?;
        let mut groups = self.groups(claims.additional_claims());
        let mut email = claims.email().map(|it| it.to_string());
        // Some providers tell these only when they are asked.
        if (groups.is_none() || email.is_none())
            && let Ok(request) =
                client.user_info(tokens.access_token().clone(), Some(claims.subject().clone()))
        {
            let info: Result<UserInfoClaims<OtherClaims, CoreGenderClaim>, _> =
                request.request_async(&|request| self.call(request)).await;
            match info {
                Ok(info) => {
                    groups = groups.or(self.groups(info.additional_claims()));
                    email = email.or(info.email().map(|it| it.to_string()));
                }
                Err(error) if groups.is_none() => return Err(unreachable(error)),
                Err(_) => {}
            }
        }
        let (id, groups) = (claims.subject().to_string(), groups.unwrap_or_default());
        let name = email.or(claims.preferred_username().map(|it| it.to_string()));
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
    fn groups(&self, OtherClaims(claims): &OtherClaims) -> Option<Vec<String>> {
        let name = &self.settings.oidc_groups_claim;
        let found = claims
            .get(name)
            .or_else(|| name.split('.').try_fold(claims, |it, step| it.get(step)))?;
        let all = found.as_array().map_or(std::slice::from_ref(found), Vec::as_slice);
        Some(all.iter().filter_map(Value::as_str).map(Into::into).collect())
    }

    fn client(&self, metadata: &CoreProviderMetadata, callback: &str) -> Result<Client, Refusal> {
        let secret = self.settings.oidc_client_secret.clone().map(ClientSecret::new);
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic =
            methods.is_none_or(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let client =
            CoreClient::from_provider_metadata(metadata.clone(), self.client_id.clone(), secret)
                .set_redirect_uri(
                    RedirectUrl::new(callback.into())
                        .map_err(|_| refused("The request has no valid Host header."))?,
                );
        Ok(if takes_basic {
            client
        } else {
            client.set_auth_type(openidconnect::AuthType::RequestBody)
        })
    }

    /// With the provider's keys.
    async fn metadata(&self, oldest: Duration) -> Result<Arc<CoreProviderMetadata>, Refusal> {
        let discover = async {
            let mut known = self.metadata.lock().await;
            if let Some((_, metadata)) =
                known.as_ref().filter(|(read_at, _)| read_at.elapsed() < oldest)
            {
                return Ok(metadata.clone());
            }
            let call = |request| self.call(request);
            let found = CoreProviderMetadata::discover_async(self.issuer.clone(), &call).await;
            Ok(known.insert((Instant::now(), found.map_err(unreachable)?.into())).1.clone())
        };
        tokio::time::timeout(2 * PATIENCE, discover).await.map_err(unreachable)?
    }

    fn call(
        &self,
        request: HttpRequest,
    ) -> impl Future<Output = std::io::Result<HttpResponse>> + Send + use<> {
        let reply = self.fetcher.clone().send(request.map(Into::into), PATIENCE);
        async { Ok(reply.await?.map(Into::into)) }
    }
}

fn invalid_token(error: ClaimsVerificationError) -> Refusal {
    let problem = match &error {
        ClaimsVerificationError::InvalidAudience(_) => {
            "is meant for another audience than this gateway"
        }
        ClaimsVerificationError::Expired(_) => "has expired, so one of the two clocks may be wrong",
        ClaimsVerificationError::InvalidIssuer(_) => "is from another issuer",
        ClaimsVerificationError::InvalidNonce(_) => "belongs to another sign-in",
        ClaimsVerificationError::SignatureVerification(_) => "has no valid signature",
        _ => "is not valid",
    };
    refused(format!("The identity provider's token {problem}."))
}

fn refused(reason: impl Into<String>) -> Refusal {
    let reason = reason.into();
    tracing::warn!(reason, "a sign-in was refused");
    Refusal { status: StatusCode::FORBIDDEN, reason }
}

fn unreachable(error: impl std::error::Error + Send + Sync + 'static) -> Refusal {
    tracing::warn!(
        error = format!("{:#}", anyhow::Error::new(error)),
        "cannot use the identity provider"
    );
    let reason = "The identity provider cannot be reached, or its answer cannot be used. The gateway's log has the cause.";
    Refusal { status: StatusCode::BAD_GATEWAY, reason: reason.into() }
}
