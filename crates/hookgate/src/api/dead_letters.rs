//! The routes for dead letters.

use std::collections::BTreeMap;

use axum::{
    Json,
    body::Body,
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::stream;
use hookgate_gateway::{self as gateway, Error, List, PageQuery};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    App, Routes,
    extract::{Id, Input, Paged, Query},
    may,
    problem::Problem,
    replies::*,
    reply_memory::LargeReply,
    tasks::{CountOrTask, Prefer, Task, queued},
    wire::{PageParams, Time},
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

#[derive(Serialize, ToSchema)]
struct DeadLetter {
    id: String,
    tenant_id: String,
    endpoint_id: String,
    delivery_id: String,
    /// For a body without an envelope. It is the id that a receiver in the format `svix` knows it by.
    message_id: Option<String>,
    event_type: Option<String>,
    /// The request's body: JSON for a message, and a string for a forwarded event.
    #[schema(value_type = Value)]
    payload: Box<RawValue>,
    /// The body's exact bytes, where `payload` cannot hold them: it is not UTF-8, or it has line
    /// breaks and is being exported.
    #[serde(skip_serializing_if = "Option::is_none")]
    payload_base64: Option<String>,
    /// Only for a forwarded event: those of its sender's headers that go with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    forwarded_headers: Option<BTreeMap<String, String>>,
    attempts: i64,
    last_error: String,
    last_http_status: Option<i64>,
    failed_at: Time,
    replayed: bool,
}

impl From<gateway::DeadLetter> for DeadLetter {
    fn from(letter: gateway::DeadLetter) -> Self {
        Self {
            id: letter.id,
            tenant_id: letter.tenant_id,
            endpoint_id: letter.endpoint_id,
            delivery_id: letter.delivery_id,
            message_id: letter.message_id,
            event_type: letter.event_type,
            payload: letter.payload,
            payload_base64: letter.exact_payload.map(|bytes| BASE64_STANDARD.encode(bytes)),
            forwarded_headers: letter.forwarded_headers,
            attempts: letter.attempts,
            last_error: letter.last_error,
            last_http_status: letter.last_http_status,
            failed_at: Time(letter.failed_at),
            replayed: letter.replayed,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct DeadLetterQuery {
    endpoint_id: Option<String>,
    replayed: Option<bool>,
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
    fn into_parts(self) -> (gateway::DeadLetterQuery, PageQuery) {
        let Self { endpoint_id, replayed, since, until, .. } = self;
        let [since, until] = [since, until].map(|time| time.map(|time| time.0));
        (
            gateway::DeadLetterQuery { endpoint_id, replayed },
            PageQuery { since, until, ..PageQuery::default() },
        )
    }
}

/// List dead letters
#[utoipa::path(get, path = "/dead-letters", params(DeadLetterQuery, PageParams),
    responses((status = 200, description = "A page", body = DeadLetterList)))]
async fn list_dead_letters(
    State(app): State<App>,
    may::ListDeadLetters(caller): may::ListDeadLetters,
    Paged(DeadLetterQuery { endpoint_id, replayed }, page): Paged<DeadLetterQuery>,
) -> Reply<DeadLetterList> {
    ok(app
        .dead_letters
        .list(caller, gateway::DeadLetterQuery { endpoint_id, replayed }, page)
        .await)
}

/// Count dead letters
#[utoipa::path(get, path = "/dead-letters/count", params(DeadLetterSelection),
    responses((status = 200, description = "How many match", body = Count)))]
async fn count_dead_letters(
    State(app): State<App>,
    may::CountDeadLetters(caller): may::CountDeadLetters,
    Query(selection): Query<DeadLetterSelection>,
) -> Reply<Count> {
    let (query, page) = selection.into_parts();
    ok(app.dead_letters.count(caller, query, page).await)
}

/// Get a dead letter
#[utoipa::path(get, path = "/dead-letters/{id}", params(("id" = String, Path)),
    responses((status = 200, description = "The dead letter", body = DeadLetter)))]
async fn get_dead_letter(
    State(app): State<App>,
    may::GetDeadLetter(caller): may::GetDeadLetter,
    Id(id): Id,
) -> Reply<DeadLetter> {
    ok(app.dead_letters.get(caller, id).await)
}

/// Replay a dead letter
///
/// The same body and delivery id go to the endpoint's current URL, with a fresh set of attempts.
#[utoipa::path(post, path = "/dead-letters/{id}/replay", params(("id" = String, Path)),
    responses((status = 202, description = "Its delivery is pending again", body = DeadLetter)))]
async fn replay_dead_letter(
    State(app): State<App>,
    may::ReplayDeadLetter(caller): may::ReplayDeadLetter,
    _: LargeReply,
    Id(id): Id,
) -> ReplyWith<DeadLetter> {
    accepted(app.dead_letters.replay(caller, id).await)
}

/// Replay many dead letters
///
/// `replayed` is false by default. Those whose delivery is pending or whose endpoint is inactive are left.
#[utoipa::path(post, path = "/dead-letters/replay", params(Prefer), request_body = DeadLetterSelection,
    responses((status = 202, description = "How many were queued", body = CountOrTask)))]
async fn replay_dead_letters(
    State(app): State<App>,
    may::ReplayDeadLetters(caller): may::ReplayDeadLetters,
    prefer: Prefer,
    input: Input<DeadLetterSelection>,
) -> Result<Response, Problem> {
    let (query, page) = input.value.into_parts();
    let task = app.dead_letters.replay_all(caller, query, page).await?;
    prefer.reply(&app, [task], queued).await
}

/// Clear dead letters
#[utoipa::path(delete, path = "/dead-letters", params(DeadLetterSelection, Prefer),
    responses((status = 200, description = "How many were removed", body = Count), (status = 202, description = "The task", body = Task)))]
async fn clear_dead_letters(
    State(app): State<App>,
    may::ClearDeadLetters(caller): may::ClearDeadLetters,
    Query(selection): Query<DeadLetterSelection>,
    prefer: Prefer,
) -> Result<Response, Problem> {
    let all = selection.all == Some(true);
    let (query, page) = selection.into_parts();
    if !all && query == Default::default() && page.since.or(page.until).is_none() {
        return Err(
            Error::invalid("all", "must be true to clear dead letters without a filter").into()
        );
    }
    let task = app.dead_letters.clear(caller, query, page).await?;
    prefer.reply(&app, [task], |count| Json(Count::from(count))).await
}

/// Export dead letters as JSON Lines
#[utoipa::path(get, path = "/dead-letters/export", params(DeadLetterSelection),
    responses((status = 200, description = "One dead letter a line", content_type = "application/x-ndjson")))]
async fn export_dead_letters(
    State(app): State<App>,
    may::ExportDeadLetters(caller): may::ExportDeadLetters,
    Query(selection): Query<DeadLetterSelection>,
) -> Result<Response, Problem> {
    let (query, page) = selection.into_parts();
    let read = move |cursor| {
        let (app, caller, query) = (app.clone(), caller.clone(), query.clone());
        let page = PageQuery { cursor, limit: Some(1000), ..page.clone() };
        async move { lines(app.dead_letters.list(caller, query, page).await?) }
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

fn lines(page: List<gateway::DeadLetter>) -> Result<(Vec<u8>, Option<String>), Error> {
    let mut text = Vec::new();
    for mut letter in page.items.into_iter().map(DeadLetter::from) {
        // A payload keeps its publisher's line breaks, which in JSON can only be white space.
        if letter.payload.get().contains(['\r', '\n']) {
            letter.payload_base64 = Some(BASE64_STANDARD.encode(letter.payload.get()));
        }
        text.extend(
            serde_json::to_vec(&letter)?.into_iter().filter(|byte| !b"\r\n".contains(byte)),
        );
        text.push(b'\n');
    }
    Ok((text, page.next_cursor))
}
