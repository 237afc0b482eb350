//! The routes that read and erase published messages.

use axum::extract::State;
use hookgate_gateway::{self as gateway};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    App, Routes,
    deliveries::Delivery,
    extract::{Id, Paged},
    may,
    replies::*,
    wire::{PageParams, Time, all},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_messages))
        .routes(routes!(get_message, erase_message))
        .routes(routes!(erase_payload))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct MessageQuery {
    event_type: Option<String>,
    job_id: Option<String>,
    /// A page looks at a bounded number, so it may be empty and still have a `next_cursor`.
    channel: Option<String>,
    /// Only payloads that contain this text, as it stands or once the escapes of JSON are undone.
    /// A page reads a bounded amount, so it may be empty and still have a `next_cursor`.
    containing: Option<String>,
}

impl From<MessageQuery> for gateway::MessageQuery {
    fn from(query: MessageQuery) -> Self {
        let labels = gateway::Labels {
            channel: query.channel,
            ..gateway::Labels::of_type(query.event_type)
        };
        Self { labels, job_id: query.job_id, containing: query.containing }
    }
}

#[derive(Serialize, ToSchema)]
struct Message {
    id: String,
    tenant_id: String,
    event_type: String,
    job_id: String,
    timestamp: Time,
    ordering_key: Option<String>,
    deliver_at: Option<Time>,
    created_at: Time,
    channels: Vec<String>,
    /// Its `eventId` in Svix's API, by which it can be fetched here too.
    uid: Option<String>,
    /// Null if it was erased. A payload that is not JSON is a string.
    #[schema(value_type = Value)]
    data: Option<Box<RawValue>>,
    /// Not in lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    deliveries: Option<Vec<Delivery>>,
}

impl From<gateway::Message> for Message {
    fn from(message: gateway::Message) -> Self {
        Self {
            id: message.id,
            tenant_id: message.tenant_id,
            event_type: message.event_type,
            job_id: message.job_id,
            timestamp: Time(message.timestamp),
            ordering_key: message.ordering_key,
            deliver_at: message.deliver_at.map(Time),
            created_at: Time(message.created_at),
            channels: message.channels,
            uid: message.uid,
            data: message.data,
            deliveries: message.deliveries.map(all),
        }
    }
}

list_reply!(MessageList { messages: Message });

/// List messages
#[utoipa::path(get, path = "/messages", params(MessageQuery, PageParams),
    responses((status = 200, description = "A page", body = MessageList)))]
async fn list_messages(
    State(app): State<App>,
    may::ListMessages(caller): may::ListMessages,
    Paged(query, page): Paged<MessageQuery>,
) -> Reply<MessageList> {
    ok(app.messages.list(caller, query.into(), page).await)
}

/// Get a message, with its deliveries
#[utoipa::path(get, path = "/messages/{id}", params(("id" = String, Path)),
    responses((status = 200, description = "The message", body = Message)))]
async fn get_message(
    State(app): State<App>,
    may::GetMessage(caller): may::GetMessage,
    Id(id): Id,
) -> Reply<Message> {
    ok(app.messages.get(caller, id).await)
}

/// Erase a message, with its deliveries, attempts and dead letters
#[utoipa::path(delete, path = "/messages/{id}", params(("id" = String, Path)), responses((status = 204, description = "Erased")))]
async fn erase_message(
    State(app): State<App>,
    may::EraseMessage(caller): may::EraseMessage,
    Id(id): Id,
) -> NoContent {
    no_content(app.messages.erase(caller, id).await)
}

/// Erase a message's payload, and keep its log
///
/// A delivery that is still pending becomes a dead letter.
#[utoipa::path(delete, path = "/messages/{id}/payload", params(("id" = String, Path)), responses((status = 204, description = "Erased")))]
async fn erase_payload(
    State(app): State<App>,
    may::ErasePayload(caller): may::ErasePayload,
    Id(id): Id,
) -> NoContent {
    no_content(app.messages.erase_payload(caller, id).await)
}
