//! The routes for received events.

use std::collections::BTreeMap;

use axum::{
    body::Body,
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::stream;
use hookgate_gateway::{self as gateway, Error, WholeList};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    App, Routes,
    deliveries::Delivery,
    extract::{Id, IdBeforeQuery, Paged},
    may,
    messages::AcceptedDelivery,
    problem::Problem,
    replies::*,
    wire::{PageParams, Time, all},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_events))
        .routes(routes!(list_source_events))
        .routes(routes!(get_event, erase_event))
        .routes(routes!(get_event_body))
        .routes(routes!(replay_event))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct EventQuery {
    source_id: Option<i64>,
    /// The provider's id.
    event_id: Option<String>,
    event_type: Option<String>,
    /// Only payloads that contain this text, as it stands or once the escapes of JSON or a form are undone.
    /// A page reads a bounded amount, so it may be empty and still have a `next_cursor`.
    containing: Option<String>,
}

impl From<EventQuery> for gateway::EventQuery {
    fn from(query: EventQuery) -> Self {
        let EventQuery { source_id, event_id, event_type, containing } = query;
        Self { source_id, event_id, event_type, containing }
    }
}

#[derive(Serialize, ToSchema)]
struct Event {
    id: i64,
    tenant_id: String,
    source_id: i64,
    event_id: Option<String>,
    event_type: Option<String>,
    /// The raw body, as text. `/events/{id}/body` has its exact bytes.
    payload: String,
    received_at: Time,
    /// It came by an import, and not from the provider.
    imported: bool,
    /// The request's query string, with credentials redacted.
    query: Option<String>,
    /// With credentials and signatures redacted.
    headers: BTreeMap<String, String>,
    /// Those that a forwarding endpoint gets.
    forwarded_headers: BTreeMap<String, String>,
    deliveries: Vec<Delivery>,
}

impl From<gateway::Event> for Event {
    fn from(event: gateway::Event) -> Self {
        Self {
            id: event.id,
            tenant_id: event.tenant_id,
            source_id: event.source_id,
            event_id: event.event_id,
            event_type: event.event_type,
            payload: event.payload,
            received_at: Time(event.received_at),
            imported: event.imported,
            query: event.query,
            headers: event.headers,
            forwarded_headers: event.forwarded_headers,
            deliveries: all(event.deliveries),
        }
    }
}

list_reply!(EventList { events: Event });

#[derive(Serialize, ToSchema)]
struct Forwarded {
    deliveries: Vec<AcceptedDelivery>,
}

/// Search events
#[utoipa::path(get, path = "/events", params(EventQuery, PageParams), responses((status = 200, description = "A page", body = EventList)))]
async fn list_events(
    State(app): State<App>,
    may::ListEvents(caller): may::ListEvents,
    Paged(query, page): Paged<EventQuery>,
) -> Reply<EventList> {
    ok(app.events.list(caller, query.into(), page).await)
}

/// List a source's events
///
/// Without `limit` and `cursor`, the list is whole. Any event's `id` works as the cursor, and
/// following it leaves no gap.
#[utoipa::path(get, path = "/sources/{id}/events", params(("id" = i64, Path), EventQuery, PageParams),
    responses((status = 200, description = "All of them, or a page", body = EventList)))]
async fn list_source_events(
    State(app): State<App>,
    may::ListSourceEvents(caller): may::ListSourceEvents,
    IdBeforeQuery(id): IdBeforeQuery<i64>,
    Paged(query, page): Paged<EventQuery>,
) -> Result<Response, Problem> {
    if page.limit.is_some() || page.cursor.is_some() {
        let list = app.events.list_of_source(caller, id, query.into(), page).await;
        return Ok(ok::<EventList>(list)?.into_response());
    }
    let list = app.events.all_of_source(caller, id, query.into(), page).await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], stream_whole(list)).into_response())
}

/// Writes an [`EventList`] a page at a time, as fast as the caller reads. A failure on the way
/// breaks the connection, so that a part is never taken for the whole.
fn stream_whole(list: WholeList) -> Body {
    let start = br#"{"events":["#.to_vec();
    let chunks = stream::try_unfold(Some((list, start, 0_usize)), |state| async move {
        let Some((mut list, mut chunk, mut count)) = state else { return Ok(None) };
        let Some(events) = list.next_page().await? else {
            chunk.extend(format!(r#"],"count":{count},"next_cursor":null}}"#).bytes());
            return Ok(Some((chunk, None)));
        };
        for event in events {
            chunk.extend((count > 0).then_some(b','));
            serde_json::to_writer(&mut chunk, &Event::from(event)).map_err(Error::internal)?;
            count += 1;
        }
        Ok::<_, Error>(Some((chunk, Some((list, Vec::new(), count)))))
    });
    Body::from_stream(chunks)
}

/// Get an event
#[utoipa::path(get, path = "/events/{id}", params(("id" = i64, Path)), responses((status = 200, description = "The event", body = Event)))]
async fn get_event(
    State(app): State<App>,
    may::GetEvent(caller): may::GetEvent,
    Id(id): Id<i64>,
) -> Reply<Event> {
    ok(app.events.get(caller, id).await)
}

/// Erase an event, with its deliveries
///
/// A later copy from the provider is still a duplicate, and does not bring it back.
#[utoipa::path(delete, path = "/events/{id}", params(("id" = i64, Path)), responses((status = 204, description = "Erased")))]
async fn erase_event(
    State(app): State<App>,
    may::EraseEvent(caller): may::EraseEvent,
    Id(id): Id<i64>,
) -> NoContent {
    no_content(app.events.erase(caller, id).await)
}

/// Download an event's exact bytes
#[utoipa::path(get, path = "/events/{id}/body", params(("id" = i64, Path)),
    responses((status = 200, description = "An attachment", content_type = "application/octet-stream")))]
async fn get_event_body(
    State(app): State<App>,
    may::GetEventBody(caller): may::GetEventBody,
    Id(id): Id<i64>,
) -> Result<Response, Problem> {
    let attachment =
        [(header::CONTENT_DISPOSITION, format!("attachment; filename=\"event-{id}.bin\""))];
    Ok((attachment, app.events.body(caller, id).await?).into_response())
}

/// Forward an event again
///
/// Each forwarding endpoint that matches it now gets a new delivery.
#[utoipa::path(post, path = "/events/{id}/replay", params(("id" = i64, Path)),
    responses((status = 202, description = "Queued", body = Forwarded)))]
async fn replay_event(
    State(app): State<App>,
    may::ReplayEvent(caller): may::ReplayEvent,
    Id(id): Id<i64>,
) -> ReplyWith<Forwarded> {
    accepted(
        app.events
            .replay(caller, id)
            .await
            .map(|deliveries| Forwarded { deliveries: all(deliveries) }),
    )
}
