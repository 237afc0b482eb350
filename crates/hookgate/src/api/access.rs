//! The routes for keys and portal links.

use std::sync::Arc;

use axum::{Json, extract::State};
use hookgate_gateway::{self as gateway, ActorKind};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    App, Routes,
    extract::{IdBeforeQuery, Input, Paged, Query},
    may,
    replies::*,
    wire::{PageParams, Time},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_key, list_keys))
        .routes(routes!(revoke_key))
        .routes(routes!(create_portal_link))
}

pub fn whoami_route() -> Routes {
    Routes::new().routes(routes!(whoami))
}

word!(Scope);
word!(Kind);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct KeyInput {
    scope: Scope,
    /// Only the admin can make one.
    all_tenants: Option<bool>,
    /// Lets a key for all tenants with the scope `manage` list, create and rename tenants.
    create_tenants: Option<bool>,
    name: Option<String>,
    tenant_id: Option<String>,
    /// It is never later than the end of the key that makes this one.
    expires_at: Option<Time>,
}

impl From<KeyInput> for gateway::KeyInput {
    fn from(
        KeyInput { scope, all_tenants, create_tenants, name, tenant_id, expires_at }: KeyInput,
    ) -> Self {
        let [all_tenants, create_tenants] =
            [all_tenants, create_tenants].map(Option::unwrap_or_default);
        Self {
            scope: scope.0,
            all_tenants,
            create_tenants,
            name,
            tenant_id,
            expires_at: expires_at.map(|time| time.0),
        }
    }
}

#[derive(Serialize, ToSchema)]
struct Key {
    id: String,
    tenant_id: Option<String>,
    scope: Scope,
    all_tenants: bool,
    create_tenants: bool,
    name: Option<String>,
    /// The key that made it, or null for the admin key and for a person.
    made_by: Option<KeyMaker>,
    created_at: Time,
    expires_at: Option<Time>,
    /// To the minute.
    last_used_at: Option<Time>,
    /// Shown once, when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct KeyMaker {
    id: String,
    /// Null if it has none, was revoked, or is not in the caller's list.
    name: Option<String>,
}

impl From<gateway::Key> for Key {
    fn from(key: gateway::Key) -> Self {
        Self {
            id: key.id,
            all_tenants: key.tenant_id.is_none(),
            tenant_id: key.tenant_id,
            scope: Scope(key.scope),
            create_tenants: key.create_tenants,
            name: key.name,
            made_by: key.made_by.map(|maker| KeyMaker { id: maker.id, name: maker.name }),
            created_at: Time(key.created_at),
            expires_at: key.expires_at.map(Time),
            last_used_at: key.last_used_at.map(Time),
            key: key.key,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Revocation {
    /// Spares the keys that this key made.
    keep_made: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PortalLinkInput {
    /// Its user can look, but change and send nothing.
    read_only: Option<bool>,
    #[schema(default = 3600, minimum = 1, maximum = 604800)]
    expires_in_seconds: Option<u32>,
    /// An event type that was given feature flags through Svix's API is shown only with one of them.
    feature_flags: Option<Vec<String>>,
    tenant_id: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct PortalLink {
    url: String,
    read_only: bool,
    expires_at: Time,
}

impl From<gateway::PortalLink> for PortalLink {
    fn from(link: gateway::PortalLink) -> Self {
        Self { url: link.url, read_only: link.read_only, expires_at: Time(link.expires_at) }
    }
}

list_reply!(KeyList { keys: Key });

#[derive(Serialize, ToSchema)]
struct Identity {
    kind: Kind,
    #[schema(value_type = Option<String>)]
    tenant_id: Option<Arc<str>>,
    scope: Scope,
    all_tenants: bool,
    create_tenants: bool,
    /// When the key or the portal link ends.
    expires_at: Option<Time>,
    /// How the names of the `nextpdf` format's headers start.
    header_prefix: String,
    /// Whether it may set an endpoint's `transform`, as far as `--portal-transforms` decides that.
    transforms: bool,
    /// Who has signed in through the identity provider.
    person: Option<Person>,
    public_url: String,
    version: &'static str,
}

#[derive(Serialize, ToSchema)]
struct Person {
    id: String,
    name: Option<String>,
}

/// Create a key
#[utoipa::path(post, path = "/keys", request_body = KeyInput,
    responses((status = 201, description = "The key, shown this once", body = Key)))]
async fn create_key(
    State(app): State<App>,
    may::CreateKey(caller): may::CreateKey,
    input: Input<KeyInput>,
) -> ReplyWith<Key> {
    created(app.keys.create(caller, input.value.into()).await)
}

/// List keys
#[utoipa::path(get, path = "/keys", params(PageParams), responses((status = 200, description = "A page", body = KeyList)))]
async fn list_keys(
    State(app): State<App>,
    may::ListKeys(caller): may::ListKeys,
    Paged(_, page): Paged,
) -> Reply<KeyList> {
    ok(app.keys.list(caller, page).await)
}

/// Revoke a key
///
/// Its sign-ins, its portal links and the keys that it made end with it.
#[utoipa::path(delete, path = "/keys/{id}", params(("id" = String, Path), Revocation), responses((status = 204, description = "Revoked")))]
async fn revoke_key(
    State(app): State<App>,
    may::RevokeKey(caller): may::RevokeKey,
    IdBeforeQuery(id): IdBeforeQuery<String>,
    Query(how): Query<Revocation>,
) -> NoContent {
    no_content(app.keys.revoke(caller, id, how.keep_made == Some(true)).await)
}

/// Create a link to the tenant's portal
///
/// The tenant `default` is your own, and has no portal.
#[utoipa::path(post, path = "/portal-links", request_body = PortalLinkInput,
    responses((status = 201, description = "The link", body = PortalLink)))]
async fn create_portal_link(
    State(app): State<App>,
    may::CreatePortalLink(caller): may::CreatePortalLink,
    input: Input<PortalLinkInput>,
) -> ReplyWith<PortalLink> {
    let PortalLinkInput { tenant_id, read_only, expires_in_seconds, feature_flags } = input.value;
    let (read_only, feature_flags) =
        (read_only.unwrap_or_default(), feature_flags.unwrap_or_default());
    let input = gateway::PortalLinkInput {
        tenant_id,
        read_only,
        expires_in_seconds,
        feature_flags,
        name: None,
        is_svix_token: false,
    };
    created(app.keys.create_portal_link(caller, input).await)
}

/// Describe the calling key
#[utoipa::path(get, path = "/whoami", responses((status = 200, description = "What it stands for", body = Identity)))]
async fn whoami(State(app): State<App>, may::Whoami(caller): may::Whoami) -> Json<Identity> {
    let principal = caller.principal;
    let gateway::Actor { kind, id, name } = principal.actor.clone();
    Json(Identity {
        kind: Kind(principal.kind),
        tenant_id: principal.tenant_id.clone(),
        scope: Scope(principal.scope),
        all_tenants: principal.tenant_id.is_none(),
        create_tenants: principal.create_tenants,
        expires_at: principal.ends_at().map(Time),
        transforms: principal.kind != gateway::Kind::Portal || app.config.portal_transforms,
        header_prefix: app.config.header_prefix.to_string(),
        person: (kind == ActorKind::Person).then_some(Person { id, name }),
        public_url: app.config.public_url.clone(),
        version: env!("CARGO_PKG_VERSION"),
    })
}
