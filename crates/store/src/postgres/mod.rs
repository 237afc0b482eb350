//! The PostgreSQL driver: a blocking face on `tokio-postgres`, with a deadline on every call.
//!
//! No setting or lock outlives its transaction, so a pooler can hand the connection to others.

mod listener;
mod param;
mod pooler;
mod server;
mod tls;

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use futures_util::future::{BoxFuture, try_join, try_join_all};
pub use listener::Listener;
pub(crate) use server::Server;
use tokio::runtime::Runtime;
use tokio_postgres::{Client, Statement, types::ToSql};

use self::param::Encoded;
use crate::{
    Error, Result,
    session::Purpose,
    sql::{Lock, Row, Value},
};

/// Advisory locks are shared with the application's, so ours carry "hg" in their top bytes.
const LOCKS: i64 = 0x6867 << 48;
/// Makes changes take turns across the cluster, as they do on SQLite.
const CHANGE_LOCK: i64 = LOCKS;
/// Shared by every intake, so that taking it alone waits for those under way.
pub(crate) const INTAKE_LOCK: i64 = LOCKS + 1;

pub(crate) struct Connection {
    client: Arc<Client>,
    deferred: RefCell<Vec<BoxFuture<'static, Result<u64, tokio_postgres::Error>>>>,
    statements: RefCell<HashMap<String, Statement>>,
    patience: Cell<Duration>,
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
        let (client, connection) = runtime.block_on(server.connect())?;
        runtime.spawn(connection);
        Ok(Self {
            client: client.into(),
            deferred: RefCell::default(),
            statements: RefCell::default(),
            patience: Purpose::Lookup.patience().into(),
            timed_out: false.into(),
            runtime: Background(Some(runtime)),
        })
    }

    pub fn is_broken(&self) -> bool {
        self.timed_out.get() || self.client.is_closed()
    }

    pub fn begin(&self, purpose: Purpose) -> Result<()> {
        self.patience.set(purpose.patience());
        let isolation =
            if purpose.writes() { "READ COMMITTED" } else { "REPEATABLE READ READ ONLY" };
        let plans = if purpose == Purpose::Browse { "custom" } else { "generic" };
        let limit = purpose.patience().as_millis();
        // A node that freezes, between statements or while a reply is sent to it, must not keep
        // its locks. Upkeep may think for longer.
        let idle_limit = if purpose == Purpose::Upkeep { limit } else { 5000 };
        let lock = match purpose {
            Purpose::Intake => format!("; SELECT pg_advisory_xact_lock_shared({INTAKE_LOCK})"),
            Purpose::Change | Purpose::Upkeep => {
                format!("; SELECT pg_advisory_xact_lock({CHANGE_LOCK})")
            }
            _ => String::new(),
        };
        // The queue goes from empty to millions of rows faster than statistics follow, so the
        // planner is held to the index look-ups that every statement here is written for.
        self.script(&format!(
            "BEGIN ISOLATION LEVEL {isolation}; SET LOCAL search_path = hookgate;
             SET LOCAL statement_timeout = {limit}; SET LOCAL idle_in_transaction_session_timeout = {idle_limit};
             SET LOCAL tcp_user_timeout = {idle_limit};
             SET LOCAL plan_cache_mode = force_{plans}_plan; SET LOCAL jit = off; SET LOCAL enable_seqscan = off;
             SET LOCAL enable_bitmapscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;
             SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'
             {lock}"
        ))
    }

    /// Runs a command that cannot be part of a transaction.
    pub fn alone(&self, sql: &str) -> Result<()> {
        self.patience.set(Purpose::Upkeep.patience());
        self.script(sql)
    }

    pub fn commit(&self) -> Result<()> {
        self.script("COMMIT")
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
        let call = async move { client.execute_raw(&statement, params).await };
        self.deferred.borrow_mut().push(Box::pin(call));
        Ok(())
    }

    pub fn query(
        &self,
        sql: &str,
        params: &[Value],
        each: &mut dyn FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let statement = self.prepare(sql)?;
        let params: Vec<_> = params.iter().map(|value| value as &(dyn ToSql + Sync)).collect();
        let rows = self.wait(self.client.query(&statement, &params))?;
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
            Ok(results) => Ok(results?.1),
            Err(_) => {
                self.timed_out.set(true);
                Err(Error::Unavailable(format!("PostgreSQL did not answer within {patience:?}")))
            }
        }
    }
}
