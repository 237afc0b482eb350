//! In Svix's API, the application in a request's path decides which tenant the caller acts for.

use axum::{
    extract::{FromRequestParts, RawPathParams},
    http::request::Parts,
};
use hookgate_gateway::{Caller, DEFAULT_TENANT, Endpoint, Error, Message, Result, Right};

use super::{App, auth, problem::Problem};

/// A caller at work for the path's application, and the other ids in that path.
pub struct Scope {
    pub caller: Caller,
    path: Path,
}

pub struct Path(RawPathParams);

impl FromRequestParts<App> for Path {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let params = RawPathParams::from_request_parts(parts, app).await;
        // An empty id usually comes from an unset variable, and must not pass for no id at all.
        let whole = params.ok().filter(|params| params.iter().all(|(_, value)| !value.is_empty()));
        Ok(whole.map(Self).ok_or_else(|| Error::not_found("id"))?)
    }
}

impl Path {
    /// It is empty if the route has no such part.
    pub fn part(&self, name: &str) -> &str {
        self.0.iter().find(|(key, _)| *key == name).map_or("", |(_, value)| value)
    }
}

impl Scope {
    /// Whether the route is one for operational webhooks, which have no application.
    pub fn is_operational(&self) -> bool {
        self.path.part("app_id").is_empty()
    }

    pub fn part(&self, name: &str) -> String {
        self.path.part(name).into()
    }

    pub async fn endpoint(&self, app: &App) -> Result<Endpoint> {
        app.endpoints.get_by_alias(self.caller.clone(), self.part("endpoint_id")).await
    }

    pub async fn message(&self, app: &App) -> Result<Message> {
        app.messages.get(self.caller.clone(), self.part("msg_id")).await
    }
}

pub async fn in_application(parts: &mut Parts, app: &App, right: Right) -> Result<Scope, Problem> {
    let (principal, path) =
        (auth::principal(parts, app).await?, Path::from_request_parts(parts, app).await?);
    principal.require(right)?;
    let caller = match path.part("app_id") {
        "" => app.access.caller(principal, Some(DEFAULT_TENANT)).await?,
        alias => app.access.caller_by_alias(principal, alias).await?,
    };
    Ok(Scope { caller: auth::admit(parts, app, caller).await?, path })
}

/// A caller whose application may not exist yet, because the request's body can create it.
pub struct Newcomer {
    /// It acts for the application only if that `exists`.
    pub caller: Caller,
    pub exists: bool,
    pub alias: String,
}

pub async fn as_newcomer(parts: &mut Parts, app: &App, right: Right) -> Result<Newcomer, Problem> {
    let principal = auth::entitled(parts, app, right).await?;
    let alias = Path::from_request_parts(parts, app).await?.part("app_id").to_owned();
    let (caller, exists) = match app.access.caller_by_alias(principal.clone(), &alias).await {
        Err(error) if error.code == "not_found" => (Caller::without_tenant(principal), false),
        found => (found?, true),
    };
    Ok(Newcomer { caller: auth::admit(parts, app, caller).await?, exists, alias })
}
