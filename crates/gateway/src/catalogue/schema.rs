//! Compiling a JSON Schema so that it can neither fetch anything nor make validation slow.

use jsonschema::{PatternOptions, Validator};
use serde_json::{Value, value::RawValue};

use super::cost;

/// Of one compiled pattern.
const PATTERN_BYTES: usize = 1 << 20;

/// The error says what is wrong with the schema.
pub(super) fn compile(text: &RawValue) -> Result<Validator, String> {
    let schema: Value =
        serde_json::from_str(text.get()).map_err(|error| format!("cannot be read: {error}"))?;
    cost::check(&schema)?;
    // This engine takes linear time, and so has no look-around and no back-references.
    let patterns = PatternOptions::regex().size_limit(PATTERN_BYTES).dfa_size_limit(PATTERN_BYTES);
    jsonschema::options().with_pattern_options(patterns).build(&schema).map_err(|error| {
        format!(
            "is not a valid JSON Schema at {}: {error}",
            place("#", error.instance_path().as_str())
        )
    })
}

/// Where `data` first breaks the schema, and how. It never quotes the data, since errors get logged.
pub(super) fn first_fault(validator: &Validator, data: &[u8]) -> Option<(String, String)> {
    let data: Value = match serde_json::from_slice(data) {
        Ok(data) => data,
        Err(error) => {
            return Some(("data".into(), format!("cannot be checked against its schema: {error}")));
        }
    };
    if validator.is_valid(&data) {
        return None;
    }
    let error = validator.validate(&data).err()?;
    Some((
        place("data", error.instance_path().as_str()),
        error.masked_with("the value").to_string(),
    ))
}

/// Writes the pointer `/lines/0/amount` as `data.lines[0].amount`.
fn place(root: &str, pointer: &str) -> String {
    let steps = pointer.split('/').skip(1).map(|step| match step.parse::<usize>() {
        Ok(index) => format!("[{index}]"),
        Err(_) => format!(".{}", step.replace("~1", "/").replace("~0", "~")),
    });
    [root.to_owned()].into_iter().chain(steps).collect()
}
