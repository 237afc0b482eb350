//! The routes for tasks, and how the routes that start one reply.

use std::convert::Infallible;

use axum::{
    Json,
    extract::{FromRequestParts, State},
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use hookgate_gateway as gateway;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    App, Routes,
    extract::{Id, Paged},
    may,
    problem::Problem,
    replies::*,
    wire::{PageParams, Time},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_tasks)).routes(routes!(get_task))
}

word!(TaskStatus);

/// A long operation. It survives a crash, and is kept for 7 days after its end.
#[derive(Serialize, ToSchema)]
pub struct Task {
    id: String,
    /// Null for retention, the erasure of a tenant, and work across tenants.
    tenant_id: Option<String>,
    /// `backfill`, `clear_dead_letters`, `count_matching`, `deactivate_endpoint`, `encrypt`, `erase_endpoint`, `erase_matching`, `erase_source`, `erase_tenant`, `recover`, `replay_dead_letters`, `resend_dead`, `resend_deliveries`, `retention` or `switch_ordered`.
    kind: String,
    status: TaskStatus,
    /// How many deliveries, dead letters, or messages and events it has dealt with so far.
    done: usize,
    /// Why it failed. What it had done until then stays done.
    error: Option<String>,
    created_at: Time,
    finished_at: Option<Time>,
}

impl From<gateway::Task> for Task {
    fn from(task: gateway::Task) -> Self {
        Self {
            id: task.id,
            tenant_id: task.tenant_id,
            kind: task.kind,
            status: TaskStatus(task.status),
            done: task.done,
            error: task.error,
            created_at: Time(task.created_at),
            finished_at: task.finished_at.map(Time),
        }
    }
}

list_reply!(TaskList { tasks: Task });

/// The count, or the task if the caller prefers not to wait for it.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes the two replies")]
pub enum CountOrTask {
    Count(Count),
    Task(Task),
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct TaskQuery {
    kind: Option<String>,
    #[param(inline)]
    status: Option<TaskStatus>,
}

/// RFC 7240's header.
#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct Prefer {
    /// With `respond-async`, the reply is a 202 with the task, at once. Otherwise it comes when the work is done.
    #[param(rename = "Prefer", value_type = Option<String>, required = false, nullable = false)]
    respond_async: bool,
}

impl FromRequestParts<App> for Prefer {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Infallible> {
        let lines = parts.headers.get_all("prefer").iter().filter_map(|line| line.to_str().ok());
        let mut names =
            lines.flat_map(|line| line.split(',')).filter_map(|it| it.split([';', '=']).next());
        Ok(Self {
            respond_async: names.any(|name| name.trim().eq_ignore_ascii_case("respond-async")),
        })
    }
}

impl Prefer {
    /// Replies with the last of the tasks, or waits for all and gives `reply` the last one's count.
    pub async fn reply<R: IntoResponse>(
        self,
        app: &App,
        tasks: impl Into<Vec<gateway::Task>>,
        reply: impl FnOnce(usize) -> R,
    ) -> Result<Response, Problem> {
        let (mut tasks, mut done) = (tasks.into(), 0);
        if self.respond_async
            && let Some(task) = tasks.pop()
        {
            let applied = [("preference-applied", "respond-async")];
            return Ok((StatusCode::ACCEPTED, applied, Json(Task::from(task))).into_response());
        }
        for task in &tasks {
            done = app.tasks.wait(task).await?;
        }
        Ok(reply(done).into_response())
    }
}

/// The usual reply of a task that queues deliveries.
pub fn queued(count: usize) -> impl IntoResponse {
    (StatusCode::ACCEPTED, Json(Count::from(count)))
}

/// List tasks
///
/// Those of no tenant are listed across tenants, and for the admin key in the tenant `default`.
#[utoipa::path(get, path = "/tasks", params(TaskQuery, PageParams),
    responses((status = 200, description = "A page", body = TaskList)))]
async fn list_tasks(
    State(app): State<App>,
    may::ListTasks(caller): may::ListTasks,
    Paged(query, page): Paged<TaskQuery>,
) -> Reply<TaskList> {
    let query = gateway::TaskQuery {
        kinds: Vec::from_iter(query.kind),
        status: query.status.map(|status| status.0),
    };
    ok(app.tasks.list(caller, query, page).await)
}

/// Get a task, with its progress
#[utoipa::path(get, path = "/tasks/{id}", params(("id" = String, Path)),
    responses((status = 200, description = "The task", body = Task)))]
async fn get_task(
    State(app): State<App>,
    may::GetTask(caller): may::GetTask,
    Id(id): Id,
) -> Reply<Task> {
    ok(app.tasks.get(caller, id).await)
}
