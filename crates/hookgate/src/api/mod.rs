//! The HTTP API: a thin layer over the gateway, from which the OpenAPI description is generated.

#[macro_use]
mod replies;
#[macro_use]
mod wire;

mod access;
mod app;
mod apply;
mod attempts;
mod audit;
mod auth;
mod body;
mod budget;
mod dead_letters;
mod deliveries;
mod endpoints;
mod erasures;
mod event_types;
mod events;
mod extract;
mod imports;
mod json_reply;
mod logged_path;
mod may;
mod memory;
mod messages;
mod openapi;
mod operations;
mod overview;
mod peer;
mod poll;
mod problem;
mod receive;
mod recovery;
mod reply_memory;
mod service;
mod sign_in;
mod sources;
mod spans;
mod stored_messages;
mod svix;
mod svix_callers;
mod tasks;
mod tenants;
mod transforms;
mod unread_body;

pub use app::App;
use axum::{Extension, Router, http::header::CONTENT_TYPE, routing::get};
use hookgate_gateway::{Error, ErrorKind};
pub use peer::Peer;
pub use service::Service;

use self::{app::Routes, auth::PortalOnly, problem::Problem};
use crate::{console, settings::PortalArgs, sso::Provider};

/// For `--listen`.
pub fn all_routes(app: &App, portal: &PortalArgs, sso: Option<Provider>) -> Router {
    let routes = [
        apply::routes(),
        audit::routes(),
        erasures::routes(),
        customer_routes(),
        messages::routes(),
        stored_messages::routes(),
        deliveries::operator_routes(),
        dead_letters::operator_routes(),
        event_types::operator_routes(),
        sources::routes(),
        receive::routes(),
        poll::routes(),
        events::routes(),
        imports::routes(),
        tenants::routes(),
        access::routes(),
        operations::routes(),
        overview::routes(),
    ];
    let (router, paths) = routes.into_iter().fold(Routes::new(), Routes::merge).split_for_parts();
    let description = bytes::Bytes::from(openapi::describe(paths));
    let router = router.route(
        "/openapi.json",
        get(async move || ([(CONTENT_TYPE, "application/json")], description)),
    );
    let router = router.merge(svix::routes());
    finish(router.merge(sign_in::routes(sso)).merge(console::console()), app, portal)
}

/// For `--public-listen`.
pub fn public_routes(app: &App, portal: &PortalArgs) -> Router {
    finish(receive::routes().merge(poll::routes()).into(), app, portal)
}

/// Those that the portal has too.
fn customer_routes() -> Routes {
    endpoints::routes()
        .merge(deliveries::routes())
        .merge(recovery::routes())
        .merge(transforms::routes())
        .merge(event_types::routes())
        .merge(dead_letters::routes())
        .merge(tasks::routes())
        .merge(access::whoami_route())
}

/// Adds the portal, which both listeners serve.
fn finish(router: Router<App>, app: &App, portal: &PortalArgs) -> Router {
    let portal_api = Router::from(customer_routes()).layer(Extension(PortalOnly));
    let wrong_method = Error::new(
        ErrorKind::MethodNotAllowed,
        "method_not_allowed",
        "This route does not take that method.",
    );
    router
        .nest("/portal/api", portal_api)
        .merge(console::portal(portal))
        .with_state(app.clone())
        .fallback(async || Problem::from(Error::not_found("route")))
        .method_not_allowed_fallback(async move || Problem::from(wrong_method))
}
