//! Each node's one runner, which takes a step of one task after another.

use std::{collections::HashMap, time::Duration};

use hookgate_store::{ALL_TENANTS, TaskKind, TaskRecord, Tx, now};
use tokio::time::{Instant, sleep, timeout};

use super::{
    advance::{Progress, advance, fail},
    retention::{self, Retention},
    service::Tasks,
};
use crate::{
    complaints::Complaints,
    error::{ErrorKind, Result},
    news::News,
};

/// The deliveries of one step, which then takes about 10 ms.
const ROWS: usize = 500;
/// For the second try at a step, since a full disk may still have room for a small one.
const FEWER_ROWS: usize = 25;

/// For tasks that another node has started, or has left.
const LOOK_EVERY: Duration = Duration::from_secs(1);
const REST_WHILE_TAKEN: Duration = Duration::from_millis(100);
const REST_WHILE_UNAVAILABLE: Duration = Duration::from_secs(1);
const REST_AFTER_FAULT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct Runner {
    pub tasks: Tasks,
    pub complaints: Complaints,
    pub retention: Retention,
}

impl Runner {
    pub async fn run(self) {
        let mut last_tenant = String::new();
        let mut resting = HashMap::<i64, Instant>::new();
        loop {
            resting.retain(|_, until| *until > Instant::now());
            let (last, except) = (last_tenant.clone(), Vec::from_iter(resting.keys().copied()));
            match self.tasks.database.look_up(move |tx| Ok(tx.next_task(&last, &except)?)).await {
                Ok(Some(task)) => {
                    let rest = self.take_turn(&task).await;
                    resting.extend(rest.map(|rest| (task.id.row, Instant::now() + rest)));
                    last_tenant = task.tenant_id;
                }
                Ok(None) => {
                    let pause = if resting.is_empty() { LOOK_EVERY } else { REST_WHILE_TAKEN };
                    let _ = timeout(pause, self.tasks.started.notified()).await;
                }
                Err(error) => {
                    self.complaints.complain("cannot read the tasks", error);
                    sleep(REST_WHILE_UNAVAILABLE).await;
                }
            }
        }
    }

    /// Starts a run of retention, if there is anything old.
    pub async fn start_retention(&self) -> Result<()> {
        let (database, kept) = (&self.tasks.database, self.retention);
        if database.look_up(move |tx| kept.calls_for_a_run(tx, now())).await? {
            database.change_to_free_room(None, |tx, _| retention::start(tx, now())).await?;
            self.tasks.wake();
        }
        Ok(())
    }

    /// Returns how long to leave the task alone.
    async fn take_turn(&self, task: &TaskRecord) -> Option<Duration> {
        let (row, kind) = (task.id.row, task.kind);
        let mut result = self.step(task, ROWS).await;
        // It may merely have met another transaction.
        if result.as_ref().is_err_and(|error| error.kind == ErrorKind::Unavailable) {
            result = self.step(task, FEWER_ROWS).await;
        }
        if let Err(error) = result.clone()
            && error.kind != ErrorKind::Unavailable
            && may_be_left_undone(kind)
        {
            tracing::warn!(%error, kind = kind.name(), tenant = task.tenant_id, "a task failed");
            let end = move |tx: &Tx, news: &mut Vec<News>| fail(tx, row, &error, now(), news);
            result = self.tasks.database.change(owner(task), end).await;
        }
        let (report, rest) = match result {
            Ok(Progress::Continues) => return None,
            Ok(Progress::NotTaken) => return Some(REST_WHILE_TAKEN),
            Ok(Progress::Ended) => (Ok(()), None),
            Err(error) => {
                self.complaints.complain(
                    "a task cannot go on for now",
                    format_args!("{}: {error}", kind.name()),
                );
                let is_away = error.kind == ErrorKind::Unavailable;
                (Err(error), Some(if is_away { REST_WHILE_UNAVAILABLE } else { REST_AFTER_FAULT }))
            }
        };
        // Often nobody is waiting.
        let _ = self.tasks.reports.send((row, report));
        rest
    }

    async fn step(&self, task: &TaskRecord, rows: usize) -> Result<Progress> {
        let (database, row, retention) = (&self.tasks.database, task.id.row, self.retention);
        let step =
            move |tx: &Tx, news: &mut Vec<News>| advance(tx, row, rows, retention, now(), news);
        let kind = task.kind;
        match kind.erases() || matches!(kind, TaskKind::ClearDeadLetters | TaskKind::Retention) {
            true => database.change_to_free_room(owner(task), step).await,
            false => database.change(owner(task), step).await,
        }
    }
}

fn owner(task: &TaskRecord) -> Option<&str> {
    Some(task.tenant_id.as_str()).filter(|tenant_id| *tenant_id != ALL_TENANTS)
}

/// The other kinds complete a change that has already been made, so they are tried until they succeed.
fn may_be_left_undone(kind: TaskKind) -> bool {
    !kind.erases() && !matches!(kind, TaskKind::DeactivateEndpoint | TaskKind::SwitchOrdered)
}
