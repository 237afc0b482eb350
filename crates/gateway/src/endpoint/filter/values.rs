//! Comparing what the data holds with the values in a filter.

use std::{cmp::Ordering, collections::HashSet};

use serde_json::{Number, Value};

use super::document::Node;

/// A filter is far smaller, so an array or object past this size equals none of its values.
const LARGEST_COMPARED: usize = 1 << 20;

/// Sorted by kind, so that a long `$in` costs each element of a long array only one look-up.
#[derive(Default)]
pub(super) struct ValueSet {
    texts: HashSet<String>,
    /// Ascending.
    numbers: Vec<Number>,
    others: HashSet<Value>,
    /// The most [`separators`] in any array or object among `others`.
    most_separators: usize,
}

impl ValueSet {
    pub fn new<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut set = Self::default();
        for value in values {
            match value {
                Value::String(text) => _ = set.texts.insert(text.clone()),
                Value::Number(number) => set.numbers.push(number.clone()),
                other => {
                    let count = separators(other.to_string().as_bytes()).count();
                    set.most_separators = set.most_separators.max(count);
                    set.others.insert(other.clone());
                }
            }
        }
        set.numbers.sort_by(order);
        set
    }

    pub fn contains(&self, node: &Node) -> bool {
        let has_number = |number| self.numbers.binary_search_by(|own| order(own, &number)).is_ok();
        let has_truth = |text: &str| {
            let truth = text.to_ascii_lowercase().parse::<bool>();
            truth.is_ok_and(|truth| self.others.contains(&truth.into()))
        };
        match node.scalar() {
            _ if number_in(node).is_some_and(has_number) => true,
            Some(Value::String(text)) => {
                self.texts.contains(text) || (node.is_from_form && has_truth(text))
            }
            Some(other) => self.others.contains(other),
            None if self.is_larger_than_all(node.text()) => false,
            None => node.value().is_some_and(|value| self.others.contains(&value)),
        }
    }

    /// A parsed value takes up to a hundred times the memory of its text, so one is built only if
    /// it has no more parts than one of the filter's own.
    fn is_larger_than_all(&self, json: &[u8]) -> bool {
        json.len() > LARGEST_COMPARED || separators(json).nth(self.most_separators).is_some()
    }
}

/// One comes before each part of an array or an object, however the text is spaced.
fn separators(json: &[u8]) -> impl Iterator<Item = &u8> {
    json.iter().filter(|byte| b",[{".contains(byte))
}

/// `None` if they are of different kinds.
pub(super) fn compare(node: &Node, value: &Value) -> Option<Ordering> {
    match value {
        Value::Number(number) => Some(order(&number_in(node)?, number)),
        _ => Some(node.scalar()?.as_str()?.cmp(value.as_str()?)),
    }
}

/// Whole numbers compare exactly, even past what a float can hold.
pub(super) fn order(left: &Number, right: &Number) -> Ordering {
    let key = |number: &Number| {
        let rounded = number.as_f64().unwrap_or_default();
        (rounded, number.as_i128().unwrap_or(rounded as i128))
    };
    key(left).partial_cmp(&key(right)).expect("JSON has no NaN")
}

fn number_in(node: &Node) -> Option<Number> {
    match node.scalar()? {
        Value::Number(number) => Some(number.clone()),
        Value::String(text) if node.is_from_form => {
            let whole = text.trim().parse().ok().and_then(Number::from_i128);
            whole.or_else(|| Number::from_f64(text.trim().parse().ok()?))
        }
        _ => None,
    }
}
