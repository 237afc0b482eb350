use axum::{
    body::Body,
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::stream;
use hookgate_gateway::{DeadLetter, DeadLetterQuery, Error, List, PageQuery, Time};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    App, Routes,
    auth::{Customer, Member},
    extract::{Id, Input, Paged, Query},
    problem::Problem,
    replies::*,
    reply_memory::LargeReply,
    wire::PageParams,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_dead_letters))
        .routes(routes!(count_dead_letters))
        .routes(routes!(export_dead_letters))
        .routes(routes!(get_dead_letter))
        .routes(routes!(replay_dead_letter))
        .routes(routes!(replay_dead_letters))
}

pub fn operator_routes() -> Routes {
    Routes::new().routes(routes!(clear_dead_letters))
}

list_reply!(DeadLetterList { dead_letters: DeadLetter });

/// The list's filters, for work on all that they match.
#[derive(Deserialize, IntoParams, ToSchema)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct DeadLetterSelection {
    endpoint_id: Option<String>,
    replayed: Option<bool>,
    #[param(value_type = Option<String>, format = DateTime)]
    since: Option<Time>,
    #[param(value_type = Option<String>, format = DateTime)]
    until: Option<Time>,
    /// Confirms that having no filter is meant. Only clearing needs it.
    all: Option<bool>,
}

impl DeadLetterSelection {
    fn into_parts(self) -> (DeadLetterQuery, PageQuery) {
        let Self { endpoint_id, replayed, since, until, .. } = self;
        (
            DeadLetterQuery { endpoint_id, replayed },
            PageQuery { since, until, ..PageQuery::default() },
        )
    }
}

/// List dead letters
#[utoipa::path(get, path = "/dead-letters", params(DeadLetterQuery, PageParams),
    responses((status = 200, description = "A page", body = DeadLetterList)))]
async fn list_dead_letters(
    State(app): State<App>,
    Customer(caller): Customer,
    Paged(query, page): Paged<DeadLetterQuery>,
) -> Reply<DeadLetterList> {
    ok(app.list_dead_letters(caller, query, page).await)
}

/// Count dead letters
#[utoipa::path(get, path = "/dead-letters/count", params(DeadLetterSelection),
    responses((status = 200, description = "How many match", body = Count)))]
async fn count_dead_letters(
    State(app): State<App>,
    Customer(caller): Customer,
    Query(selection): Query<DeadLetterSelection>,
) -> Reply<Count> {
    let (query, page) = selection.into_parts();
    ok(app.count_dead_letters(caller, query, page).await)
}

/// Get a dead letter
#[utoipa::path(get, path = "/dead-letters/{id}", params(("id" = String, Path)),
    responses((status = 200, description = "The dead letter", body = DeadLetter)))]
async fn get_dead_letter(
    State(app): State<App>,
    Customer(caller): Customer,
    Id(id): Id,
) -> Reply<DeadLetter> {
    ok(app.dead_letter(caller, id).await)
}

/// Replay a dead letter
///
/// The same body and delivery id go to the endpoint's current URL, with a fresh set of attempts.
#[utoipa::path(post, path = "/dead-letters/{id}/replay", params(("id" = String, Path)),
    responses((status = 202, description = "Its delivery is pending again", body = DeadLetter)))]
async fn replay_dead_letter(
    State(app): State<App>,
    Customer(caller): Customer,
    _: LargeReply,
    Id(id): Id,
) -> ReplyWith<DeadLetter> {
    accepted(app.replay_dead_letter(caller, id).await)
}

/// Replay many dead letters
///
/// `replayed` is false by default. Those whose delivery is pending or whose endpoint is inactive are left.
#[utoipa::path(post, path = "/dead-letters/replay", request_body = DeadLetterSelection,
    responses((status = 202, description = "How many were queued", body = Count)))]
async fn replay_dead_letters(
    State(app): State<App>,
    Customer(caller): Customer,
    input: Input<DeadLetterSelection>,
) -> ReplyWith<Count> {
    let (query, page) = input.value.into_parts();
    accepted(app.replay_dead_letters(caller, query, page).await)
}

/// Clear dead letters
#[utoipa::path(delete, path = "/dead-letters", params(DeadLetterSelection),
    responses((status = 200, description = "How many were removed", body = Count)))]
async fn clear_dead_letters(
    State(app): State<App>,
    Member(caller): Member,
    Query(selection): Query<DeadLetterSelection>,
) -> Reply<Count> {
    let all = selection.all == Some(true);
    let (query, page) = selection.into_parts();
    if !all && query == DeadLetterQuery::default() && page.since.or(page.until).is_none() {
        return Err(
            Error::invalid("all", "must be true to clear dead letters without a filter").into()
        );
    }
    ok(app.clear_dead_letters(caller, query, page).await)
}

/// Export dead letters as JSON Lines
#[utoipa::path(get, path = "/dead-letters/export", params(DeadLetterSelection),
    responses((status = 200, description = "One dead letter a line", content_type = "application/x-ndjson")))]
async fn export_dead_letters(
    State(app): State<App>,
    Customer(caller): Customer,
    Query(selection): Query<DeadLetterSelection>,
) -> Result<Response, Problem> {
    let (query, page) = selection.into_parts();
    let read = move |cursor| {
        let (app, caller, query) = (app.clone(), caller.clone(), query.clone());
        let page = PageQuery { cursor, limit: Some(1000), ..page.clone() };
        async move { lines(app.list_dead_letters(caller, query, page).await?) }
    };
    // The first page is read now, so that a failure can still be a problem document.
    let (first, cursor) = read(None).await?;
    let rest = stream::try_unfold(cursor, move |cursor| {
        let next = cursor.map(|cursor| read(Some(cursor)));
        async move { if let Some(next) = next { next.await.map(Some) } else { Ok(None) } }
    });
    let headers = [
        (header::CONTENT_TYPE, "application/x-ndjson"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"dead-letters.jsonl\""),
    ];
    Ok((headers, Body::from_stream(stream::StreamExt::chain(stream::iter([Ok(first)]), rest)))
        .into_response())
}

fn lines(page: List<DeadLetter>) -> Result<(Vec<u8>, Option<String>), Error> {
    let mut text = Vec::new();
    for letter in &page.items {
        // A payload keeps its publisher's line breaks, which in JSON can only be white space.
        text.extend(serde_json::to_vec(letter)?.into_iter().filter(|byte| !b"\r\n".contains(byte)));
        text.push(b'\n');
    }
    Ok((text, page.next_cursor))
}
