//! Every operation fails with the one [`Error`] here. It has a stable code and a message for the
//! caller, and a cause that only the log shows.
//!
//! Each layer has one error type, so that nobody has to choose:
//!
//! - The store returns `hookgate_store::Error`, which says only whether trying again may help. It
//!   knows nothing of callers, so a row that is missing is a `None` there, and not an error.
//! - The gateway returns [`Error`]. `?` converts the store's error. Use [`Error::invalid`] and the
//!   like when the caller can mend the request, and [`Error::internal`] when only the operator can.
//! - The API turns an [`Error`] into a `Problem`, which is the reply. It has no errors of its own.
//! - The command line and the server's start use `anyhow`, because a person reads the error and no
//!   code looks inside it.
//! - The libraries `hookgate_webhook` and `hookgate_providers` have typed errors, because their
//!   users match on them. The gateway converts each where it knows which field was at fault.
//!
//! A receiver's failure is not an error at all. It is the outcome of an attempt, and is recorded.

use std::fmt::{self, Display};

use hookgate_store as store;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    Conflict,
    TooLarge,
    HeadersTooLarge,
    TooSlow,
    Invalid,
    /// The same request may work later.
    Unavailable,
    Internal,
}

#[derive(Debug, Clone)]
pub struct Error {
    pub kind: ErrorKind,
    pub code: &'static str,
    pub detail: String,
    pub field: Option<String>,
    /// For the operator only.
    pub cause: Option<String>,
}

impl Error {
    pub fn new(kind: ErrorKind, code: &'static str, detail: impl Into<String>) -> Self {
        Self { kind, code, detail: detail.into(), field: None, cause: None }
    }

    pub fn invalid(field: impl Into<String>, problem: impl Display) -> Self {
        let field = field.into();
        let error = Self::new(ErrorKind::Invalid, "invalid_field", format!("{field}: {problem}"));
        Self { field: Some(field), ..error }
    }

    pub fn not_found(what: &str) -> Self {
        Self::new(ErrorKind::NotFound, "not_found", format!("There is no such {what}."))
    }

    pub fn unauthorized(detail: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unauthorized, "unauthorized", detail)
    }

    pub fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(ErrorKind::Forbidden, "forbidden", detail)
    }

    pub fn conflict(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(ErrorKind::Conflict, code, detail)
    }

    pub fn overloaded(detail: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, "overloaded", detail)
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::new(ErrorKind::Internal, "internal", "Something went wrong; the log has the cause.")
            .because(cause)
    }

    pub fn with_code(self, code: &'static str) -> Self {
        Self { code, ..self }
    }

    /// Says which item of a request the error is about.
    pub fn within(self, item: &str) -> Self {
        match &self.field {
            Some(field) if !self.detail.starts_with(field) => Self {
                field: Some(format!("{item}.{field}")),
                detail: format!("{item}: {}", self.detail),
                ..self
            },
            Some(field) => Self {
                field: Some(format!("{item}.{field}")),
                detail: format!("{item}.{}", self.detail),
                ..self
            },
            None => Self { detail: format!("{item}: {}", self.detail), ..self },
        }
    }

    /// For a layer that knows the field by another name.
    pub fn renamed(self, name: &str) -> Self {
        match self.field.as_deref().and_then(|field| self.detail.strip_prefix(field)) {
            Some(problem) => {
                Self { field: Some(name.into()), detail: [name, problem].concat(), ..self }
            }
            None => self,
        }
    }

    fn because(self, cause: impl Display) -> Self {
        Self { cause: Some(cause.to_string()), ..self }
    }
}

impl ErrorKind {
    pub fn http_status(self) -> u16 {
        match self {
            Self::Unauthorized => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::TooSlow => 408,
            Self::Conflict => 409,
            Self::TooLarge => 413,
            Self::Invalid => 422,
            Self::HeadersTooLarge => 431,
            Self::Internal => 500,
            Self::Unavailable => 503,
        }
    }
}

/// What the operator should read.
impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.cause.as_ref().unwrap_or(&self.detail))
    }
}

impl std::error::Error for Error {}

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        match error {
            store::Error::Overloaded => {
                Self::overloaded("Too much work is waiting for the store. Try again shortly.")
            }
            store::Error::Unavailable(_) | store::Error::Conflict(_) => {
                let detail = "The store is unavailable. Try again shortly.";
                Self::new(ErrorKind::Unavailable, "store_unavailable", detail).because(error)
            }
            store::Error::Damaged(_) => {
                let detail = "The store is damaged. Its operator must restore a backup.";
                Self::new(ErrorKind::Unavailable, "store_damaged", detail).because(error)
            }
            store::Error::Setup(_) | store::Error::Fault(_) => Self::internal(error),
        }
    }
}

/// Only for Hookgate's own stored JSON; callers' JSON is read elsewhere.
impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        // The position alone, since the text may quote a secret.
        Self::internal(format_args!("stored JSON cannot be read at column {}", error.column()))
    }
}
