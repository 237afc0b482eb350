//! The error for a source that is set up wrongly.

/// A setting or secret that cannot be used. It never quotes a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field} {problem}")]
pub struct InvalidSetting {
    /// The field at fault, such as `secret` or `custom.header`.
    pub field: String,
    /// What is wrong, worded to follow the field's name.
    pub problem: String,
}

impl InvalidSetting {
    pub(crate) fn new(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { field: field.into(), problem: problem.into() }
    }
}
