//! What happened, and to whom.

use std::fmt;

use jiff::Timestamp;

/// The tenant on whose behalf a call is made.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TenantContext {
    tenant_id: String,
}

impl TenantContext {
    /// Acts for `tenant_id`.
    pub fn new(tenant_id: impl Into<String>) -> Self {
        Self { tenant_id: tenant_id.into() }
    }

    /// The tenant's id.
    pub fn tenant_id(&self) -> &str {
        &self.tenant_id
    }
}

/// One of the four built-in event types, or a name of your own.
///
/// ```
/// use hookgate_webhook::JobEventType;
///
/// assert_eq!(JobEventType::from("completed"), JobEventType::Completed);
/// assert_eq!(JobEventType::from("invoice.paid").as_str(), "invoice.paid");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum JobEventType {
    /// `progress`
    Progress,
    /// `completed`
    Completed,
    /// `failed`
    Failed,
    /// `cancelled`
    Cancelled,
    /// Any other name. It is made with `from`, so that each name has one representation.
    #[non_exhaustive]
    Custom(String),
}

impl JobEventType {
    /// The name on the wire.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Progress => "progress",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Custom(name) => name,
        }
    }
}

impl From<&str> for JobEventType {
    fn from(name: &str) -> Self {
        [Self::Progress, Self::Completed, Self::Failed, Self::Cancelled]
            .into_iter()
            .find(|built_in| built_in.as_str() == name)
            .unwrap_or_else(|| Self::Custom(name.to_owned()))
    }
}

impl From<String> for JobEventType {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

impl AsRef<str> for JobEventType {
    fn as_ref(&self) -> &str {
        self.as_str()
    }
}

impl fmt::Display for JobEventType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Something that happened to a job. The data is anything that serde can write as JSON.
///
/// A struct keeps its fields' order, and a [`RawValue`](serde_json::value::RawValue) keeps its
/// text but for non-ASCII, which is escaped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobEvent<T = serde_json::Value> {
    job_id: String,
    event_type: JobEventType,
    data: T,
    timestamp: Timestamp,
}

impl<T> JobEvent<T> {
    /// An event that happened now.
    pub fn new(job_id: impl Into<String>, event_type: impl Into<JobEventType>, data: T) -> Self {
        let timestamp = Timestamp::now();
        Self { job_id: job_id.into(), event_type: event_type.into(), data, timestamp }
    }

    /// Sets when it happened.
    #[must_use]
    pub fn at(self, timestamp: Timestamp) -> Self {
        Self { timestamp, ..self }
    }

    /// The job that it happened to.
    pub fn job_id(&self) -> &str {
        &self.job_id
    }

    /// What happened.
    pub fn event_type(&self) -> &JobEventType {
        &self.event_type
    }

    /// The details.
    pub fn data(&self) -> &T {
        &self.data
    }

    /// When it happened.
    pub fn timestamp(&self) -> Timestamp {
        self.timestamp
    }
}
