//! Publishing and reading messages.

use std::collections::BTreeMap;

use axum::{
    Router,
    extract::State,
    routing::{delete, get, post},
};
use bytes::Bytes;
use hookgate_gateway::{
    self as gateway, Error, Message, MessageInput, MessageQuery, Order, Result, Time,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

use super::{
    applications::ApplicationIn,
    endpoints::unless_empty,
    lists::{ListOut, Paging},
    requests::{Body, Params},
};
use crate::api::{App, extract::PAYLOAD, may, messages::IdempotencyKey, replies::*};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/msg", get(list).post(create))
        .route("/msg/precheck/active", post(precheck))
        .route("/msg/{msg_id}", get(read).post(super::not_supported))
        .route("/msg/{msg_id}/content", delete(expunge))
        .route("/endpoint/{endpoint_id}/send-example", post(send_example))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MessageIn {
    event_type: String,
    payload: Box<RawValue>,
    event_id: Option<String>,
    channels: Option<Vec<String>>,
    tags: Option<Vec<String>>,
    deliver_at: Option<Time>,
    application: Option<Box<ApplicationIn>>,
    transformations_params: Option<Box<RawParams>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawParams {
    raw_payload: Option<String>,
    headers: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PrecheckIn {
    event_type: String,
    channels: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExampleIn {
    event_type: String,
    example_index: Option<usize>,
    payload: Option<Box<RawValue>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MessageOut {
    id: String,
    event_id: Option<String>,
    event_type: String,
    payload: Payload,
    channels: Option<Vec<String>>,
    tags: Option<Vec<String>>,
    timestamp: Time,
    deliver_at: Option<Time>,
}

/// The SDKs take nothing but an object for a payload.
#[derive(Serialize)]
#[serde(untagged)]
enum Payload {
    Object(Box<RawValue>),
    Other { raw: Box<RawValue> },
    Expired { expired: bool },
    LeftOut {},
}

impl Payload {
    fn new(data: Option<Box<RawValue>>, with_content: bool) -> Self {
        match data {
            _ if !with_content => Self::LeftOut {},
            None => Self::Expired { expired: true },
            Some(data) if data.get().starts_with('{') => Self::Object(data),
            Some(raw) => Self::Other { raw },
        }
    }
}

impl MessageOut {
    pub fn new(message: Message, with_content: bool) -> Self {
        Self {
            id: message.id,
            event_id: message.uid,
            event_type: message.event_type,
            payload: Payload::new(message.data, with_content),
            channels: unless_empty(message.channels),
            tags: unless_empty(message.tags),
            timestamp: message.created_at,
            deliver_at: message.deliver_at,
        }
    }
}

/// The body to send, its kind, and the payload as a reply shows it.
fn body_of(
    payload: Box<RawValue>,
    params: Option<Box<RawParams>>,
) -> Result<(Bytes, gateway::Body, Box<RawValue>)> {
    let Some(RawParams { raw_payload: Some(text), headers }) = params.map(|params| *params) else {
        if !payload.get().starts_with('{') {
            return Err(Error::invalid("payload", "must be a JSON object"));
        }
        return Ok((
            Bytes::copy_from_slice(payload.get().as_bytes()),
            gateway::Body::Json,
            payload,
        ));
    };
    let mut headers = headers.into_iter().flatten();
    let content_type =
        headers.find(|(name, _)| name.eq_ignore_ascii_case("content-type")).map(|(_, it)| it);
    let shown = serde_json::from_str(&text).or_else(|_| serde_json::value::to_raw_value(&text))?;
    Ok((text.into(), gateway::Body::Text { content_type }, shown))
}

async fn create(
    State(app): State<App>,
    may::SvixCreateMessage(newcomer): may::SvixCreateMessage,
    params: Params,
    IdempotencyKey(idempotency_key): IdempotencyKey,
    Body(body): Body<MessageIn, PAYLOAD>,
) -> ReplyWith<MessageOut> {
    let MessageIn { event_type, payload, event_id, channels, tags, deliver_at, .. } = body.value;
    let with_content = params.flag("with_content", true)?;
    let (data, kind, payload) = body_of(payload, body.value.transformations_params)?;
    let caller = newcomer.settle(&app, body.value.application.map(|it| *it)).await?;
    let input = MessageInput {
        event_type: event_type.clone(),
        data,
        body: kind,
        uid: event_id.clone(),
        channels: channels.clone().unwrap_or_default(),
        tags: tags.clone().unwrap_or_default(),
        deliver_at,
        idempotency_key,
        ..MessageInput::default()
    };
    let rename = |error: Error| {
        if error.field.as_deref() == Some("uid") { error.renamed("eventId") } else { error }
    };
    let gateway::Accepted { id, created_at: timestamp, .. } =
        app.intake.publish(&caller, input).await.map_err(rename)?;
    let payload = Payload::new(Some(payload), with_content);
    accepted(Ok(MessageOut {
        id,
        event_id,
        event_type,
        payload,
        channels,
        tags,
        timestamp,
        deliver_at,
    }))
}

async fn list(
    State(app): State<App>,
    may::SvixListMessages(scope): may::SvixListMessages,
    params: Params,
) -> Reply<ListOut<MessageOut>> {
    let (paging, with_content) =
        (Paging::new(&params, Order::Descending)?, params.flag("with_content", true)?);
    let query = MessageQuery { labels: params.labels(), ..MessageQuery::default() };
    let found = app.messages.list(scope.caller, query, paging.page.clone()).await?;
    paging.reply(found, |message| (message.cursor.clone(), MessageOut::new(message, with_content)))
}

async fn read(
    State(app): State<App>,
    may::SvixReadMessage(scope): may::SvixReadMessage,
    params: Params,
) -> Reply<MessageOut> {
    ok(Ok(MessageOut::new(scope.message(&app).await?, params.flag("with_content", true)?)))
}

async fn expunge(
    State(app): State<App>,
    may::SvixExpungeMessage(scope): may::SvixExpungeMessage,
) -> NoContent {
    no_content(app.messages.erase_payload(scope.caller.clone(), scope.part("msg_id")).await)
}

async fn precheck(
    State(app): State<App>,
    may::SvixPrecheck(scope): may::SvixPrecheck,
    Body(body): Body<PrecheckIn>,
) -> Reply<Value> {
    let PrecheckIn { event_type, channels } = body.value;
    let active =
        app.intake.has_subscriber(&scope.caller, &event_type, channels.unwrap_or_default()).await;
    ok(active.map(|active| json!({ "active": active })))
}

async fn send_example(
    State(app): State<App>,
    may::SvixSendExample(scope): may::SvixSendExample,
    IdempotencyKey(idempotency_key): IdempotencyKey,
    Body(body): Body<ExampleIn, PAYLOAD>,
) -> Reply<MessageOut> {
    let ExampleIn { event_type, example_index, payload } = body.value;
    let (endpoint, caller) = (scope.endpoint(&app).await?, scope.caller);
    let known = app.event_types.get(caller.clone(), event_type.clone()).await?;
    let example = known.details.examples().get(example_index.unwrap_or(0)).map(|&it| it.to_owned());
    let payload = payload
        .or(example)
        .ok_or_else(|| Error::invalid("eventType", "has no such example in its schema"))?;
    let data = Bytes::copy_from_slice(payload.get().as_bytes());
    let input = MessageInput { event_type, data, idempotency_key, ..MessageInput::default() };
    let id = app.intake.publish_to(&caller, endpoint.id, input).await?.id;
    ok(app.messages.get(caller, id).await.map(|message| MessageOut::new(message, true)))
}
