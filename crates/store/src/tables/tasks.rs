//! Long operations, and how far each has come.
//!
//! A step locks its task's row, does a little work and saves the cursor, all in one transaction. So
//! a task needs no lease: whichever node locks the row next carries on.

use crate::{
    ALL_TENANTS, Error, Id, Listing, Millis, Page, Result, Tx,
    sql::{Row, Select, Sequence, Value},
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TaskKind {
    Backfill,
    ClearDeadLetters,
    CountMatching,
    DeactivateEndpoint,
    Encrypt,
    EraseEndpoint,
    EraseMatching,
    EraseSource,
    EraseTenant,
    Recover,
    ReplayDeadLetters,
    ResendDead,
    ResendDeliveries,
    Retention,
    SwitchOrdered,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TaskStatus {
    Running,
    Finished,
    Failed,
}

#[derive(Debug, Clone)]
pub struct TaskRecord {
    pub id: Id,
    /// [`ALL_TENANTS`] for the installation's own.
    pub tenant_id: String,
    pub kind: TaskKind,
    /// The row of the endpoint or tenant that it works on, if no second task of its kind may.
    pub subject: Option<i64>,
    /// JSON, until it ends.
    pub arguments: Option<String>,
    /// JSON, from its first step until it ends.
    pub cursor: Option<String>,
    pub done: i64,
    pub status: TaskStatus,
    pub error_code: Option<String>,
    pub error: Option<String>,
    pub created_at: Millis,
    pub finished_at: Option<Millis>,
}

pub struct NewTask<'a> {
    pub tenant_id: &'a str,
    pub kind: TaskKind,
    pub subject: Option<i64>,
    pub arguments: Option<String>,
}

#[derive(Debug, Default)]
pub struct TaskFilter {
    pub tenant_id: Option<String>,
    /// Adds those that belong to no tenant.
    pub with_installation: bool,
    /// None means all.
    pub kinds: Vec<TaskKind>,
    pub status: Option<TaskStatus>,
}

const KINDS: [(TaskKind, &str); 15] = [
    (TaskKind::Backfill, "backfill"),
    (TaskKind::ClearDeadLetters, "clear_dead_letters"),
    (TaskKind::CountMatching, "count_matching"),
    (TaskKind::DeactivateEndpoint, "deactivate_endpoint"),
    (TaskKind::Encrypt, "encrypt"),
    (TaskKind::EraseEndpoint, "erase_endpoint"),
    (TaskKind::EraseMatching, "erase_matching"),
    (TaskKind::EraseSource, "erase_source"),
    (TaskKind::EraseTenant, "erase_tenant"),
    (TaskKind::Recover, "recover"),
    (TaskKind::ReplayDeadLetters, "replay_dead_letters"),
    (TaskKind::ResendDead, "resend_dead"),
    (TaskKind::ResendDeliveries, "resend_deliveries"),
    (TaskKind::Retention, "retention"),
    (TaskKind::SwitchOrdered, "switch_ordered"),
];

const STATUSES: [(TaskStatus, &str); 3] = [
    (TaskStatus::Running, "running"),
    (TaskStatus::Finished, "finished"),
    (TaskStatus::Failed, "failed"),
];

impl TaskKind {
    pub fn name(self) -> &'static str {
        name_of(&KINDS, self)
    }

    /// Whether its end promises that something is gone from the disk.
    pub fn erases(self) -> bool {
        self == Self::Encrypt || self.name().starts_with("erase_")
    }

    pub fn all() -> impl Iterator<Item = Self> {
        KINDS.into_iter().map(|(kind, _)| kind)
    }
}

fn name_of<T: PartialEq>(names: &[(T, &'static str)], value: T) -> &'static str {
    names.iter().find(|(known, _)| *known == value).expect("every value has a name").1
}

fn named<T: Copy>(names: &[(T, &str)], name: String) -> Result<T> {
    let found = names.iter().find(|(_, known)| *known == name);
    found.map(|(value, _)| *value).ok_or_else(|| Error::Fault(format!("a task is marked {name}")))
}

const COLUMNS: &str =
    "id, salt, tenant_id, kind, subject, arguments, cursor, done, status, error_code, error,
    created_at, finished_at";

fn read(row: &mut Row) -> Result<TaskRecord> {
    Ok(TaskRecord {
        id: Id { row: row.take()?, salt: row.take()? },
        tenant_id: row.take()?,
        kind: named(&KINDS, row.take()?)?,
        subject: row.take()?,
        arguments: row.take()?,
        cursor: row.take()?,
        done: row.take()?,
        status: named(&STATUSES, row.take()?)?,
        error_code: row.take()?,
        error: row.take()?,
        created_at: row.take()?,
        finished_at: row.take()?,
    })
}

impl Tx<'_> {
    /// If a task of that kind is already running on the subject, that one starts over instead.
    pub fn start_task(&self, new: NewTask, now: Millis) -> Result<TaskRecord> {
        let id = Id::salted(self.next_row(Sequence::Tasks)?);
        let sql = format!(
            "INSERT INTO tasks (id, salt, tenant_id, kind, subject, arguments, created_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
             ON CONFLICT (kind, subject) WHERE status = 'running' DO UPDATE SET cursor = NULL
             RETURNING {COLUMNS}"
        );
        let kind = name_of(&KINDS, new.kind);
        let params =
            params![id.row, id.salt, new.tenant_id, kind, new.subject, &new.arguments, now];
        self.first(&sql, &params, read)?.ok_or_else(|| Error::Fault("no task was stored".into()))
    }

    pub fn task(&self, id: Id) -> Result<Option<TaskRecord>> {
        Ok(self.tasks(&[id.row])?.pop().filter(|task| task.id == id))
    }

    fn tasks(&self, rows: &[i64]) -> Result<Vec<TaskRecord>> {
        let sql = format!("SELECT {COLUMNS} FROM tasks WHERE id = ANY(?1) ORDER BY id");
        self.all(&sql, &params![rows], read)
    }

    pub fn list_tasks(&self, filter: &TaskFilter, page: Page) -> Result<Listing<TaskRecord>> {
        let owner = match filter.with_installation {
            true => format!("tenant_id IN (?, '{ALL_TENANTS}')"),
            false => "tenant_id = ?".into(),
        };
        let kinds = filter.kinds.iter().map(|kind| kind.name());
        Select::from("tasks")
            .filter(&owner, &filter.tenant_id)
            .when(!filter.with_installation, &format!("tenant_id <> '{ALL_TENANTS}'"))
            // A run that finds nothing to remove is about to be removed itself.
            .when(true, "(kind <> 'retention' OR done > 0)")
            .filter("kind = ANY(?)", (!filter.kinds.is_empty()).then(|| Value::list(kinds)))
            .filter("status = ?", filter.status.map(|status| name_of(&STATUSES, status)))
            .page(self, page)?
            .fetch(|rows| self.tasks(rows))
    }

    pub fn count_running_tasks(&self, tenant_id: &str) -> Result<usize> {
        let sql = "SELECT count(*) FROM tasks WHERE tenant_id = ?1 AND status = 'running'";
        Ok(self.number(sql, &params![tenant_id])?.unwrap_or(0) as usize)
    }

    pub fn is_task_running(&self, kind: TaskKind, subject: i64) -> Result<bool> {
        let sql = "SELECT id FROM tasks WHERE kind = ?1 AND subject = ?2 AND status = 'running'";
        Ok(self.number(sql, &params![name_of(&KINDS, kind), subject])?.is_some())
    }

    /// The task whose turn follows that of `last_tenant`. Tenants take turns, and so do a tenant's tasks.
    pub fn next_task(&self, last_tenant: &str, except: &[i64]) -> Result<Option<TaskRecord>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM tasks WHERE status = 'running' AND tenant_id > ?1 AND NOT (id = ANY(?2))
             ORDER BY tenant_id, stepped_at, id LIMIT 1"
        );
        match self.first(&sql, &params![last_tenant, except], read)? {
            None if !last_tenant.is_empty() => self.next_task("", except),
            found => Ok(found),
        }
    }

    /// Locks it for one step. `None` if it has ended, or another node is taking a step.
    pub fn lock_task(&self, row: i64) -> Result<Option<TaskRecord>> {
        let lock = if self.is_sqlite() { "" } else { "FOR UPDATE SKIP LOCKED" };
        let sql =
            format!("SELECT {COLUMNS} FROM tasks WHERE id = ?1 AND status = 'running' {lock}");
        self.first(&sql, &params![row], read)
    }

    pub fn save_task_step(&self, row: i64, cursor: &str, done: i64, now: Millis) -> Result<()> {
        let sql = "UPDATE tasks SET cursor = ?2, done = ?3, stepped_at = ?4 WHERE id = ?1";
        self.execute(sql, &params![row, cursor, done, now]).map(drop)
    }

    /// `failure` is a code and a sentence. The arguments go, since they may say what was erased.
    pub fn end_task(
        &self,
        row: i64,
        done: i64,
        failure: Option<(&str, &str)>,
        now: Millis,
    ) -> Result<()> {
        let status = if failure.is_some() { TaskStatus::Failed } else { TaskStatus::Finished };
        let (code, error) = failure.unzip();
        let sql = "UPDATE tasks SET status = ?2, done = ?3, error_code = ?4, error = ?5, finished_at = ?6,
                       arguments = NULL, cursor = NULL WHERE id = ?1";
        self.execute(sql, &params![row, name_of(&STATUSES, status), done, code, error, now])
            .map(drop)
    }

    pub fn delete_task(&self, row: i64) -> Result<()> {
        self.execute("DELETE FROM tasks WHERE id = ?1", &params![row]).map(drop)
    }

    /// Deletes up to `limit` that ended before `cutoff`, and says whether there were any.
    pub fn expire_tasks(&self, cutoff: Millis, limit: usize) -> Result<bool> {
        let sql =
            "DELETE FROM tasks WHERE id IN (SELECT id FROM tasks WHERE finished_at < ?1 LIMIT ?2)";
        Ok(self.execute(sql, &params![cutoff, limit])? > 0)
    }

    /// Keeps the endpoint from sending until the task ends. False if the task held it already.
    pub fn hold_lane(&self, task: &TaskRecord, endpoint: i64) -> Result<bool> {
        let sql = "INSERT INTO lane_holds VALUES (?1, ?2) ON CONFLICT DO NOTHING";
        let is_new = self.execute(sql, &params![endpoint, task.id.row])? > 0;
        if is_new {
            self.touch_owner_of(&[endpoint])?;
        }
        Ok(is_new)
    }

    /// Returns the endpoints that the task held.
    pub fn release_lanes(&self, task: i64) -> Result<Vec<i64>> {
        let sql = "DELETE FROM lane_holds WHERE task = ?1 RETURNING endpoint";
        let endpoints = self.numbers(sql, &params![task])?;
        if !endpoints.is_empty() {
            self.touch_owner_of(&endpoints)?;
        }
        Ok(endpoints)
    }

    pub fn is_lane_held(&self, endpoint: i64) -> Result<bool> {
        let sql = "SELECT task FROM lane_holds WHERE endpoint = ?1 LIMIT 1";
        Ok(self.number(sql, &params![endpoint])?.is_some())
    }

    /// A lane reads its hold with its settings, which it keeps for as long as its tenant's version stays.
    fn touch_owner_of(&self, endpoints: &[i64]) -> Result<()> {
        let sql = "SELECT DISTINCT tenant_id FROM endpoints WHERE id = ANY(?1) ORDER BY tenant_id";
        let tenants: Vec<String> = self.all(sql, &params![endpoints], |row| row.take())?;
        tenants.iter().try_for_each(|tenant_id| self.touch_tenant(tenant_id))
    }
}
