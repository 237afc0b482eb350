//! The difference between two states of an object, without its secrets.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub type Changes = BTreeMap<String, Change>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Change {
    Shown { from: Value, to: Value },
    Secret,
}

/// One state of an object.
#[derive(Default)]
pub(crate) struct Fields(BTreeMap<String, Field>);

#[derive(Default)]
struct Field {
    value: Value,
    /// What the log says in place of the value, or `None` for a secret.
    shown: Option<Value>,
}

impl Fields {
    /// Each member of an object that holds no secret.
    pub fn of(object: impl Serialize) -> Self {
        let Value::Object(members) = json!(object) else { return Self::default() };
        members.into_iter().fold(Self::default(), |all, (name, value)| all.with(&name, value))
    }

    pub fn with(self, name: &str, value: impl Serialize) -> Self {
        self.masked(name, &value, &value)
    }

    pub fn masked(mut self, name: &str, value: impl Serialize, shown: impl Serialize) -> Self {
        self.0.insert(name.into(), Field { value: json!(value), shown: Some(json!(shown)) });
        self
    }

    pub fn secret(mut self, name: &str, value: impl Serialize) -> Self {
        self.0.insert(name.into(), Field { value: json!(value), shown: None });
        self
    }

    /// For a new object, `before` is `None`, and the fields that are empty are left out.
    pub fn since(self, before: Option<Self>) -> Changes {
        let mut before = before.unwrap_or_default().0;
        let change = |(name, to): (String, Field)| {
            let from = match before.remove(&name) {
                Some(from) if from.value == to.value => return None,
                None if is_empty(&to.value) => return None,
                from => from.and_then(|from| from.shown).unwrap_or_default(),
            };
            Some((name, to.shown.map_or(Change::Secret, |to| Change::Shown { from, to })))
        };
        self.0.into_iter().filter_map(change).collect()
    }
}

fn is_empty(value: &Value) -> bool {
    [json!(null), json!(false), json!(""), json!([]), json!({})].contains(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_differences_are_listed_and_a_secret_has_no_values() {
        let state =
            |name, secret| Fields::of(json!({"name": name, "tags": []})).secret("key", secret);
        let changes = |after: Fields, before| json!(after.since(before));
        assert_eq!(
            changes(state("a", "x"), None),
            json!({"name": {"Shown": {"from": null, "to": "a"}}, "key": "Secret"})
        );
        assert_eq!(changes(state("a", "y"), Some(state("a", "x"))), json!({"key": "Secret"}));
        assert_eq!(changes(state("a", "x"), Some(state("a", "x"))), json!({}));
    }
}
