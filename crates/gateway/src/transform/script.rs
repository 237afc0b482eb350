//! An endpoint's script, as it is stored and as it is run.

use serde::{Deserialize, Serialize};

use crate::Metadata;

/// What a script is given, and what it returns: a webhook's fields and its payload, each as JSON.
pub(super) type Texts = (String, String);

/// An endpoint's transformation as it is stored. Svix's API can keep one that is turned off.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Transform {
    pub code: Option<String>,
    pub enabled: bool,
    /// The script sees them as `webhook.env`.
    pub variables: Metadata,
}

/// `None` leaves a part as it is.
#[derive(Default)]
pub struct TransformInput {
    pub code: Option<Option<String>>,
    pub enabled: Option<bool>,
    pub variables: Option<Metadata>,
}

impl TransformInput {
    /// Sets the script and turns it on, or removes it.
    pub fn only(code: Option<String>) -> Self {
        Self { enabled: Some(code.is_some()), code: Some(code), variables: None }
    }
}

#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Script {
    /// Its endpoint's row. Two endpoints never share a context, even with the same code.
    pub endpoint: i64,
    pub code: String,
    pub variables: Metadata,
}

impl Transform {
    /// Its code, if it is turned on.
    pub fn live_code(&self) -> Option<&str> {
        self.code.as_deref().filter(|_| self.enabled)
    }

    pub(crate) fn script(&self, endpoint: i64) -> Option<Script> {
        Some(Script { endpoint, code: self.live_code()?.into(), variables: self.variables.clone() })
    }

    pub(crate) fn apply(&mut self, input: TransformInput) {
        self.code = input.code.unwrap_or(self.code.take());
        self.enabled = input.enabled.unwrap_or(self.enabled);
        self.variables = input.variables.unwrap_or(std::mem::take(&mut self.variables));
    }
}
