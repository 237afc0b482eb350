//! Turns a file's scalars into what the API takes.
//!
//! YAML guesses a type from how a value looks, so `id: 1042` is a number, and a variable is always
//! text. Here the field decides instead.

use serde_json::value::RawValue;

use super::{
    node::{Node, Value},
    variables::{Syntax, Variables},
};

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Text,
    Script,
    Number,
    Bool,
    /// A map of the user's own names to text.
    Strings,
    /// The user's own JSON, where YAML's guess is all there is to go by.
    Json,
}

impl Type {
    fn of_field(self, name: &str) -> Self {
        match name {
            _ if matches!(self, Self::Strings | Self::Json) => self,
            "schema" | "example" | "filter" => Self::Json,
            "headers" | "metadata" | "transform_variables" => Self::Strings,
            "transform" => Self::Script,
            "rate_limit" | "max_concurrency" | "max_attempts" | "retry_statuses" => Self::Number,
            _ if name.ends_with("_seconds") => Self::Number,
            "active"
            | "archived"
            | "deprecated"
            | "envelope"
            | "forward_query"
            | "ordered"
            | "paused"
            | "propagate_trace"
            | "credentials_in_body" => Self::Bool,
            _ => Self::Text,
        }
    }
}

pub struct Reader<'a> {
    pub file: &'a str,
    pub variables: Variables,
    /// Each with its line.
    pub mistakes: Vec<(u64, String)>,
}

impl Reader<'_> {
    /// `path` is the node's own, for messages.
    pub fn settle(&mut self, node: &mut Node, path: &str) {
        self.settle_as(Type::Text, node, &mut path.to_owned());
    }

    fn settle_as(&mut self, wanted: Type, node: &mut Node, path: &mut String) {
        let (length, typed) = (path.len(), node.as_typed(self.file));
        match &mut node.value {
            Value::Map(fields) => {
                for (name, field) in fields {
                    path.extend([".", name]);
                    self.settle_as(wanted.of_field(name), field, path);
                    path.truncate(length);
                }
            }
            Value::List(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    path.push_str(&format!("[{index}]"));
                    self.settle_as(wanted, item, path);
                    path.truncate(length);
                }
            }
            Value::Text(text) => {
                let syntax = if wanted == Type::Script { Syntax::Script } else { Syntax::Plain };
                match self.variables.fill_in(text, syntax) {
                    Ok(text) => node.value = from_text(wanted, text),
                    Err(problems) => {
                        self.mistakes
                            .extend(problems.iter().map(|it| (node.line, format!("{path}: {it}"))));
                    }
                }
            }
            Value::Number(_) | Value::Bool(_) => match (wanted, typed) {
                (Type::Text | Type::Strings, Some(typed)) => node.value = Value::Text(typed.into()),
                // As a float, a long number would lose digits.
                (Type::Json, Some(typed)) => {
                    number(typed).into_iter().for_each(|it| node.value = it)
                }
                _ => {}
            },
            Value::Null => {}
        }
    }
}

/// What does not fit stays text, and the gateway says what it expected.
fn from_text(wanted: Type, text: String) -> Value {
    let fitted = match wanted {
        Type::Number => number(text.trim()),
        Type::Bool => match text.trim().to_lowercase().as_str() {
            "true" | "yes" | "on" => Some(Value::Bool(true)),
            "false" | "no" | "off" => Some(Value::Bool(false)),
            _ => None,
        },
        _ => None,
    };
    fitted.unwrap_or(Value::Text(text))
}

fn number(text: &str) -> Option<Value> {
    text.parse::<serde_json::Number>().ok()?;
    RawValue::from_string(text.into()).ok().map(Value::Number)
}
