//! What became of messages: their attempts, and their state at each endpoint.

use axum::{
    Router,
    extract::State,
    routing::{delete, get, post},
};
use hookgate_gateway::{
    AttemptQuery, Delivery, DeliveryQuery, DeliveryStatus, Error, LoggedAttempt, Order, PageQuery,
    Result, Time, Trigger,
};
use serde::{Serialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{
    endpoints::EndpointOut,
    errors::IN_QUERY,
    lists::{ListOut, Paging},
    messages::MessageOut,
    requests::{Body, Params, status_class},
};
use crate::api::{App, may, replies::*, svix_callers::Scope};

/// Hookgate's prefix for an attempt's id, and Svix's.
const PREFIXES: (&str, &str) = ("att_", "atmpt_");
/// The period of an endpoint's statistics, unless the caller gives one.
const USUAL_PERIOD: jiff::SignedDuration = jiff::SignedDuration::from_hours(28 * 24);

pub fn routes() -> Router<App> {
    Router::new()
        .route("/attempt/msg/{msg_id}", get(list_attempts))
        .route("/attempt/endpoint/{endpoint_id}", get(list_attempts))
        .route("/msg/{msg_id}/attempt/{attempt_id}", get(read))
        .route("/msg/{msg_id}/attempt/{attempt_id}/content", delete(expunge))
        .route("/msg/{msg_id}/endpoint", get(list_destinations))
        .route("/msg/{msg_id}/endpoint/{endpoint_id}/resend", post(resend))
        .route("/endpoint/{endpoint_id}/msg", get(list_messages))
        .route("/endpoint/{endpoint_id}/stats", get(stats))
}

const SUCCESS: u8 = 0;
const PENDING: u8 = 1;
const FAIL: u8 = 2;
/// It has failed so far, and will be tried again.
const SENDING: u8 = 3;
const CANCELED: u8 = 4;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    status: u8,
    status_text: &'static str,
}

impl From<u8> for Status {
    fn from(status: u8) -> Self {
        Self {
            status,
            status_text: ["success", "pending", "fail", "sending", "canceled"][usize::from(status)],
        }
    }
}

/// Narrows a query to the deliveries in one of Svix's states.
pub fn with_status(query: DeliveryQuery, status: Option<u8>) -> Result<DeliveryQuery> {
    let (status, is_tried) = match status {
        None => return Ok(query),
        Some(SUCCESS) => (DeliveryStatus::Succeeded, None),
        Some(PENDING) => (DeliveryStatus::Pending, Some(false)),
        Some(FAIL) => (DeliveryStatus::Dead, None),
        Some(SENDING) => (DeliveryStatus::Pending, Some(true)),
        Some(CANCELED) => (DeliveryStatus::Cancelled, None),
        Some(_) => return Err(Error::invalid("status", "must be from 0 to 4")),
    };
    Ok(DeliveryQuery { status: Some(status), is_tried, ..query })
}

/// A message or an endpoint, with the state of the delivery that joins the two.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WithState<T> {
    #[serde(flatten)]
    subject: T,
    #[serde(flatten)]
    status: Status,
    next_attempt: Option<Time>,
}

fn with_state<T>(delivery: Delivery, subject: T) -> (String, WithState<T>) {
    let status = match delivery.status {
        DeliveryStatus::Succeeded => SUCCESS,
        DeliveryStatus::Pending if delivery.attempt_count == 0 => PENDING,
        DeliveryStatus::Pending => SENDING,
        DeliveryStatus::Dead => FAIL,
        DeliveryStatus::Cancelled => CANCELED,
    };
    (
        delivery.cursor,
        WithState { subject, status: status.into(), next_attempt: delivery.next_attempt_at },
    )
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AttemptOut {
    id: String,
    url: String,
    response: String,
    response_status_code: i64,
    response_duration_ms: i64,
    #[serde(flatten)]
    status: Status,
    trigger_type: u8,
    msg_id: String,
    endpoint_id: String,
    timestamp: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    msg: Option<MessageOut>,
}

impl AttemptOut {
    fn new(logged: LoggedAttempt, with_content: bool) -> Self {
        let attempt = logged.attempt;
        let response = match &attempt.error {
            _ if !with_content => "{}".into(),
            Some(error) if attempt.http_status.is_none() && attempt.response.is_empty() => {
                error.clone()
            }
            _ => attempt.response,
        };
        Self {
            id: attempt.id.replacen(PREFIXES.0, PREFIXES.1, 1),
            url: attempt.url.unwrap_or_default(),
            response,
            response_status_code: attempt.http_status.unwrap_or(0),
            response_duration_ms: attempt.duration_ms,
            status: if attempt.error.is_none() { SUCCESS } else { FAIL }.into(),
            trigger_type: (attempt.trigger == Some(Trigger::Manual)).into(),
            msg_id: logged.message_id.unwrap_or_default(),
            endpoint_id: logged.endpoint_lasting_id,
            timestamp: attempt.at,
            msg: logged.message.map(|message| MessageOut::new(message, with_content)),
        }
    }
}

/// The deliveries of the message or the endpoint that the path names.
async fn deliveries_in(app: &App, scope: &Scope, params: &Params) -> Result<DeliveryQuery> {
    let mut query =
        DeliveryQuery { labels: params.labels(), only_messages: true, ..DeliveryQuery::default() };
    if !scope.part("msg_id").is_empty() {
        query.message_id = Some(scope.message(app).await?.id);
    }
    if let Some(alias) =
        Some(scope.part("endpoint_id")).filter(|it| !it.is_empty()).or(params.text("endpoint_id"))
    {
        query.endpoint_id = Some(app.endpoints.get_by_alias(scope.caller.clone(), alias).await?.id);
    }
    Ok(query)
}

async fn list_attempts(
    State(app): State<App>,
    may::SvixListAttempts(scope): may::SvixListAttempts,
    params: Params,
) -> Reply<ListOut<AttemptOut>> {
    let (paging, with_content) =
        (Paging::new(&params, Order::Descending)?, params.flag("with_content", true)?);
    let status: Option<u8> = params.get("status")?;
    let class = status_class("status_code_class", params.get("status_code_class")?);
    let mut query = AttemptQuery {
        deliveries: deliveries_in(&app, &scope, &params).await?,
        succeeded: status.map(|status| status == SUCCESS),
        http_status: class.map_err(|error| error.with_code(IN_QUERY))?,
        with_messages: params.flag("with_msg", false)?,
    };
    // An attempt is recorded when it has ended, so none is in another state.
    if !matches!(status, None | Some(SUCCESS | FAIL)) {
        query.deliveries.message_id = Some(String::new());
    }
    let found = app.log.attempts(scope.caller, query, paging.page.clone()).await?;
    paging.reply(found, |attempt| (attempt.cursor.clone(), AttemptOut::new(attempt, with_content)))
}

async fn attempt_in(app: &App, scope: &Scope) -> Result<LoggedAttempt> {
    let id = scope.part("attempt_id").replacen(PREFIXES.1, PREFIXES.0, 1);
    let (message, found) =
        (scope.message(app).await?, app.log.attempt(scope.caller.clone(), id).await?);
    Some(found)
        .filter(|it| it.message_id == Some(message.id))
        .ok_or_else(|| Error::not_found("attempt"))
}

async fn read(
    State(app): State<App>,
    may::SvixReadAttempt(scope): may::SvixReadAttempt,
) -> Reply<AttemptOut> {
    ok(attempt_in(&app, &scope).await.map(|attempt| AttemptOut::new(attempt, true)))
}

async fn expunge(
    State(app): State<App>,
    may::SvixExpungeAttempt(scope): may::SvixExpungeAttempt,
) -> NoContent {
    let id = attempt_in(&app, &scope).await?.attempt.id;
    no_content(app.log.erase_response(scope.caller, id).await)
}

async fn list_destinations(
    State(app): State<App>,
    may::SvixListDestinations(scope): may::SvixListDestinations,
    params: Params,
) -> Reply<ListOut<WithState<EndpointOut>>> {
    let (paging, query) =
        (Paging::new(&params, Order::Descending)?, deliveries_in(&app, &scope, &params).await?);
    let found = app.log.with_endpoints(scope.caller, query, paging.page.clone()).await?;
    paging.reply(found, |(delivery, endpoint)| with_state(delivery, endpoint.into()))
}

async fn list_messages(
    State(app): State<App>,
    may::SvixListAttemptedMessages(scope): may::SvixListAttemptedMessages,
    params: Params,
) -> Reply<ListOut<WithState<MessageOut>>> {
    let (paging, with_content) =
        (Paging::new(&params, Order::Descending)?, params.flag("with_content", true)?);
    let query = with_status(deliveries_in(&app, &scope, &params).await?, params.get("status")?)?;
    let found = app.log.with_messages(scope.caller, query, paging.page.clone()).await?;
    paging.reply(found, |(delivery, message)| {
        with_state(delivery, MessageOut::new(message, with_content))
    })
}

async fn resend(
    State(app): State<App>,
    may::SvixResendAttempt(scope): may::SvixResendAttempt,
    Body(body): Body<IgnoredAny>,
) -> ReplyWith<Value> {
    let (message_id, endpoint_id) = (scope.part("msg_id"), scope.endpoint(&app).await?.id);
    let caller = scope.caller.with_repeats(body.repeatable);
    accepted(
        app.recoveries.resend_message(caller, message_id, endpoint_id).await.map(|()| json!({})),
    )
}

async fn stats(
    State(app): State<App>,
    may::SvixStats(scope): may::SvixStats,
    params: Params,
) -> Reply<Value> {
    let until: Option<Time> = params.get("until")?;
    let usual_start = until.unwrap_or_else(Time::now).earlier_by(USUAL_PERIOD);
    let period = PageQuery {
        since: params.get("since")?.or(Some(usual_start)),
        until,
        ..PageQuery::default()
    };
    let query = deliveries_in(&app, &scope, &params).await?;
    let counts = app.log.count(scope.caller, query, period).await?;
    ok(Ok(json!({
        "success": counts.succeeded,
        "pending": counts.waiting,
        "sending": counts.retrying,
        "fail": counts.dead,
        "canceled": counts.cancelled,
    })))
}
