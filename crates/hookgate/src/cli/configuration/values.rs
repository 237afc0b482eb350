//! Turns a file's scalars into what the API takes.
//!
//! YAML guesses a type from how a value looks, so `id: 1042` is a number, and a variable is always
//! text. Here the field decides instead.

use serde_json::value::RawValue;

use super::{
    node::{Node, Value},
    variables::{Syntax, Variables, has_bare_variable},
};

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Text,
    Script,
    /// Text that belongs in a variable, or a map of such.
    Secret,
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
            _ if matches!(self, Self::Secret | Self::Strings | Self::Json) => self,
            "schema" | "example" | "filter" => Self::Json,
            "metadata" => Self::Strings,
            "secret" | "verify_token" | "client_secret" | "headers" | "transform_variables" => {
                Self::Secret
            }
            "transform" => Self::Script,
            "rate_limit" | "max_concurrency" | "max_attempts" | "retry_statuses" => Self::Number,
            _ if name.ends_with("_seconds") => Self::Number,
            "active"
            | "archived"
            | "deprecated"
            | "envelope"
            | "forward_query"
            | "keep_equal_bodies"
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
            Value::Text(text) if wanted == Type::Secret && has_bare_variable(text) => {
                let problem = "write a variable as ${NAME}, since $NAME would be the secret itself";
                self.mistakes.push((node.line, format!("{path}: {problem}")));
            }
            Value::Text(text) => {
                let syntax = if wanted == Type::Script { Syntax::Script } else { Syntax::Plain };
                match self.variables.fill_in(text, syntax) {
                    Ok(text)
                        if wanted == Type::Json && typed.is_some_and(|it| it.starts_with("${")) =>
                    {
                        node.value = as_if_typed(text)
                    }
                    Ok(text) => node.value = from_text(wanted, text),
                    Err(problems) => {
                        self.mistakes
                            .extend(problems.iter().map(|it| (node.line, format!("{path}: {it}"))));
                    }
                }
            }
            Value::Number(_) | Value::Bool(_) => match (wanted, typed) {
                (Type::Text | Type::Secret | Type::Strings, Some(typed)) => {
                    node.value = Value::Text(typed.into())
                }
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

/// For a variable without quotes, whose value means what it would if it stood there itself.
fn as_if_typed(text: String) -> Value {
    number(text.trim()).or(text.trim().parse().ok().map(Value::Bool)).unwrap_or(Value::Text(text))
}

fn number(text: &str) -> Option<Value> {
    text.parse::<serde_json::Number>().ok()?;
    RawValue::from_string(text.into()).ok().map(Value::Number)
}

#[cfg(test)]
mod tests {
    use serde_json::Value as Json;

    use super::*;

    /// Each field at any depth, with each of its types.
    fn fields<'a>(schemas: &'a Json, name: &'a str, schema: &'a Json) -> Vec<(&'a str, &'a str)> {
        let listed = |key| schema[key].as_array().into_iter().flatten();
        let types = listed("type").chain([&schema["type"]]).filter_map(Json::as_str);
        let referred = schema["$ref"].as_str().and_then(|it| schemas.get(it.rsplit('/').next()?));
        let inner = listed("oneOf").chain(referred).chain(schema.get("items")).map(|it| (name, it));
        let own = schema["properties"].as_object().into_iter().flatten();
        let all = inner.chain(own.map(|(name, it)| (name.as_str(), it)));
        let below = all.flat_map(|(name, schema)| fields(schemas, name, schema));
        types.map(|kind| (name, kind)).chain(below).collect()
    }

    #[test]
    fn every_number_and_flag_of_the_api_is_read_as_one() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json");
        let document: Json = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let schemas = &document["components"]["schemas"];
        for input in ["EventTypeInput", "TenantInput", "SourceInput", "EndpointInput"] {
            let all = fields(schemas, "", &schemas[input]);
            assert!(all.len() > 1, "{input} is not described");
            // A file names a source by its slug.
            for (name, kind) in all.into_iter().filter(|it| !["id", "source_id"].contains(&it.0)) {
                let read_as = Type::Text.of_field(name);
                match kind {
                    "boolean" => assert!(read_as == Type::Bool, "{name}"),
                    "number" | "integer" => assert!(read_as == Type::Number, "{name}"),
                    _ => {}
                }
            }
        }
    }
}
