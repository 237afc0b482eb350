//! The SQLite driver.

mod inspect;
pub(crate) mod stamp;

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    path::{Path, PathBuf},
    rc::Rc,
    sync::{
        Arc,
        atomic::{AtomicI32, Ordering},
    },
    time::{Duration, Instant},
};

pub(crate) use inspect::{Found, inspect};
use rusqlite::{CachedStatement, OpenFlags, Statement, types};

use crate::{
    Result,
    purpose::Purpose,
    reserve::Reserve,
    sql::{Insert, Row, Value},
};

/// The length of the write-ahead log, in pages, at which it is copied back and started again.
const WAL_PAGES: i32 = 4096;
const PAGE_BYTES: u64 = 8192;
const BUSY_PATIENCE: Duration = Duration::from_secs(5);
/// Commits wait this long for older readers; a backup can take much longer, and is not waited for.
const CHECKPOINT_PATIENCE: Duration = Duration::from_millis(200);
/// For a checkpoint that will be tried again in a second.
const IDLE_CHECKPOINT_PATIENCE: Duration = Duration::from_millis(20);
const IDLE_AFTER: Duration = Duration::from_secs(1);
const ROWS_IN_A_STATEMENT: [usize; 2] = [16, 1];

pub(crate) struct Connection {
    inner: rusqlite::Connection,
    path: PathBuf,
    translations: RefCell<HashMap<String, String>>,
    /// By table, whether existing rows are skipped, and number of rows.
    inserts: RefCell<HashMap<(&'static str, bool, usize), String>>,
    wal_pages: Arc<AtomicI32>,
    checkpoint_at: Cell<i32>,
    /// SQLite's count of changed rows when the open transaction began.
    changes_before: Cell<u64>,
    needs_stamp: Cell<bool>,
    syncs_commits: Cell<bool>,
    /// Of the last change, unless the log has been emptied since.
    changed_at: Cell<Option<Instant>>,
    /// Whether the open transaction erases something.
    is_erasing: Cell<bool>,
    /// Whether erased bytes may still be in the log or the file.
    holds_erased: Cell<bool>,
    pub reserve: Reserve,
}

impl Connection {
    pub fn open(path: &Path) -> Result<Self> {
        let inner = rusqlite::Connection::open(path)?;
        inner.busy_timeout(BUSY_PATIENCE)?;
        // Pages of 8 KiB hold payloads with less waste than the usual 4, and in fewer writes.
        inner.execute_batch(
            "PRAGMA page_size = 8192; PRAGMA journal_mode = WAL;
             PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA journal_size_limit = 67108864; PRAGMA temp_store = MEMORY;
             PRAGMA foreign_keys = OFF; PRAGMA cache_size = -4096; PRAGMA secure_delete = ON",
        )?;
        // So that the file can shrink. Setting this takes a VACUUM, which is instant on a new file.
        if inner.query_row("PRAGMA page_count", [], |row| row.get::<_, i64>(0))? <= 1 {
            inner.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")?;
        }
        Self::on(inner, path)
    }

    /// It leaves the file as it is, in whichever journal mode.
    pub fn read_only(path: &Path) -> Result<Self> {
        let inner = rusqlite::Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        inner.busy_timeout(Purpose::Browse.patience())?;
        Self::on(inner, path)
    }

    fn on(mut inner: rusqlite::Connection, path: &Path) -> Result<Self> {
        inner.set_prepared_statement_cache_capacity(256);
        // Without this, a statement is planned again whenever its LIMIT or filter is bound anew.
        inner.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        rusqlite::vtab::array::load_module(&inner)?;

        // The hook replaces SQLite's own checkpoints, which overlapping readers can starve.
        let wal_pages = Arc::new(AtomicI32::new(0));
        let seen = wal_pages.clone();
        inner.wal_hook(Some(move |_: &mut _, pages| {
            seen.store(pages, Ordering::Relaxed);
            Ok(())
        }))?;
        Ok(Self {
            inner,
            translations: RefCell::default(),
            inserts: RefCell::default(),
            wal_pages,
            checkpoint_at: WAL_PAGES.into(),
            path: path.into(),
            changes_before: Cell::default(),
            needs_stamp: true.into(),
            syncs_commits: true.into(),
            // A crash may have left a log.
            changed_at: Some(Instant::now()).into(),
            is_erasing: Cell::default(),
            holds_erased: Cell::default(),
            reserve: Reserve::beside(path),
        })
    }

    pub fn begin(&self, purpose: Purpose) -> Result<()> {
        self.changes_before.set(self.inner.total_changes());
        self.is_erasing.set(false);
        if !purpose.writes() {
            return self.execute("BEGIN", &[]).map(drop);
        }
        // Here rather than after the commit that filled the log, whose callers are waiting.
        let pages = self.wal_pages.load(Ordering::Relaxed);
        if pages >= self.checkpoint_at.get() {
            let restarted = self.checkpoint("RESTART", CHECKPOINT_PATIENCE).unwrap_or(false);
            self.checkpoint_at.set(if restarted { WAL_PAGES } else { pages + WAL_PAGES });
        } else if pages < WAL_PAGES {
            self.checkpoint_at.set(WAL_PAGES);
        }
        match purpose {
            Purpose::Intake => self.keep_reserve()?,
            // As at the start, which a full disk must not prevent.
            Purpose::Upkeep => _ = self.keep_reserve(),
            _ => {}
        }
        // A stamp is also noted beside the database, so the commit that carries one must last.
        self.sync_commits(purpose != Purpose::Unsynced || self.needs_stamp.get())?;
        self.execute("BEGIN IMMEDIATE", &[]).map(drop)
    }

    fn sync_commits(&self, wanted: bool) -> Result<()> {
        if self.syncs_commits.get() != wanted {
            self.inner.pragma_update(
                None,
                "synchronous",
                if wanted { "FULL" } else { "NORMAL" },
            )?;
            self.syncs_commits.set(wanted);
        }
        Ok(())
    }

    /// Fails if what the open transaction adds could take the room that deletions need.
    pub fn keep_reserve(&self) -> Result<()> {
        self.reserve.cover(self.wal_pages.load(Ordering::Relaxed) as u64 * PAGE_BYTES)
    }

    pub fn commit(&self) -> Result<()> {
        // A transaction that changes nothing must write nothing, so that it works on a full disk.
        if self.inner.total_changes() == self.changes_before.get() {
            return self.execute("COMMIT", &[]).map(drop);
        }
        let stamp = self.needs_stamp.get().then(|| stamp::renew(&self.inner)).transpose()?;
        self.execute("COMMIT", &[])?;
        self.changed_at.set(Some(Instant::now()));
        if let Some(stamp) = stamp {
            self.needs_stamp.set(false);
            stamp::note(&self.path, stamp);
        }
        if self.is_erasing.get() {
            self.holds_erased.set(true);
            self.empty_log();
        }
        Ok(())
    }

    /// Has the commit overwrite, in both files, what the open transaction deletes.
    pub fn overwrite_at_commit(&self) {
        self.is_erasing.set(true);
    }

    /// Moves the log into the file. If that fails, [`Self::empty_log_if_due`] tries again.
    pub fn empty_log(&self) {
        self.changed_at.set(self.changed_at.get().or(Some(Instant::now())));
        self.truncate(CHECKPOINT_PATIENCE);
    }

    pub fn empty_log_if_due(&self) {
        let is_idle = self.changed_at.get().is_some_and(|at| at.elapsed() >= IDLE_AFTER);
        if is_idle || self.holds_erased.get() {
            self.truncate(IDLE_CHECKPOINT_PATIENCE);
        }
    }

    fn truncate(&self, patience: Duration) {
        if self.checkpoint("TRUNCATE", patience).unwrap_or(false) {
            self.changed_at.set(None);
            self.holds_erased.set(false);
            self.reserve.trim();
        }
    }

    pub fn roll_back(&self) {
        // An error such as a full disk has already ended the transaction.
        if !self.inner.is_autocommit() {
            let _ = self.script("ROLLBACK");
        }
    }

    fn checkpoint(&self, mode: &str, patience: Duration) -> Result<bool> {
        self.needs_stamp.set(true);
        self.inner.busy_timeout(patience)?;
        let sql = format!("PRAGMA wal_checkpoint({mode})");
        let busy = self.inner.query_row(&sql, [], |row| row.get::<_, bool>(0));
        self.inner.busy_timeout(BUSY_PATIENCE)?;
        if matches!(busy, Ok(false)) {
            self.wal_pages.store(0, Ordering::Relaxed);
        }
        Ok(!busy?)
    }

    pub fn script(&self, sql: &str) -> Result<()> {
        Ok(self.inner.execute_batch(sql)?)
    }

    pub fn execute(&self, sql: &str, params: &[Value]) -> Result<usize> {
        let mut statement = self.prepare(sql)?;
        bind(&mut statement, params)?;
        Ok(statement.raw_execute()?)
    }

    /// A statement opens a cursor on the table and on each index, which takes as long as writing a
    /// row. So rows go many to a statement. But such a statement first copies each page that it
    /// changes, in case it must undo itself, so a few rows are quicker one by one.
    pub fn insert<'v, const N: usize>(
        &self,
        into: &Insert<N>,
        rows: impl Iterator<Item = [Value<'v>; N]>,
    ) -> Result<()> {
        let rows = Vec::from_iter(rows);
        let mut rest = rows.as_slice();
        for count in ROWS_IN_A_STATEMENT {
            if rest.len() < count {
                continue;
            }
            let mut statements = self.inserts.borrow_mut();
            let sql =
                statements.entry((into.table, into.skip_existing, count)).or_insert_with(|| {
                    // A refused row ends the whole transaction, so the statement need not undo it.
                    let values = vec![format!("({})", ["?"; N].join(",")); count].join(",");
                    format!(
                        "INSERT OR FAIL INTO {} ({}) VALUES {values}{}",
                        into.table,
                        into.names(),
                        into.tail()
                    )
                });
            let mut statement = self.inner.prepare_cached(sql)?;
            while let Some((some, others)) = rest.split_at_checked(count) {
                bind(&mut statement, some.as_flattened())?;
                statement.raw_execute()?;
                rest = others;
            }
        }
        Ok(())
    }

    /// Whether this database is not the one that was last served from its folder.
    pub fn was_restored(&self) -> Result<bool> {
        stamp::was_restored(&self.inner, &self.path)
    }

    /// A released store cannot give room back to the disk until it has been rewritten once.
    pub fn rewrite_unless_shrinkable(&self) -> Result<()> {
        if self.inner.pragma_query_value(None, "auto_vacuum", |row| row.get::<_, i64>(0))? > 0 {
            return Ok(());
        }
        tracing::info!("rewriting the database once, so that it can shrink");
        // The copy is as large as the database, so it belongs on the same disk and not in memory.
        let folder = self.path.parent().unwrap_or(&self.path).to_string_lossy();
        self.inner.pragma_update(None, "temp_store_directory", folder)?;
        self.empty_log();
        let rewritten =
            self.script("PRAGMA temp_store = FILE; PRAGMA auto_vacuum = INCREMENTAL; VACUUM");
        self.script("PRAGMA temp_store = MEMORY; PRAGMA temp_store_directory = ''")?;
        self.empty_log();
        rewritten
    }

    pub fn execute_each<'v, const N: usize>(
        &self,
        sql: &str,
        rows: impl Iterator<Item = [Value<'v>; N]>,
    ) -> Result<()> {
        let mut statement = self.prepare(sql)?;
        for row in rows {
            bind(&mut statement, &row)?;
            statement.raw_execute()?;
        }
        Ok(())
    }

    pub fn query(
        &self,
        sql: &str,
        params: &[Value],
        each: &mut dyn FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.prepare(sql)?;
        bind(&mut statement, params)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            each(Row::sqlite(row))?;
        }
        Ok(())
    }

    fn prepare(&self, sql: &str) -> Result<CachedStatement<'_>> {
        let mut translations = self.translations.borrow_mut();
        if let Some(translated) = translations.get(sql) {
            return Ok(self.inner.prepare_cached(translated)?);
        }
        let translated = sql.replace("= ANY(", "IN rarray(").replace("FOR KEY SHARE", "");
        Ok(self.inner.prepare_cached(translations.entry(sql.into()).or_insert(translated))?)
    }
}

fn bind(statement: &mut Statement, params: &[Value]) -> rusqlite::Result<()> {
    for (value, index) in params.iter().zip(1..) {
        match value {
            Value::Null => statement.raw_bind_parameter(index, types::Null)?,
            Value::Bool(flag) => statement.raw_bind_parameter(index, flag)?,
            Value::Int(number) => statement.raw_bind_parameter(index, number)?,
            Value::Text(text) => statement.raw_bind_parameter(index, text)?,
            Value::Blob(bytes) => statement.raw_bind_parameter(index, bytes)?,
            Value::List(items) => {
                let items: Vec<_> = items.iter().map(list_item).collect();
                statement.raw_bind_parameter(index, Rc::new(items))?;
            }
        }
    }
    Ok(())
}

fn list_item(value: &Value) -> types::Value {
    match *value {
        Value::Bool(flag) => flag.into(),
        Value::Int(number) => number.into(),
        Value::Text(text) => text.to_owned().into(),
        Value::Blob(bytes) => bytes.to_vec().into(),
        Value::Null | Value::List(_) => types::Value::Null,
    }
}
