//! What can go wrong, sorted by what the caller should do about it.

use std::sync::OnceLock;

use rusqlite::ErrorCode;

/// The first damage that any connection met. A process serves one store, and nothing mends it.
static DAMAGE: OnceLock<Error> = OnceLock::new();

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The database is away, full or locked. Later the same call may work.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    #[error("the store has too much work waiting")]
    Overloaded,
    /// Another transaction got there first. The same call may work at once.
    #[error("the transaction met another one: {0}")]
    Conflict(String),
    /// The store cannot be used as configured. The text is for the operator.
    #[error("{0}")]
    Setup(String),
    /// The database's files are corrupt. Calls that avoid the bad part still work.
    #[error("the store is damaged, and should be restored from a backup: {0}")]
    Damaged(String),
    #[error("the store refused a statement: {0}")]
    Fault(String),
}

impl Error {
    /// The damage that this process has met since it started, if any.
    pub fn known_damage() -> Option<Self> {
        DAMAGE.get().cloned()
    }

    fn damaged(message: String) -> Self {
        let error = Self::Damaged(message);
        if DAMAGE.set(error.clone()).is_ok() {
            tracing::error!("{error}");
        }
        error
    }

    pub(crate) fn closed() -> Self {
        Self::Unavailable("it has been closed".into())
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(
                ErrorCode::DiskFull
                | ErrorCode::SystemIoFailure
                | ErrorCode::DatabaseBusy
                | ErrorCode::DatabaseLocked
                | ErrorCode::CannotOpen
                | ErrorCode::ReadOnly
                | ErrorCode::OutOfMemory
                | ErrorCode::FileLockingProtocolFailed,
            ) => Self::Unavailable(error.to_string()),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Self::damaged(error.to_string())
            }
            _ => Self::Fault(error.to_string()),
        }
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            let cause = std::error::Error::source(&error);
            return Self::Unavailable(cause.map_or(error.to_string(), |c| format!("{error}: {c}")));
        };
        // The message alone: PostgreSQL's detail can quote the row.
        let message = refusal.message().to_owned();
        let state = refusal.code().code();
        match state.get(..2) {
            _ if state == "23505" => Self::Conflict(message),
            _ if matches!(state, "XX001" | "XX002") => Self::damaged(message),
            Some("40") => Self::Conflict(message),
            Some("08" | "25" | "28" | "3D" | "53" | "55" | "57" | "58") => {
                Self::Unavailable(message)
            }
            _ => Self::Fault(message),
        }
    }
}
