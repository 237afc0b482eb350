//! Background tasks, and the routes that start one for an endpoint.

use axum::{
    Router,
    extract::State,
    routing::{get, post},
};
use hookgate_gateway::{
    DeliveryQuery, Error, Labels, List, Order, Repeatable, Resending, Task, TaskQuery, TaskStatus,
    Time,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    attempts::with_status,
    lists::{ListOut, Paging},
    requests::{Body, Params, status_class},
};
use crate::api::{
    App, may,
    replies::*,
    svix_callers::{Path, Scope},
};

/// Hookgate's kinds of task that Svix has too, with its names for them.
const KINDS: [(&str, &str); 4] = [
    ("backfill", "endpoint.replay"),
    ("recover", "endpoint.recover"),
    ("resend_dead", "endpoint.recover"),
    ("resend_deliveries", "endpoint.bulk-replay"),
];

pub fn routes() -> Router<App> {
    Router::new()
        .route("/background-task", get(list))
        .route("/background-task/{task_id}", get(read))
}

pub fn endpoint_routes() -> Router<App> {
    Router::new()
        .route("/endpoint/{endpoint_id}/recover", post(recover))
        .route("/endpoint/{endpoint_id}/replay-missing", post(replay_missing))
        .route("/endpoint/{endpoint_id}/bulk-replay", post(bulk_replay))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReplayIn {
    since: Time,
    until: Option<Time>,
    // The rest is for a bulk replay.
    event_types: Option<Vec<String>>,
    channel: Option<String>,
    tag: Option<String>,
    status: Option<u8>,
    status_code_class: Option<u16>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TaskOut {
    id: String,
    status: TaskStatus,
    task: &'static str,
    data: Value,
    updated_at: Time,
}

impl From<Task> for TaskOut {
    fn from(task: Task) -> Self {
        Self {
            id: format!("q{}", task.id),
            status: task.status,
            task: svix_kind(&task).unwrap_or_default(),
            data: json!({"messagesSent": task.done, "error": task.error}),
            updated_at: task.finished_at.unwrap_or(task.created_at),
        }
    }
}

fn svix_kind(task: &Task) -> Option<&'static str> {
    KINDS.into_iter().find(|(own, _)| *own == task.kind).map(|(_, theirs)| theirs)
}

async fn list(
    State(app): State<App>,
    may::SvixListTasks(caller): may::SvixListTasks,
    params: Params,
) -> Reply<ListOut<TaskOut>> {
    let (paging, wanted) = (Paging::new(&params, Order::Descending)?, params.text("task"));
    let kinds = KINDS.iter().filter(|(_, theirs)| wanted.as_ref().is_none_or(|it| it == theirs));
    let query = TaskQuery {
        kinds: kinds.map(|(own, _)| own.to_string()).collect(),
        status: params.get("status")?,
    };
    let found = match query.kinds.is_empty() {
        true => List { items: Vec::new(), next_cursor: None },
        false => app.tasks.list(caller, query, paging.page.clone()).await?,
    };
    paging.reply(found, |task| (task.cursor.clone(), task.into()))
}

async fn read(
    State(app): State<App>,
    may::SvixReadTask(caller): may::SvixReadTask,
    path: Path,
) -> Reply<TaskOut> {
    let task = app.tasks.get(caller, path.part("task_id").trim_start_matches('q').into()).await?;
    ok(Some(task).filter(|task| svix_kind(task).is_some()).ok_or_else(|| Error::not_found("task")))
}

async fn recover(
    State(app): State<App>,
    may::SvixRecover(scope): may::SvixRecover,
    Body(body): Body<ReplayIn>,
) -> ReplyWith<TaskOut> {
    start(&app, scope, body.repeatable, &body.value, Resending::Dead).await
}

async fn replay_missing(
    State(app): State<App>,
    may::SvixReplayMissing(scope): may::SvixReplayMissing,
    Body(body): Body<ReplayIn>,
) -> ReplyWith<TaskOut> {
    start(&app, scope, body.repeatable, &body.value, Resending::Missed).await
}

async fn bulk_replay(
    State(app): State<App>,
    may::SvixBulkReplay(scope): may::SvixBulkReplay,
    Body(body): Body<ReplayIn>,
) -> ReplyWith<TaskOut> {
    let given = &body.value;
    let (event_types, channel, tag) =
        (given.event_types.clone().unwrap_or_default(), given.channel.clone(), given.tag.clone());
    let query = DeliveryQuery {
        labels: Labels { event_types, channel, tag },
        http_status: status_class("statusCodeClass", given.status_code_class)?,
        ..DeliveryQuery::default()
    };
    start(
        &app,
        scope,
        body.repeatable,
        given,
        Resending::Matching(with_status(query, given.status)?),
    )
    .await
}

async fn start(
    app: &App,
    scope: Scope,
    repeatable: Option<Repeatable>,
    period: &ReplayIn,
    what: Resending,
) -> ReplyWith<TaskOut> {
    let id = scope.endpoint(app).await?.id;
    accepted(
        app.recoveries
            .start(scope.caller.with_repeats(repeatable), id, what, period.since, period.until)
            .await,
    )
}
