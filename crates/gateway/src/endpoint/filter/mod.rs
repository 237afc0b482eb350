//! Filters on a message's `data` or an event's body.
//!
//! Every condition is kept as a question of whether something is there. `$ne` and
//! `"$exists": false` ask the same question as their opposites, and exclude the data if the answer
//! is yes. That is what makes them hold only when no element of an array has the value or the field.
//! Beside a positive condition on a field of the same nested object, they are asked of its element.

mod check;
mod document;
mod path;
#[cfg(test)]
mod tests;
mod values;

use std::cmp::Ordering;

pub(super) use check::check;
pub(crate) use document::Document;
use serde_json::{Map, Value};

use self::{document::Node, path::Path, values::ValueSet};

#[derive(Default)]
pub(crate) struct Filter {
    required: Vec<Test>,
    excluded: Vec<Test>,
}

enum Test {
    /// Something at the path passes all of these. With none, it only has to exist.
    At(Path, Vec<Test>),
    OneOf(ValueSet),
    Compare(Value, fn(Ordering) -> bool),
    Exists,
    /// For the element that passes the tests beside it.
    Not(Box<Test>),
}

impl Filter {
    /// For conditions that passed [`check`] when they were saved.
    pub fn new(conditions: &Map<String, Value>) -> Self {
        let mut filter = Self::default();
        conditions.iter().for_each(|(key, value)| filter.add(key, value));
        filter
    }

    fn add(&mut self, key: &str, value: &Value) {
        let compare = |accepts| Test::Compare(value.clone(), accepts);
        let equal = || Test::OneOf(ValueSet::new([value]));
        match (key, value) {
            ("$in", Value::Array(values)) => self.required.push(Test::OneOf(ValueSet::new(values))),
            ("$ne", _) => self.excluded.push(equal()),
            ("$exists", Value::Bool(true)) => self.required.push(Test::Exists),
            ("$exists", _) => self.excluded.push(Test::Exists),
            ("$gt", _) => self.required.push(compare(Ordering::is_gt)),
            ("$gte", _) => self.required.push(compare(Ordering::is_ge)),
            ("$lt", _) => self.required.push(compare(Ordering::is_lt)),
            ("$lte", _) => self.required.push(compare(Ordering::is_le)),
            (_, Value::Object(nested)) => {
                let (Self { mut required, excluded }, path) = (Self::new(nested), Path::new(key));
                let picks_element = required.iter().any(Test::is_on_field);
                for test in excluded {
                    if picks_element && test.is_on_field() {
                        required.push(Test::Not(test.into()));
                    } else {
                        self.excluded.push(Test::At(path.clone(), vec![test]));
                    }
                }
                if !required.is_empty() {
                    self.required.push(Test::At(path, required));
                }
            }
            _ => self.required.push(Test::At(Path::new(key), vec![equal()])),
        }
    }

    pub fn accepts(&self, data: &Document) -> bool {
        if self.required.is_empty() && self.excluded.is_empty() {
            return true;
        }
        let root = data.root();
        all_pass(&Vec::from_iter(&self.required), root)
            && !self.excluded.iter().any(|test| all_pass(&[test], root))
    }
}

/// What an array does not pass as a whole, one and the same element has to pass. So a range such as
/// `{"$gt": 5, "$lt": 10}` is not met by a 1 beside a 20.
fn all_pass(tests: &[&Test], node: &Node) -> bool {
    if !node.is_array() {
        return tests.iter().all(|test| test.passes(node));
    }
    let mut for_element = Vec::new();
    for &test in tests {
        match test {
            _ if test.is_on_field() => for_element.push(test),
            _ if test.passes(node) => {}
            Test::At(..) => return false,
            _ => for_element.push(test),
        }
    }
    for_element.is_empty() || node.any_element(|_, element| all_pass(&for_element, element))
}

impl Test {
    /// An array has no fields, so such a test is for its elements.
    fn is_on_field(&self) -> bool {
        match self {
            Self::At(path, _) => !path.starts_with_index(),
            Self::Not(_) => true,
            _ => false,
        }
    }

    fn passes(&self, node: &Node) -> bool {
        match self {
            Self::At(path, tests) => {
                let tests = Vec::from_iter(tests);
                path.any_found(node, &|found| all_pass(&tests, found))
            }
            Self::OneOf(values) => values.contains(node),
            Self::Compare(value, accepts) => values::compare(node, value).is_some_and(accepts),
            Self::Exists => true,
            Self::Not(test) => !test.passes(node),
        }
    }
}
