//! The routes that take in another system's records.

mod old;
mod records;

use axum::extract::State;
use hookgate_gateway::{self as gateway, Error};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use self::{
    old::{OldDeadLetter, OldEndpoint, OldEvent, OldSource},
    records::Records,
};
use super::{
    App, Routes,
    extract::{Input, PayloadInput},
    may,
    replies::*,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(import_sources))
        .routes(routes!(reserve_event_ids))
        .routes(routes!(import_events))
        .routes(routes!(import_endpoints))
        .routes(routes!(import_dead_letters))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SourceImport {
    #[schema(value_type = Vec<OldSource>, max_items = 100)]
    sources: Records<OldSource>,
    /// Only say what would be done.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct EventImport {
    #[schema(value_type = Vec<OldEvent>, max_items = 1000)]
    events: Records<OldEvent>,
    /// Only say what would be done.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct EndpointImport {
    #[schema(value_type = Vec<OldEndpoint>, max_items = 100)]
    endpoints: Records<OldEndpoint>,
    /// Only say what would be done.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct DeadLetterImport {
    #[schema(value_type = Vec<OldDeadLetter>, max_items = 100)]
    dead_letters: Records<OldDeadLetter>,
    /// Only say what would be done.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct EventIdReservation {
    source_ids: Vec<i64>,
    /// The highest id of their old events.
    last: i64,
}

#[derive(Serialize, ToSchema)]
struct ImportReport {
    imported: usize,
    /// Those of the imported events that could not keep their ids.
    renumbered: usize,
    /// These were left as they are.
    already_there: usize,
    refused: Vec<RefusedRecord>,
}

#[derive(Serialize, ToSchema)]
struct RefusedRecord {
    /// Its place in the batch, from 0.
    index: usize,
    code: &'static str,
    detail: String,
}

impl From<gateway::ImportReport> for ImportReport {
    fn from(report: gateway::ImportReport) -> Self {
        let gateway::ImportReport { imported, renumbered, already_there, refused } = report;
        let show = |(index, Error { code, detail, .. })| RefusedRecord { index, code, detail };
        Self {
            imported,
            renumbered,
            already_there,
            refused: refused.into_iter().map(show).collect(),
        }
    }
}

/// Import generic sources, under their old ids
#[utoipa::path(post, path = "/imports/sources", request_body = SourceImport,
    responses((status = 200, description = "What became of the records", body = ImportReport)))]
async fn import_sources(
    State(app): State<App>,
    may::ImportSources(caller): may::ImportSources,
    input: PayloadInput<SourceImport>,
) -> Reply<ImportReport> {
    let import = input.value.sources.into_import(input.value.dry_run, OldSource::convert);
    ok(app.imports.sources(caller, import).await)
}

/// Reserve ids for old events
///
/// Live events then get higher ids, so that imported ones can keep theirs.
#[utoipa::path(post, path = "/imports/event-ids", request_body = EventIdReservation,
    responses((status = 204, description = "Those up to `last` that were unused are reserved")))]
async fn reserve_event_ids(
    State(app): State<App>,
    may::ReserveEventIds(caller): may::ReserveEventIds,
    input: Input<EventIdReservation>,
) -> NoContent {
    no_content(
        app.imports.reserve_event_ids(caller, input.value.source_ids, input.value.last).await,
    )
}

/// Import past events
///
/// They are not forwarded. A sender's later copy of one is a duplicate.
#[utoipa::path(post, path = "/imports/events", request_body = EventImport,
    responses((status = 200, description = "What became of the records", body = ImportReport)))]
async fn import_events(
    State(app): State<App>,
    may::ImportEvents(caller): may::ImportEvents,
    input: PayloadInput<EventImport>,
) -> Reply<ImportReport> {
    let import = input.value.events.into_import(input.value.dry_run, OldEvent::convert);
    ok(app.imports.events(caller, import).await)
}

/// Import endpoints in the `nextpdf` format
///
/// Their tenants are created as needed. Send `Hookgate-Tenant: *` for records of several tenants.
#[utoipa::path(post, path = "/imports/endpoints", request_body = EndpointImport,
    responses((status = 200, description = "What became of the records", body = ImportReport)))]
async fn import_endpoints(
    State(app): State<App>,
    may::ImportEndpoints(caller): may::ImportEndpoints,
    input: PayloadInput<EndpointImport>,
) -> Reply<ImportReport> {
    let import = input.value.endpoints.into_import(input.value.dry_run, OldEndpoint::convert);
    ok(app.imports.endpoints(caller, import).await)
}

/// Import dead letters
///
/// Nothing is sent. Each keeps its endpoint, its delivery id and its body, for a later replay.
#[utoipa::path(post, path = "/imports/dead-letters", request_body = DeadLetterImport,
    responses((status = 200, description = "What became of the records", body = ImportReport)))]
async fn import_dead_letters(
    State(app): State<App>,
    may::ImportDeadLetters(caller): may::ImportDeadLetters,
    input: PayloadInput<DeadLetterImport>,
) -> Reply<ImportReport> {
    let import = input.value.dead_letters.into_import(input.value.dry_run, OldDeadLetter::convert);
    ok(app.imports.dead_letters(caller, import).await)
}
