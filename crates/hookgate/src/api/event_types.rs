//! The routes for the catalogue of event types.

use axum::extract::State;
use hookgate_gateway as gateway;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    App, Routes,
    extract::{Id, Paged, SchemaInput},
    may,
    replies::*,
    wire::{IdempotencyKey, PageParams, Time, given},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_event_types)).routes(routes!(get_event_type))
}

pub fn operator_routes() -> Routes {
    let changes = routes!(put_event_type, update_event_type, archive_event_type);
    Routes::new().routes(routes!(create_event_type)).routes(changes)
}

/// In a change, an absent field stays as it is, and null resets it.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct EventTypeInput {
    /// Required at creation, and fixed from then on.
    #[schema(example = "invoice.paid")]
    name: Option<String>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    description: Option<Option<String>>,
    /// A JSON Schema for `data`. A `$ref` may only point into the schema itself.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<Value>)]
    schema: Option<Option<Box<RawValue>>>,
    /// A sample of `data`, which the portal shows and a test sends.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<Value>)]
    example: Option<Option<Box<RawValue>>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<bool>)]
    deprecated: Option<Option<bool>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<bool>)]
    archived: Option<Option<bool>>,
}

impl From<EventTypeInput> for gateway::EventTypeInput {
    fn from(input: EventTypeInput) -> Self {
        let EventTypeInput { name, description, schema, example, deprecated, archived } = input;
        Self { name, description, schema, example, deprecated, archived, ..Self::default() }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct EventTypeQuery {
    include_archived: Option<bool>,
}

#[derive(Serialize, ToSchema)]
struct EventType {
    name: String,
    description: String,
    #[schema(value_type = Option<Value>)]
    schema: Option<Box<RawValue>>,
    /// Its own, or else the first of its schema's `examples`.
    #[schema(value_type = Option<Value>)]
    example: Option<Box<RawValue>>,
    deprecated: bool,
    /// It is not listed, and counts as unknown when messages are checked.
    archived: bool,
    created_at: Time,
    updated_at: Time,
}

impl From<gateway::EventType> for EventType {
    fn from(
        gateway::EventType { name, archived, details, created_at, updated_at }: gateway::EventType,
    ) -> Self {
        Self {
            name,
            schema: details.schema().map(ToOwned::to_owned),
            example: details.examples().first().map(|&example| example.to_owned()),
            description: details.description,
            deprecated: details.deprecated,
            archived,
            created_at: Time(created_at),
            updated_at: Time(updated_at),
        }
    }
}

list_reply!(EventTypeList { event_types: EventType });

/// Add an event type to the catalogue
///
/// It revives an archived one of the same name.
#[utoipa::path(post, path = "/event-types", params(IdempotencyKey), request_body = EventTypeInput,
    responses((status = 201, description = "The event type", body = EventType)))]
async fn create_event_type(
    State(app): State<App>,
    may::CreateEventType(caller): may::CreateEventType,
    input: SchemaInput<EventTypeInput>,
) -> ReplyWith<EventType> {
    created(app.event_types.create(caller.with_repeats(input.repeatable), input.value.into()).await)
}

/// List event types, by name
#[utoipa::path(get, path = "/event-types", params(EventTypeQuery, PageParams),
    responses((status = 200, description = "A page", body = EventTypeList)))]
async fn list_event_types(
    State(app): State<App>,
    may::ListEventTypes(caller): may::ListEventTypes,
    Paged(query, page): Paged<EventTypeQuery>,
) -> Reply<EventTypeList> {
    let query = gateway::EventTypeQuery { include_archived: query.include_archived == Some(true) };
    ok(app.event_types.list(caller, query, page).await)
}

/// Get an event type
#[utoipa::path(get, path = "/event-types/{name}", params(("name" = String, Path)),
    responses((status = 200, description = "The event type", body = EventType)))]
async fn get_event_type(
    State(app): State<App>,
    may::GetEventType(caller): may::GetEventType,
    Id(name): Id,
) -> Reply<EventType> {
    ok(app.event_types.get(caller, name).await)
}

/// Create or replace an event type
#[utoipa::path(put, path = "/event-types/{name}", params(("name" = String, Path)), request_body = EventTypeInput,
    responses((status = 200, description = "Replaced", body = EventType), (status = 201, description = "Created", body = EventType)))]
async fn put_event_type(
    State(app): State<App>,
    may::PutEventType(caller): may::PutEventType,
    Id(name): Id,
    input: SchemaInput<EventTypeInput>,
) -> ReplyWith<EventType> {
    created_or_replaced(app.event_types.put(caller, name, input.value.into()).await)
}

/// Change an event type
#[utoipa::path(patch, path = "/event-types/{name}", params(("name" = String, Path)), request_body = EventTypeInput,
    responses((status = 200, description = "The event type", body = EventType)))]
async fn update_event_type(
    State(app): State<App>,
    may::UpdateEventType(caller): may::UpdateEventType,
    Id(name): Id,
    input: SchemaInput<EventTypeInput>,
) -> Reply<EventType> {
    ok(app.event_types.update(caller, name, input.value.into()).await)
}

/// Archive an event type
#[utoipa::path(delete, path = "/event-types/{name}", params(("name" = String, Path)),
    responses((status = 204, description = "Archived")))]
async fn archive_event_type(
    State(app): State<App>,
    may::ArchiveEventType(caller): may::ArchiveEventType,
    Id(name): Id,
) -> NoContent {
    no_content(app.event_types.archive(caller, name).await)
}
