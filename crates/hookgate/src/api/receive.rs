//! The route that providers call. It takes no key: the signature is the credential.

use axum::{
    Json,
    extract::{Request, State},
    http::{
        StatusCode,
        header::{ALLOW, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
    routing::post,
};
use hookgate_gateway::{Acknowledgement, Error, ErrorKind, Inbound};
use serde::Serialize;
use utoipa::{OpenApi, ToSchema};

use super::{
    App, Routes,
    body::{self, Account},
    problem::Problem,
};

#[derive(OpenApi)]
#[openapi(paths(receive, receive_by_get, receive_by_put, receive_with_token))]
struct Description;

/// Every method and every longer path reaches the source, so that it can list what it refuses.
pub fn routes() -> Routes {
    let methods = post(receive).get(receive_by_get).put(receive_by_put).fallback(receive);
    Routes::with_openapi(Description::openapi())
        .route("/sources/{id}/receive", methods.clone())
        .route("/sources/{id}/receive/", methods)
        .route("/sources/{id}/receive/{*token}", post(receive_with_token).fallback(receive))
}

#[derive(Serialize, ToSchema)]
struct Processed {
    id: i64,
    event_type: Option<String>,
    #[schema(example = "processed")]
    status: &'static str,
}

#[derive(Serialize)]
struct AlreadyProcessed {
    status: &'static str,
    id: i64,
}

/// Receive a webhook
///
/// A named provider gets the success reply that it requires, for duplicates too.
#[utoipa::path(post, path = "/sources/{id}/receive", security(()), params(("id" = i64, Path)),
    request_body(content = Object, description = "As the provider sends it"),
    responses(
        (status = 201, description = "A generic source has stored it", body = Processed),
        (status = "2XX", description = "A generic source already had it, or this is the provider's own success reply"),
    ))]
async fn receive(State(app): State<App>, request: Request) -> Result<Response, Problem> {
    let (parts, body) = request.into_parts();
    let (id, has_token) = read_path(parts.uri.path()).ok_or_else(|| Error::not_found("id"))?;
    let source = app.intake.open_source(id).await?;
    let read = body::read(&app, body, Account::Source(id)).await;
    let (body, _charge) = read.inspect_err(|error| app.intake.note_error(&source, error))?;
    let path_and_query = parts.uri.path_and_query().map_or("", |path| path.as_str());
    let url = [&app.config.public_url, path_and_query].concat();

    let allow = [(ALLOW, source.allowed_methods())];
    let challenge = [(WWW_AUTHENTICATE, source.challenge())];
    let inbound = Inbound { method: parts.method, url, has_token, headers: parts.headers, body };
    match app.intake.receive(source, inbound).await {
        Ok(acknowledgement) => acknowledge(acknowledgement),
        Err(error) if error.kind == ErrorKind::MethodNotAllowed => {
            Ok((allow, Problem::from(error)).into_response())
        }
        Err(error) if error.kind == ErrorKind::Unauthorized => {
            Ok((challenge, Problem::from(error)).into_response())
        }
        Err(error) => Err(error.into()),
    }
}

/// Answer a provider's GET
///
/// Meta's handshake, and Twilio's callbacks by GET. A custom source answers GET and HEAD with 200,
/// and stores nothing.
#[utoipa::path(get, path = "/sources/{id}/receive", security(()), params(("id" = i64, Path)),
    responses((status = "2XX", description = "What the provider requires")))]
async fn receive_by_get(app: State<App>, request: Request) -> Result<Response, Problem> {
    receive(app, request).await
}

/// Receive a webhook by PUT
///
/// Only a custom source takes it.
#[utoipa::path(put, path = "/sources/{id}/receive", security(()), params(("id" = i64, Path)),
    request_body(content = Object, description = "As the sender writes it"),
    responses((status = 200, description = "Stored, or already there")))]
async fn receive_by_put(app: State<App>, request: Request) -> Result<Response, Problem> {
    receive(app, request).await
}

/// Receive a webhook whose credential is its URL
///
/// For a source with `custom.auth: "url"`. PUT, GET and HEAD work here too.
#[utoipa::path(post, path = "/sources/{id}/receive/{token}", security(()),
    params(("id" = i64, Path), ("token" = String, Path)),
    request_body(content = Object, description = "As the sender writes it"),
    responses((status = 200, description = "Stored, or already there")))]
async fn receive_with_token(app: State<App>, request: Request) -> Result<Response, Problem> {
    receive(app, request).await
}

/// Lists a request whose headers were refused among the rejections of the source that it was for.
pub async fn note_refused_head(app: &App, path: &str) {
    if let Some((id, _)) = read_path(path)
        && let Ok(source) = app.intake.open_source(id).await
    {
        let detail = "The request has more than 100 headers, or more than 128 KiB of them.";
        app.intake.note_error(
            &source,
            &Error::new(ErrorKind::HeadersTooLarge, "headers_too_large", detail),
        );
    }
}

/// The source's id, and whether anything follows `/receive/`.
fn read_path(path: &str) -> Option<(i64, bool)> {
    let (id, rest) = path.strip_prefix("/sources/")?.split_once("/receive")?;
    Some((id.parse().ok()?, !rest.trim_matches('/').is_empty()))
}

fn acknowledge(acknowledgement: Acknowledgement) -> Result<Response, Problem> {
    Ok(match acknowledgement {
        Acknowledgement::Stored { id, event_type } => {
            (StatusCode::CREATED, Json(Processed { id, event_type, status: "processed" }))
                .into_response()
        }
        Acknowledgement::Duplicate { id } => {
            Json(AlreadyProcessed { status: "already_processed", id }).into_response()
        }
        Acknowledgement::Reply(reply) => {
            let response = (reply.headers.into_iter())
                .fold(Response::builder(), |response, (name, value)| response.header(name, value));
            response.status(reply.status).body(reply.body.into()).map_err(Error::internal)?
        }
    })
}
