//! Signing in to the console, with a key or through the identity provider.
//!
//! These routes are the console's own business, and no part of the described API.

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header, request::Parts},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
    routing::{get, post},
};
use cookie::{Cookie, SameSite};
use hookgate_gateway::SESSION_LIFE;
use serde::Deserialize;
use serde_json::json;

use super::{
    App, Peer,
    auth::{self, SESSION_COOKIE, require_own_origin},
    body::{self, Account},
    extract,
    problem::Problem,
};
use crate::{
    console::{self, Notice},
    sso::{Provider, Refusal},
};

/// It holds what the browser must bring back from the provider.
const ATTEMPT_COOKIE: &str = "hookgate_sign_in";
const ATTEMPT_LIFE: Duration = Duration::from_secs(600);

pub fn routes(provider: Option<Provider>) -> Router<App> {
    let info = json!({"enabled": provider.is_some()});
    let routes = Router::new()
        .route("/ui/session", post(sign_in).delete(sign_out))
        .route("/ui/sso/info", get(async move || Json(info)));
    let Some(provider) = provider.map(Arc::new) else { return routes };
    let shared = provider.clone();
    let pages = Router::new()
        .route(
            "/ui/sso/login",
            get(async move |State(app), parts| leave(&shared, app, parts).await),
        )
        .route(
            "/ui/sso/callback",
            get(async move |State(app), parts| come_back(&provider, app, parts).await),
        );
    routes.merge(console::protect(pages, &[], None))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SignIn {
    key: String,
}

async fn sign_in(State(app): State<App>, request: Request) -> Result<Response, Problem> {
    let (Parts { headers, extensions, .. }, body) = request.into_parts();
    require_own_origin(&headers, &app)?;
    let (body, _charge) = body::read(&app, body, Account::SignIn).await?;
    let SignIn { key } = extract::json(&body)?;
    let session = app.sessions.start(&key, Peer::of(&extensions).request_id()).await?;
    Ok(answer_script(&headers, &session, SESSION_LIFE))
}

async fn sign_out(State(app): State<App>, headers: HeaderMap) -> Result<Response, Problem> {
    require_own_origin(&headers, &app)?;
    if let Some(session) = auth::session(&headers) {
        app.sessions.end(&session).await?;
    }
    Ok(answer_script(&headers, "", Duration::ZERO))
}

fn answer_script(request: &HeaderMap, session: &str, life: Duration) -> Response {
    let origin = request.get(header::ORIGIN).and_then(|origin| origin.to_str().ok());
    let cookie = set_cookie(SESSION_COOKIE, session, life, origin.unwrap_or_default());
    (StatusCode::NO_CONTENT, [cookie]).into_response()
}

async fn leave(provider: &Provider, app: App, request: Parts) -> Response {
    let callback = callback_url(provider, &app, &request.headers);
    match provider.begin(&callback).await {
        Ok((url, attempt)) => {
            let cookie = set_cookie(ATTEMPT_COOKIE, &attempt, ATTEMPT_LIFE, &callback);
            ([cookie], Redirect::to(url.as_str())).into_response()
        }
        Err(refusal) => refuse(refusal),
    }
}

async fn come_back(provider: &Provider, app: App, request: Parts) -> Response {
    let callback = callback_url(provider, &app, &request.headers);
    let attempt = auth::cookie(&request.headers, ATTEMPT_COOKIE);
    let query = request.uri.query().unwrap_or_default();
    let person = match provider.finish(&callback, query, attempt.as_deref()).await {
        Ok(person) => person,
        Err(refusal) => return refuse(refusal),
    };
    match app.sessions.start_for(person, Peer::of(&request.extensions).request_id()).await {
        // A redirect would still count as the provider's doing, and so go without the strict cookie.
        Ok(session) => {
            let cookies = AppendHeaders([
                set_cookie(SESSION_COOKIE, &session, SESSION_LIFE, &callback),
                set_cookie(ATTEMPT_COOKIE, "", Duration::ZERO, &callback),
            ]);
            (cookies, Notice::SignedIn.page()).into_response()
        }
        Err(error) => {
            (StatusCode::SERVICE_UNAVAILABLE, Notice::Refused(&error.detail).page()).into_response()
        }
    }
}

fn refuse(Refusal { status, reason }: Refusal) -> Response {
    (status, Notice::Refused(&reason).page()).into_response()
}

/// The request's own word is safe here, since a provider sends people only to addresses that it knows.
fn callback_url(provider: &Provider, app: &App, headers: &HeaderMap) -> String {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let is_tls = app.0.is_tls || text("x-forwarded-proto").starts_with("https");
    let own = || format!("{}://{}", if is_tls { "https" } else { "http" }, text("host"));
    provider.console_url.clone().unwrap_or_else(own) + "/ui/sso/callback"
}

/// `url` is any address of the console, as the browser sees it.
fn set_cookie(name: &str, value: &str, life: Duration, url: &str) -> (header::HeaderName, String) {
    // The attempt's cookie must come along when the provider sends the browser back.
    let same_site = if name == ATTEMPT_COOKIE { SameSite::Lax } else { SameSite::Strict };
    let cookie = Cookie::build((name, value))
        .path("/")
        .max_age(cookie::time::Duration::seconds(life.as_secs() as i64))
        .http_only(true)
        .same_site(same_site)
        .secure(url.starts_with("https:"));
    (header::SET_COOKIE, cookie.to_string())
}
