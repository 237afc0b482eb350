//! The service that starts tasks, shows them and waits for them.

use std::{sync::Arc, time::Duration};

use hookgate_store::{
    self as store, ALL_TENANTS, DEFAULT_TENANT, Id, IdKey, NewTask, TaskFilter, TaskKind,
    TaskRecord, Tx, now,
};
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, broadcast};

use crate::{
    access::Caller,
    database::Database,
    error::{Error, ErrorKind, Result},
    list::{List, PageQuery, enciphered_cursor},
    repeats::Outcome,
    time::Time,
    words::words,
};

/// How soon a caller learns that another node has ended its task.
const LOOK_EVERY: Duration = Duration::from_millis(100);
const OVERWRITE_TAKES_AT_MOST: store::Millis = 60_000;

words! {
    pub enum TaskStatus { Running = "running", Finished = "finished", Failed = "failed" }
}

pub struct TaskQuery {
    /// None means all.
    pub kinds: Vec<String>,
    pub status: Option<TaskStatus>,
}

#[derive(Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    /// `None` for the installation's own.
    pub tenant_id: Option<String>,
    pub kind: String,
    pub status: TaskStatus,
    pub done: usize,
    pub error: Option<String>,
    pub created_at: Time,
    pub finished_at: Option<Time>,
    /// Of the page that follows it.
    pub cursor: String,
}

impl Outcome for Task {
    fn subject(&self) -> (Option<&str>, String) {
        (self.tenant_id.as_deref(), self.id.clone())
    }
}

/// A task's row, with `Ok` if it has ended, or with the reason why it could not take a step.
pub(super) type Report = (i64, Result<()>);

#[derive(Clone)]
pub struct Tasks {
    pub(super) database: Database,
    pub(super) started: Arc<Notify>,
    pub(super) reports: broadcast::Sender<Report>,
    ids: IdKey,
    most_running: usize,
}

impl Tasks {
    pub(crate) fn new(database: Database, ids: IdKey, most_running: usize) -> Self {
        Self {
            database,
            started: Arc::default(),
            reports: broadcast::Sender::new(64),
            ids,
            most_running,
        }
    }

    pub async fn list(
        &self,
        caller: Caller,
        query: TaskQuery,
        page: PageQuery,
    ) -> Result<List<Task>> {
        let tenant_id = caller.reach()?;
        let filter = TaskFilter {
            with_installation: (tenant_id.as_ref())
                .is_none_or(|tenant_id| caller.is_admin() && tenant_id == DEFAULT_TENANT),
            tenant_id,
            kinds: query.kinds.iter().map(|name| kind_named(name)).collect::<Result<_>>()?,
            status: query.status.map(|status| match status {
                TaskStatus::Running => store::TaskStatus::Running,
                TaskStatus::Finished => store::TaskStatus::Finished,
                TaskStatus::Failed => store::TaskStatus::Failed,
            }),
        };
        let page = page.deciphered(&self.ids)?;
        let read = move |tx: &Tx| Ok(tx.list_tasks(&filter, page)?);
        let found = self.database.browse(caller.turn().as_deref(), read).await?;
        self.see_erasures_through(&found.items).await;
        let shown = found.items.into_iter().map(|task| self.show(task));
        Ok(List::enciphered(&self.ids, shown.collect(), found.next))
    }

    pub async fn get(&self, caller: Caller, id: String) -> Result<Task> {
        let id = self.parse_id(&id);
        let read = move |tx: &Tx| Ok(id.map(|id| tx.task(id)).transpose()?.flatten());
        let task = match self.database.browse(caller.turn().as_deref(), read).await? {
            Some(task) if task.tenant_id == ALL_TENANTS && caller.is_admin() => task,
            found => caller.pick("task", found, |task| (&task.tenant_id, false))?,
        };
        self.see_erasures_through(std::slice::from_ref(&task)).await;
        Ok(self.show(task))
    }

    /// Waits for its end, on whichever node, and returns its `done`. If this node cannot take a
    /// step, as when the store is away, that is the error, and the task goes on once it can.
    pub async fn wait(&self, task: &Task) -> Result<usize> {
        let id = self.parse_id(&task.id).ok_or_else(|| Error::not_found("task"))?;
        let mut reports = self.reports.subscribe();
        loop {
            // Only the erasure of its tenant removes a task this early.
            let found = self.database.look_up(move |tx| Ok(tx.task(id)?)).await?;
            let task = found.ok_or_else(|| Error::not_found("tenant"))?;
            match task.status {
                store::TaskStatus::Running => {}
                store::TaskStatus::Finished => {
                    self.see_erasures_through(std::slice::from_ref(&task)).await;
                    return Ok(task.done as usize);
                }
                store::TaskStatus::Failed => return Err(failure_of(task)),
            }
            let report = async {
                while let Ok((row, report)) = reports.recv().await {
                    if row == id.row {
                        return report;
                    }
                }
                Ok(())
            };
            tokio::time::timeout(LOOK_EVERY, report).await.unwrap_or(Ok(()))?;
        }
    }

    /// Stores a task of a kind that a caller could otherwise pile up without end.
    pub(crate) fn store(
        &self,
        tx: &Tx,
        tenant_id: &str,
        kind: TaskKind,
        arguments: impl Serialize,
    ) -> Result<TaskRecord> {
        let limit = self.most_running;
        if tx.count_running_tasks(tenant_id)? >= limit {
            return Err(Error::overloaded(format!(
                "The tenant is at its limit of {limit} running tasks. Try again when some have ended."
            )));
        }
        let arguments = Some(serde_json::to_string(&arguments)?);
        Ok(tx.start_task(NewTask { tenant_id, kind, subject: None, arguments }, now())?)
    }

    /// For a task that has just been committed.
    pub(crate) fn started(&self, task: TaskRecord) -> Task {
        self.wake();
        self.show(task)
    }

    /// Spares the runner the wait until it next looks for tasks.
    pub(crate) fn wake(&self) {
        self.started.notify_one();
    }

    /// A reader sees an erasure's last commit before the erased bytes have left SQLite's log. The
    /// writer removes them before it does anything else, so waiting for its next turn is enough.
    async fn see_erasures_through(&self, tasks: &[TaskRecord]) {
        let has_just_ended = |task: &TaskRecord| {
            task.finished_at.is_some_and(|at| now() - at < OVERWRITE_TAKES_AT_MOST)
        };
        if tasks.iter().any(|task| task.kind.erases() && has_just_ended(task)) {
            self.database.store.checkpoint().await;
        }
    }

    fn parse_id(&self, id: &str) -> Option<Id> {
        self.ids.read(id.trim().strip_prefix("task_")?)
    }

    pub(crate) fn show(&self, task: TaskRecord) -> Task {
        Task {
            id: format!("task_{}", self.ids.show(task.id)),
            tenant_id: Some(task.tenant_id).filter(|tenant_id| tenant_id != ALL_TENANTS),
            kind: task.kind.name().into(),
            status: match task.status {
                store::TaskStatus::Running => TaskStatus::Running,
                store::TaskStatus::Finished => TaskStatus::Finished,
                store::TaskStatus::Failed => TaskStatus::Failed,
            },
            done: task.done as usize,
            error: task.error,
            created_at: Time(task.created_at),
            finished_at: task.finished_at.map(Time),
            cursor: enciphered_cursor(&self.ids, task.id.row),
        }
    }
}

fn kind_named(name: &str) -> Result<TaskKind> {
    TaskKind::all().find(|kind| kind.name().eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
        let names = Vec::from_iter(TaskKind::all().map(TaskKind::name));
        Error::invalid("kind", format_args!("must be one of {}", names.join(", ")))
    })
}

/// The error that its step met, for a caller who may be on another node.
fn failure_of(task: TaskRecord) -> Error {
    let detail = task.error.unwrap_or_default();
    match task.error_code.as_deref() {
        Some("endpoint_inactive") => Error::conflict("endpoint_inactive", detail),
        Some("not_found") => Error::new(ErrorKind::NotFound, "not_found", detail),
        _ => Error::internal(format_args!("a task of the kind {} failed", task.kind.name())),
    }
}
