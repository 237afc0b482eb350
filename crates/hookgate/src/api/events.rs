use axum::{
    body::Body,
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::stream;
use hookgate_gateway::{AcceptedDelivery, Error, Event, EventQuery, WholeList};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Routes,
    auth::Member,
    extract::{Id, IdBeforeQuery, Paged},
    problem::Problem,
    replies::*,
    wire::PageParams,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_events))
        .routes(routes!(list_source_events))
        .routes(routes!(get_event))
        .routes(routes!(get_event_body))
        .routes(routes!(replay_event))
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
    Member(caller): Member,
    Paged(query, page): Paged<EventQuery>,
) -> Reply<EventList> {
    ok(app.list_events(caller, query, page).await)
}

/// List a source's events
///
/// Without `limit` and `cursor`, the list is whole. Any event's `id` works as the cursor, and
/// following it leaves no gap.
#[utoipa::path(get, path = "/sources/{id}/events", params(("id" = i64, Path), EventQuery, PageParams),
    responses((status = 200, description = "All of them, or a page", body = EventList)))]
async fn list_source_events(
    State(app): State<App>,
    Member(caller): Member,
    IdBeforeQuery(id): IdBeforeQuery<i64>,
    Paged(query, page): Paged<EventQuery>,
) -> Result<Response, Problem> {
    if page.limit.is_some() || page.cursor.is_some() {
        let list = app.list_source_events(caller, id, query, page).await;
        return Ok(ok::<EventList>(list)?.into_response());
    }
    let list = app.all_source_events(caller, id, query, page).await?;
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
            serde_json::to_writer(&mut chunk, &event).map_err(Error::internal)?;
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
    Member(caller): Member,
    Id(id): Id<i64>,
) -> Reply<Event> {
    ok(app.event(caller, id).await)
}

/// Download an event's exact bytes
#[utoipa::path(get, path = "/events/{id}/body", params(("id" = i64, Path)),
    responses((status = 200, description = "An attachment", content_type = "application/octet-stream")))]
async fn get_event_body(
    State(app): State<App>,
    Member(caller): Member,
    Id(id): Id<i64>,
) -> Result<Response, Problem> {
    let attachment =
        [(header::CONTENT_DISPOSITION, format!("attachment; filename=\"event-{id}.bin\""))];
    Ok((attachment, app.event_body(caller, id).await?).into_response())
}

/// Forward an event again
///
/// Each forwarding endpoint that matches it now gets a new delivery.
#[utoipa::path(post, path = "/events/{id}/replay", params(("id" = i64, Path)),
    responses((status = 202, description = "Queued", body = Forwarded)))]
async fn replay_event(
    State(app): State<App>,
    Member(caller): Member,
    Id(id): Id<i64>,
) -> ReplyWith<Forwarded> {
    accepted(app.replay_event(caller, id).await.map(|deliveries| Forwarded { deliveries }))
}
