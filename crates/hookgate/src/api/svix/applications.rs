//! Applications, which are tenants.

use axum::{Router, extract::State, routing::get};
use hookgate_gateway::{
    Aliases, Caller, DEFAULT_TENANT, Error, ErrorKind, Metadata, Order, Result, Right,
    TENANT_PREFIX, Tenant, TenantInput, TenantQuery, Time,
};
use serde::{Deserialize, Serialize};

use super::{
    lists::{ListOut, Paging},
    requests::{Body, Params, rate_limit, shown_rate},
};
use crate::api::{App, may, replies::*, svix_callers::Newcomer, wire::given};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/app", get(list).post(create))
        .route("/app/{app_id}", get(read).put(upsert).patch(patch).delete(delete))
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ApplicationIn {
    #[serde(deserialize_with = "given")]
    name: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    uid: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    metadata: Option<Option<Metadata>>,
    #[serde(deserialize_with = "given")]
    throttle_rate: Option<Option<u32>>,
    #[serde(deserialize_with = "given")]
    rate_limit: Option<Option<u32>>,
}

impl ApplicationIn {
    fn changes(self) -> Result<TenantInput> {
        if self.name == Some(None) {
            return Err(Error::invalid("name", "is required"));
        }
        let Self { name, uid, metadata, .. } = self;
        let rate_limit = rate_limit(self.throttle_rate, self.rate_limit);
        Ok(TenantInput { name, uid, metadata, rate_limit, ..TenantInput::default() })
    }

    /// It resets what it leaves out.
    fn whole(mut self) -> Result<TenantInput> {
        self.name.get_or_insert_default();
        self.uid.get_or_insert_default();
        self.metadata.get_or_insert_default();
        self.throttle_rate.get_or_insert_default();
        self.changes()
    }

    /// For the application that a path names. That name is its uid, unless it is an id.
    fn named(mut self, alias: &str) -> Result<TenantInput> {
        if !alias.starts_with(TENANT_PREFIX) {
            self.uid.get_or_insert_default().get_or_insert(alias.into());
        }
        self.whole()
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ApplicationOut {
    id: String,
    uid: Option<String>,
    name: String,
    metadata: Metadata,
    throttle_rate: Option<u32>,
    rate_limit: Option<u32>,
    created_at: Time,
    updated_at: Time,
}

impl From<Tenant> for ApplicationOut {
    fn from(tenant: Tenant) -> Self {
        let rate = shown_rate(tenant.settings.rate_limit.as_ref());
        Self {
            id: tenant.lasting_id,
            uid: tenant.uid,
            name: tenant.name.unwrap_or(tenant.id),
            metadata: tenant.settings.metadata,
            throttle_rate: rate,
            rate_limit: rate,
            created_at: tenant.created_at,
            updated_at: tenant.updated_at,
        }
    }
}

/// The id for a new object: that in the path, so that an import keeps it, or else a new one.
pub fn id_for(alias: &str, prefix: &str) -> String {
    if alias.starts_with(prefix) { alias.into() } else { Aliases::new_lasting_id(prefix) }
}

/// The tenant `default` is the operator's own. A customer with that uid must not be taken for it.
fn check_not_reserved(uid: &str) -> Result<()> {
    match uid.trim() {
        DEFAULT_TENANT => {
            Err(Error::conflict("duplicate_id", "uid: default is reserved for your own tenant"))
        }
        _ => Ok(()),
    }
}

impl Newcomer {
    /// The caller in its application, which `given` creates if need be.
    pub async fn settle(self, app: &App, given: Option<ApplicationIn>) -> Result<Caller> {
        let Self { caller, exists, alias } = self;
        given.iter().try_for_each(|_| check_not_reserved(&alias))?;
        if exists {
            return Ok(caller);
        }
        let (principal, request_id) = (caller.principal.clone(), caller.request_id);
        let given = given
            .filter(|_| principal.tenant_id.is_none())
            .ok_or_else(|| Error::not_found("application"))?;
        principal.require(Right::Tenants)?;
        let input = TenantInput { id: Some(id_for("", TENANT_PREFIX)), ..given.named(&alias)? };
        if input.uid.as_ref().and_then(Option::as_ref) != Some(&alias) {
            return Err(Error::invalid("application.uid", "must be the one in the path"));
        }
        match Box::pin(app.tenants.create(caller, input)).await {
            Err(error) if error.kind != ErrorKind::Conflict => return Err(error),
            _ => {}
        }
        let mut caller = app.access.caller_by_alias(principal, &alias).await?;
        caller.request_id = request_id;
        Ok(caller)
    }
}

async fn list(
    State(app): State<App>,
    _: may::SvixListApps,
    params: Params,
) -> Reply<ListOut<ApplicationOut>> {
    let paging = Paging::new(&params, Order::Ascending)?;
    let query = TenantQuery {
        q: None,
        with_endpoints: params.flag("exclude_apps_with_no_endpoints", false)?,
        with_active_endpoints: params.flag("exclude_apps_with_disabled_endpoints", false)?,
        only_customers: true,
    };
    let found = app.tenants.list(query, paging.page.clone()).await?;
    paging.reply(found, |tenant| (tenant.cursor.clone(), tenant.into()))
}

async fn create(
    State(app): State<App>,
    may::SvixCreateApp(caller): may::SvixCreateApp,
    params: Params,
    Body(body): Body<ApplicationIn>,
) -> ReplyWith<ApplicationOut> {
    let input = TenantInput { id: Some(id_for("", TENANT_PREFIX)), ..body.value.whole()? };
    let (uid, principal) = (input.uid.clone().flatten(), caller.principal.clone());
    uid.iter().try_for_each(|uid| check_not_reserved(uid))?;
    let may_exist = params.flag("get_if_exists", false)?;
    match (app.tenants.create(caller.with_repeats(body.repeatable), input).await, uid) {
        (Err(error), Some(uid)) if may_exist && error.code == "duplicate_id" => {
            let id = app.access.caller_by_alias(principal, uid.trim()).await?.tenant_id()?;
            created_or_replaced(Ok((app.tenants.get(id).await?, false)))
        }
        (result, _) => created(result),
    }
}

async fn read(
    State(app): State<App>,
    may::SvixReadApp(scope): may::SvixReadApp,
) -> Reply<ApplicationOut> {
    ok(app.tenants.get(scope.caller.tenant_id()?).await)
}

async fn upsert(
    State(app): State<App>,
    may::SvixUpsertApp(newcomer): may::SvixUpsertApp,
    Body(body): Body<ApplicationIn>,
) -> ReplyWith<ApplicationOut> {
    let Newcomer { caller, exists, alias } = newcomer;
    check_not_reserved(&alias)?;
    let input = body.value.named(&alias)?;
    let saved = match exists {
        true => app.tenants.update(caller.clone(), caller.tenant_id()?, input).await,
        false => {
            let input = TenantInput { id: Some(id_for(&alias, TENANT_PREFIX)), ..input };
            app.tenants.create(caller, input).await
        }
    };
    created_or_replaced(saved.map(|tenant| (tenant, !exists)))
}

async fn patch(
    State(app): State<App>,
    may::SvixPatchApp(scope): may::SvixPatchApp,
    Body(body): Body<ApplicationIn>,
) -> Reply<ApplicationOut> {
    let id = scope.caller.tenant_id()?;
    check_not_reserved(&id)?;
    ok(app.tenants.update(scope.caller, id, body.value.changes()?).await)
}

async fn delete(
    State(app): State<App>,
    may::SvixDeleteApp(scope): may::SvixDeleteApp,
) -> NoContent {
    no_content(app.tenants.erase(scope.caller.clone(), scope.caller.tenant_id()?).await.map(drop))
}
