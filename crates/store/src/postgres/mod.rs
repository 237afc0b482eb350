//! The PostgreSQL driver. It wraps `tokio-postgres` in blocking calls, each with a deadline.
//!
//! A connection pooler may hand the connection to another client between transactions. So no
//! setting or lock lasts longer than its transaction.

mod fence;
mod listener;
mod options;
mod param;
mod pooler;
mod server;
mod tls;
mod url;

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeSet, HashMap},
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use futures_util::future::{BoxFuture, try_join, try_join_all};
pub use listener::Listener;
pub(crate) use server::Server;
use tokio::runtime::Runtime;
use tokio_postgres::{Client, Statement, error::SqlState};

use self::{
    param::{Encoded, borrowed},
    server::HostWatch,
};
use crate::{
    Error, Result,
    purpose::Purpose,
    schema::SCHEMA,
    sql::{Lock, Row, Sequence, Value},
};

/// Advisory locks are shared with the application's, so ours carry "hg" in their top bytes.
const LOCKS: i64 = 0x6867 << 48;
/// Shared by the changes of single tenants, and taken alone by a change that may touch any tenant.
const CHANGE_LOCK: i64 = LOCKS;
/// Shared by every intake, so that taking it alone waits for those under way.
pub(crate) const INTAKE_LOCK: i64 = LOCKS + 1;
/// Makes unsynced writes take turns, so that all nodes together keep one budget for held requests.
const UNSYNCED_LOCK: i64 = LOCKS + 2;
/// The first of the locks that keep a sequence's rows committing in the order of their numbers.
const NUMBERING_LOCKS: i64 = LOCKS + (1 << 8);

/// The lock that makes a tenant's changes take turns across the cluster. All nodes must compute
/// the same key, so this is FNV-1a and not a seeded hash. Tenants that share a key only share turns.
pub(crate) fn tenant_lock(tenant_id: &str) -> i64 {
    let step = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    LOCKS + (3 << 46) + i64::from(tenant_id.bytes().fold(0x811c_9dc5, step))
}

const BUSY_WITHIN: Duration = Duration::from_millis(20);
/// A node that freezes, between statements or while a reply is sent to it, must not keep its locks.
const IDLE_LIMIT: Duration = Duration::from_secs(5);

/// One prepared statement, since parsing as many SETs would cost more than a small commit's writes.
///
/// The queue goes from empty to millions of rows faster than statistics follow, so the planner is
/// held to the index look-ups that every statement here is written for. `hookgate.schema` is what
/// lets a write past the [`fence`].
const SETTINGS: &str = "SELECT set_config('search_path', 'hookgate', true), set_config('hookgate.schema', ?4, true),
    set_config('statement_timeout', ?1, true), set_config('idle_in_transaction_session_timeout', ?2, true),
    set_config('tcp_user_timeout', ?2, true), set_config('plan_cache_mode', ?3, true),
    set_config('jit', 'off', true), set_config('enable_seqscan', 'off', true),
    set_config('enable_bitmapscan', 'off', true), set_config('enable_hashjoin', 'off', true),
    set_config('enable_mergejoin', 'off', true),
    CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END";

pub(crate) struct Connection {
    server: Server,
    host: HostWatch,
    client: Arc<Client>,
    deferred: RefCell<Vec<BoxFuture<'static, Result<(), tokio_postgres::Error>>>>,
    statements: RefCell<HashMap<String, Statement>>,
    patience: Cell<Duration>,
    /// Of the last transaction, if it committed.
    committed_at: Cell<Option<Instant>>,
    timed_out: Cell<bool>,
    runtime: Background,
}

/// A runtime that may be dropped from async code.
struct Background(Option<Runtime>);

impl Drop for Background {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

impl Connection {
    pub fn open(server: &Server) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Error::Unavailable(error.to_string()))?;
        let (client, connection, host) = runtime.block_on(server.connect())?;
        runtime.spawn(connection);
        Ok(Self {
            server: server.clone(),
            host,
            client: client.into(),
            deferred: RefCell::default(),
            statements: RefCell::default(),
            patience: Purpose::Lookup.patience().into(),
            committed_at: Cell::default(),
            timed_out: false.into(),
            runtime: Background(Some(runtime)),
        })
    }

    /// False once it has broken, or the node has left its host.
    pub fn is_usable(&self) -> bool {
        !self.is_broken() && !self.is_left_behind()
    }

    fn is_broken(&self) -> bool {
        self.timed_out.get() || self.client.is_closed()
    }

    fn is_left_behind(&self) -> bool {
        self.host.has_changed().unwrap_or(true)
    }

    /// From now on, all of this node's transactions have their usual deadlines.
    pub fn finish_starting(&self) {
        self.server.finish_starting();
    }

    pub fn begin(&self, purpose: Purpose) -> Result<()> {
        let patience = self.server.patience(purpose.patience());
        self.patience.set(patience);
        let is_busy = self.committed_at.take().is_some_and(|at| at.elapsed() < BUSY_WITHIN);
        let plans =
            if purpose == Purpose::Browse { "force_custom_plan" } else { "force_generic_plan" };
        // Upkeep may think for longer.
        let idle_limit =
            if purpose == Purpose::Upkeep { patience } else { self.server.patience(IDLE_LIMIT) };
        let [limit, idle_limit] = [patience, idle_limit].map(|time| time.as_millis().to_string());

        let isolation =
            if purpose.writes() { "READ COMMITTED" } else { "REPEATABLE READ READ ONLY" };
        let client = self.client.clone();
        self.deferred.borrow_mut().push(Box::pin(async move {
            client.batch_execute(&format!("BEGIN ISOLATION LEVEL {isolation}")).await
        }));
        self.defer(SETTINGS, &params![&limit, &idle_limit, plans, &SCHEMA.to_string()])?;
        match purpose {
            Purpose::Intake => {
                self.defer("SELECT pg_advisory_xact_lock_shared(?1)", &params![INTAKE_LOCK])?
            }
            Purpose::Change | Purpose::Upkeep => {
                self.defer("SELECT pg_advisory_xact_lock(?1)", &params![CHANGE_LOCK])?
            }
            // In this order, a change that waits for its own tenant holds up nobody else.
            Purpose::TenantChange(tenant_lock) => {
                self.defer("SELECT pg_advisory_xact_lock(?1)", &params![tenant_lock])?;
                self.defer("SELECT pg_advisory_xact_lock_shared(?1)", &params![CHANGE_LOCK])?
            }
            Purpose::Unsynced => {
                self.defer("SELECT set_config('synchronous_commit', 'off', true)", &[])?;
                self.defer("SELECT pg_advisory_xact_lock(?1)", &params![UNSYNCED_LOCK])?;
                self.defer("SELECT pg_advisory_xact_lock_shared(?1)", &params![CHANGE_LOCK])?
            }
            _ => {}
        }
        // Waiting shows whether the connection died while idle, and keeps a write from following
        // a BEGIN that failed. Shared commits in a row need neither: they start by reading.
        if purpose == Purpose::Intake && is_busy {
            return Ok(());
        }
        self.flush()
    }

    pub fn flush(&self) -> Result<()> {
        if self.deferred.borrow().is_empty() { Ok(()) } else { self.wait(async { Ok(()) }) }
    }

    /// Runs a command that cannot be part of a transaction.
    pub fn alone(&self, sql: &str) -> Result<()> {
        self.patience.set(Purpose::Upkeep.patience());
        self.script(sql)
    }

    pub fn commit(&self) -> Result<()> {
        self.script("COMMIT").inspect(|()| self.committed_at.set(Some(Instant::now())))
    }

    pub fn roll_back(&self) {
        self.deferred.take();
        if !self.is_broken() {
            let _ = self.script("ROLLBACK");
        }
    }

    pub fn lock(&self, locks: BTreeSet<Lock>) -> Result<()> {
        if locks.is_empty() {
            return Ok(());
        }
        let keys = locks.into_iter().map(|lock| match lock {
            Lock::Source(row) => LOCKS + (1 << 46) + row,
            Lock::Endpoint(row) => LOCKS + (2 << 46) + row,
        });
        let sql = "SELECT pg_advisory_xact_lock(key) FROM unnest(?1::bigint[]) AS key";
        self.defer(sql, &[Value::list(keys)])
    }

    pub fn lock_numbering(&self, sequence: Sequence) -> Result<()> {
        self.defer("SELECT pg_advisory_xact_lock(?1)", &params![NUMBERING_LOCKS + sequence as i64])
    }

    pub fn script(&self, sql: &str) -> Result<()> {
        self.wait(self.client.batch_execute(sql))
    }

    pub fn execute(&self, sql: &str, params: &[Value]) -> Result<usize> {
        let statement = self.prepare(sql)?;
        Ok(self.wait(self.client.execute_raw(&statement, params))? as usize)
    }

    /// Saves a round trip: the statement goes out with the next call, which fails if it does.
    pub fn defer(&self, sql: &str, params: &[Value]) -> Result<()> {
        let (client, statement) = (self.client.clone(), self.prepare(sql)?);
        let params = (params.iter().zip(statement.params()))
            .map(|(value, kind)| Encoded::new(value, kind))
            .collect::<Result<Vec<_>>>()?;
        let call = async move { client.execute_raw(&statement, params).await.map(drop) };
        self.deferred.borrow_mut().push(Box::pin(call));
        Ok(())
    }

    /// Defers a query of one column of numbers, which are there once the next call has returned.
    pub fn defer_numbers(&self, sql: &str, param: i64) -> Result<Arc<OnceLock<Vec<i64>>>> {
        let (client, statement) = (self.client.clone(), self.prepare(sql)?);
        let numbers = Arc::new(OnceLock::new());
        let filled = numbers.clone();
        self.deferred.borrow_mut().push(Box::pin(async move {
            let rows = client.query(&statement, &[&param]).await?;
            let _ = filled.set(rows.iter().map(|row| row.try_get(0)).collect::<Result<_, _>>()?);
            Ok(())
        }));
        Ok(numbers)
    }

    pub fn query(
        &self,
        sql: &str,
        params: &[Value],
        each: &mut dyn FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let statement = self.prepare(sql)?;
        let rows = self.wait(self.client.query(&statement, &borrowed(params)))?;
        rows.iter().try_for_each(|row| each(Row::postgres(row)))
    }

    fn prepare(&self, sql: &str) -> Result<Statement> {
        if let Some(statement) = self.statements.borrow().get(sql) {
            return Ok(statement.clone());
        }
        let statement = self.wait(self.client.prepare(&sql.replace('?', "$")))?;
        self.statements.borrow_mut().insert(sql.into(), statement.clone());
        Ok(statement)
    }

    fn wait<T>(&self, call: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        let runtime = self.runtime.0.as_ref().ok_or_else(Error::closed)?;
        let patience = self.patience.get();
        // Each is sent when it is first polled, so they keep their order, as do their errors.
        let calls = try_join(try_join_all(self.deferred.take()), call);
        match runtime.block_on(async { tokio::time::timeout(patience, calls).await }) {
            Ok(Ok((_, value))) => Ok(value),
            Ok(Err(error)) => {
                let is_read_only = error.code() == Some(&SqlState::READ_ONLY_SQL_TRANSACTION);
                if is_read_only && !self.is_left_behind() {
                    self.server.leave_host();
                }
                Err(error.into())
            }
            Err(_) => {
                self.timed_out.set(true);
                Err(Error::Unavailable(format!("PostgreSQL did not answer within {patience:?}")))
            }
        }
    }
}
