//! The route that providers call. It takes no key: the signature is the credential.

use axum::{
    Json,
    extract::{Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use hookgate_gateway::{Acknowledgement, Error, Inbound};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Routes,
    body::{self, Account},
    extract::IdBeforeQuery,
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(receive, receive_by_get))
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
async fn receive(
    State(app): State<App>,
    IdBeforeQuery(id): IdBeforeQuery<i64>,
    request: Request,
) -> Result<Response, Problem> {
    let source = app.open_source(id).await?;
    let (parts, body) = request.into_parts();
    let read = body::read(&app, body, Account::Source(id)).await;
    let (body, _charge) = read
        .inspect_err(|error| app.note_rejection(&source, error.kind, error.code, &error.detail))?;
    let url = [
        app.config.public_url.as_str(),
        parts.uri.path_and_query().map_or("", |path| path.as_str()),
    ]
    .concat();

    Ok(
        match app
            .receive(source, Inbound { method: parts.method, url, headers: parts.headers, body })
            .await?
        {
            Acknowledgement::Stored { id, event_type } => {
                (StatusCode::CREATED, Json(Processed { id, event_type, status: "processed" }))
                    .into_response()
            }
            Acknowledgement::Duplicate { id } => {
                Json(AlreadyProcessed { status: "already_processed", id }).into_response()
            }
            Acknowledgement::Reply(reply) => {
                let headers = reply.headers.into_iter();
                let response = headers.fold(Response::builder(), |response, (name, value)| {
                    response.header(name, value)
                });
                response.status(reply.status).body(reply.body.into()).map_err(Error::internal)?
            }
        },
    )
}

/// Answer a provider's GET
///
/// Meta's handshake, and Twilio's callbacks by GET.
#[utoipa::path(get, path = "/sources/{id}/receive", security(()), params(("id" = i64, Path)),
    responses((status = "2XX", description = "What the provider requires")))]
async fn receive_by_get(
    app: State<App>,
    id: IdBeforeQuery<i64>,
    request: Request,
) -> Result<Response, Problem> {
    receive(app, id, request).await
}
