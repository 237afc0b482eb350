//! Finds a request's caller from its key or its cookie, and checks a right.

use std::sync::Arc;

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, HeaderName, header, request::Parts},
};
use cookie::Cookie;
use hookgate_gateway::{Caller, Error, ErrorKind, Kind, Principal, Result, Right};
use url::Url;

use super::{App, budget::Owner, peer::Peer, problem::Problem, reply_memory::LargeReply};

pub const SESSION_COOKIE: &str = "hookgate_session";
const TENANT: HeaderName = HeaderName::from_static("hookgate-tenant");

/// Marks the routes under `/portal/api`, which face the internet and take no other key.
#[derive(Clone)]
pub struct PortalOnly;

/// The caller acts for its own tenant, or for the one that the request names.
pub async fn in_tenant(parts: &mut Parts, app: &App, right: Right) -> Result<Caller, Problem> {
    let principal = entitled(parts, app, right).await?;
    let tenant = parts.headers.get(TENANT).map(|name| String::from_utf8_lossy(name.as_bytes()));
    let caller = app.access.caller(principal, tenant.as_deref()).await?;
    admit(parts, app, caller).await
}

/// The caller acts for all the tenants that its key is for.
pub async fn across_tenants(parts: &mut Parts, app: &App, right: Right) -> Result<Caller, Problem> {
    let principal = entitled(parts, app, right).await?;
    let reach = principal.tenant_id.is_none().then_some("*");
    admit(parts, app, app.access.caller(principal, reach).await?).await
}

/// For work that belongs to no single tenant.
pub async fn anywhere(parts: &mut Parts, app: &App, right: Right) -> Result<Caller, Problem> {
    let caller = without_waiting(parts, app, right).await?;
    admit(parts, app, caller).await
}

/// Like [`anywhere`], for a small reply, which must not wait for the memory of large ones.
pub async fn without_waiting(parts: &Parts, app: &App, right: Right) -> Result<Caller, Problem> {
    Ok(Caller::without_tenant(entitled(parts, app, right).await?))
}

/// Charges the request's memory to the caller.
pub async fn admit(parts: &mut Parts, app: &App, mut caller: Caller) -> Result<Caller, Problem> {
    caller.request_id = Some(Peer::of(&parts.extensions).admit(Owner::of(&caller)));
    if parts.method.is_safe() {
        LargeReply::from_request_parts(parts, app).await?;
    }
    Ok(caller)
}

/// The route faces the internet, so any key but a poll endpoint's token gets the answer of a wrong one.
pub async fn as_worker(parts: &mut Parts, app: &App, right: Right) -> Result<Caller, Problem> {
    match app.access.authenticate(bearer(&parts.headers).unwrap_or_default()).await {
        Ok(principal) if principal.require(right).is_ok() => {
            admit(parts, app, Caller::without_tenant(principal)).await
        }
        Err(error) if error.kind != ErrorKind::Unauthorized => Err(error.into()),
        _ => Err(Error::unauthorized(
            "Send a poll endpoint's token, as the header `Authorization: Bearer TOKEN`.",
        )
        .into()),
    }
}

/// It works while the store is away.
pub async fn as_scraper(parts: &mut Parts, app: &App, right: Right) -> Result<Caller, Problem> {
    let principal = match bearer(&parts.headers) {
        Some(key) => app.access.authenticate_scrape(key).await?,
        None => principal(parts, app).await?,
    };
    principal.require(right)?;
    Ok(Caller::without_tenant(principal))
}

/// The request's principal, if it has the right.
pub async fn entitled(parts: &Parts, app: &App, right: Right) -> Result<Arc<Principal>> {
    let principal = principal(parts, app).await?;
    principal.require(right).map(|()| principal)
}

pub async fn principal(parts: &Parts, app: &App) -> Result<Arc<Principal>> {
    let portal_only = parts.extensions.get::<PortalOnly>().is_some();
    let key = bearer(&parts.headers);
    match (key, key.is_none().then(|| session(&parts.headers)).flatten()) {
        // The same answer for a good key and a bad one, so that none can be guessed from outside.
        (Some(key), _) if portal_only => match app.access.authenticate(key).await {
            Ok(principal) if principal.kind == Kind::Portal => Ok(principal),
            Err(error) if error.kind != ErrorKind::Unauthorized => Err(error),
            _ => Err(Error::unauthorized("This portal link is not valid, or has expired.")),
        },
        (Some(key), _) => app.access.authenticate(key).await,
        (None, Some(session)) if !portal_only => {
            if !parts.method.is_safe() {
                require_own_origin(&parts.headers, app)?;
            }
            app.access.resume_session(&session).await
        }
        _ => Err(Error::unauthorized("Send a key, as the header `Authorization: Bearer KEY`.")),
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, key) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(key)
}

pub fn session(headers: &HeaderMap) -> Option<String> {
    cookie(headers, SESSION_COOKIE)
}

pub fn cookie(headers: &HeaderMap, name: &str) -> Option<String> {
    // Another program on this host may have set a cookie that is not UTF-8.
    let lines = headers.get_all(header::COOKIE).iter();
    let lines = lines.map(|line| String::from_utf8_lossy(line.as_bytes()));
    let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
    cookies.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().into())
}

/// A browser sends the cookie with any page's request, so a write must come from our own page.
pub fn require_own_origin(headers: &HeaderMap, app: &App) -> Result<()> {
    let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let is_own = text("origin").is_some_and(|origin| {
        // Behind a proxy that rewrites Host, the browser's own word or --public-url decides.
        origin.split_once("://").is_some_and(|(_, host)| Some(host) == text("host"))
            || text("sec-fetch-site") == Some("same-origin")
            || Url::parse(&app.config.public_url)
                .is_ok_and(|url| url.origin().ascii_serialization() == origin)
    });
    is_own.then_some(()).ok_or_else(|| {
        Error::forbidden("The request's Origin is not this console's.").with_code("wrong_origin")
    })
}
