//! An endpoint's script, as it is stored and as it is run.

use serde::{Deserialize, Serialize};

use crate::{
    Error, Metadata, Result,
    endpoint::{HIDDEN, masked_values},
};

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
    /// They replace all that are stored. The mask, as a value, keeps the stored one.
    pub variables: Option<Metadata>,
}

impl TransformInput {
    /// Sets the script and turns it on. Or it removes the script, and its variables unless they are given.
    pub fn set_code(&mut self, code: Option<String>) {
        if code.is_none() {
            self.variables.get_or_insert_default();
        }
        (self.enabled, self.code) = (Some(code.is_some()), Some(code));
    }

    /// Makes it remove what it leaves out.
    pub(crate) fn replace_all(&mut self) {
        if self.code.is_none() {
            self.set_code(None);
        }
        self.variables.get_or_insert_default();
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

    /// The names of its variables, each with the mask as its value.
    pub fn masked_variables(&self) -> Metadata {
        masked_values(&self.variables)
    }

    pub(crate) fn is_turned_off(&self) -> bool {
        self.code.is_some() && !self.enabled
    }

    pub(crate) fn apply(&mut self, input: TransformInput) -> Result<()> {
        self.code = input.code.unwrap_or(self.code.take());
        self.enabled = input.enabled.unwrap_or(self.enabled);
        let Some(mut variables) = input.variables else { return Ok(()) };
        // The message has no name, since a mistyped one may have its value in it.
        if variables.keys().any(|name| !is_variable_name(name)) {
            let problem =
                "has a name that is empty, or has =, a control character or a space at an end";
            return Err(Error::invalid("transform_variables", problem));
        }
        for (name, value) in variables.iter_mut().filter(|(_, value)| value.trim() == HIDDEN) {
            *value = self.variables.remove(name).ok_or_else(|| {
                let field = format!("transform_variables.{}", name.escape_debug());
                Error::invalid(field, "has no stored value for this origin: give it again")
            })?;
        }
        self.variables = variables;
        Ok(())
    }
}

/// One that can be written as `NAME=VALUE` and read back.
fn is_variable_name(name: &str) -> bool {
    !name.is_empty()
        && name == name.trim()
        && !name.contains(|it: char| it == '=' || it.is_control())
}
