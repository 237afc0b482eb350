//! Filters on a message's `data` or an event's body.
//!
//! Data is parsed only along the paths that a filter names, and once for all filters. However
//! large or deep the rest is, no customer's filter can make a publish fail.

use std::{cell::OnceCell, cmp::Ordering, collections::HashMap};

use hookgate_providers::form_fields;
use serde_json::{Map, Value, value::RawValue};

use crate::{Error, Result};

#[derive(Debug)]
pub(crate) struct Filter(Vec<Test>);

#[derive(Debug)]
enum Test {
    Field(String, Filter),
    OneOf(Vec<Value>),
    Not(Value),
    Compare(Value, fn(Ordering) -> bool),
    Exists(bool),
}

impl Filter {
    pub fn new(filter: &Map<String, Value>) -> Result<Self> {
        Self::at("filter", filter)
    }

    fn at(path: &str, conditions: &Map<String, Value>) -> Result<Self> {
        let test = |(key, value): (&String, &Value)| {
            let path = format!("{path}.{key}");
            let compare = |accepts| match value {
                Value::Number(_) | Value::String(_) => Ok(Test::Compare(value.clone(), accepts)),
                _ => Err(Error::invalid(&path, "must be a number or a string")),
            };
            match (key.as_str(), value) {
                ("$in", Value::Array(values)) => Ok(Test::OneOf(values.clone())),
                ("$in", _) => Err(Error::invalid(&path, "must be an array")),
                ("$exists", Value::Bool(wanted)) => Ok(Test::Exists(*wanted)),
                ("$exists", _) => Err(Error::invalid(&path, "must be true or false")),
                ("$ne", _) => Ok(Test::Not(value.clone())),
                ("$gt", _) => compare(Ordering::is_gt),
                ("$gte", _) => compare(Ordering::is_ge),
                ("$lt", _) => compare(Ordering::is_lt),
                ("$lte", _) => compare(Ordering::is_le),
                (operator, _) if operator.starts_with('$') => Err(Error::invalid(
                    &path,
                    "is not one of $in, $ne, $gt, $gte, $lt, $lte, $exists",
                )),
                (_, Value::Object(nested)) => {
                    Ok(Test::Field(key.clone(), Self::at(&path, nested)?))
                }
                _ => Ok(Test::Field(key.clone(), Self(vec![Test::OneOf(vec![value.clone()])]))),
            }
        };
        conditions.iter().map(test).collect::<Result<_>>().map(Self)
    }

    pub fn accepts(&self, data: &Document) -> bool {
        self.accepts_found(Some(data))
    }

    fn accepts_found(&self, found: Option<&Document>) -> bool {
        let order = |other| found.and_then(Document::value).and_then(|value| compare(value, other));
        self.0.iter().all(|test| match test {
            Test::Field(name, filter) => {
                filter.accepts_found(found.and_then(|found| found.field(name)))
            }
            Test::OneOf(values) => values.iter().any(|value| order(value) == Some(Ordering::Equal)),
            Test::Not(value) => order(value) != Some(Ordering::Equal),
            Test::Compare(value, accepts) => order(value).is_some_and(accepts),
            Test::Exists(wanted) => found.is_some() == *wanted,
        })
    }
}

/// Whole numbers compare exactly, even past what a float can hold.
fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => match left.as_i128().zip(right.as_i128()) {
            Some((left, right)) => Some(left.cmp(&right)),
            None => left.as_f64()?.partial_cmp(&right.as_f64()?),
        },
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        _ => (left == right).then_some(Ordering::Equal),
    }
}

/// Bytes that may be JSON or a form, read as far as they are asked about.
pub(crate) struct Document<'a> {
    text: &'a [u8],
    content_type: &'a str,
    fields: OnceCell<HashMap<String, Document<'a>>>,
    value: OnceCell<Option<Value>>,
}

impl<'a> Document<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self::of_type("", text)
    }

    pub fn of_type(content_type: &'a str, text: &'a [u8]) -> Self {
        Self { text, content_type, fields: OnceCell::new(), value: OnceCell::new() }
    }

    fn field(&self, name: &str) -> Option<&Self> {
        // JSON comes first, because `curl -d` and its like call that a form too.
        let read = || self.json_fields().unwrap_or_else(|| self.form_fields());
        self.fields.get_or_init(read).get(name)
    }

    fn json_fields(&self) -> Option<HashMap<String, Self>> {
        let fields: HashMap<String, &RawValue> = serde_json::from_slice(self.text).ok()?;
        let fields = fields.into_iter();
        Some(fields.map(|(name, value)| (name, Self::new(value.get().as_bytes()))).collect())
    }

    /// Each is a string. Of several with one name, the first counts.
    fn form_fields(&self) -> HashMap<String, Self> {
        let string = |text: String| Self { value: Some(text.into()).into(), ..Self::new(&[]) };
        let fields = form_fields(self.content_type, self.text).into_iter().rev();
        fields.map(|(name, value)| (name.into(), string(value.into()))).collect()
    }

    fn value(&self) -> Option<&Value> {
        self.value.get_or_init(|| serde_json::from_slice(self.text).ok()).as_ref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filter(text: &str) -> Result<Filter> {
        Filter::new(&serde_json::from_str(text).unwrap())
    }

    #[test]
    fn each_operator_tests_what_it_names() {
        let data = br#"{"currency":"eur","amount":100.0,"id":7615917337495251231,"to":{"country":"DE"},"note":null}"#;
        for (text, expected) in [
            (r#"{"currency":"eur","amount":{"$gte":100}}"#, true),
            (r#"{"currency":"eur","amount":{"$gt":100}}"#, false),
            (r#"{"amount":100}"#, true),
            (r#"{"amount":{"$gt":99,"$lt":101,"$lte":100}}"#, true),
            (r#"{"amount":{"$lt":"200"}}"#, false),
            (r#"{"id":7615917337495251230}"#, false),
            (r#"{"id":{"$gt":7615917337495251230}}"#, true),
            (r#"{"to":{"country":{"$in":["FR","DE"]}}}"#, true),
            (r#"{"to":{"country":{"$ne":"DE"}}}"#, false),
            (r#"{"missing":{"$ne":1}}"#, true),
            (r#"{"note":{"$exists":true},"missing":{"deep":{"$exists":false}}}"#, true),
            (r#"{"missing":null}"#, false),
            (r#"{"currency":{"code":"eur"}}"#, false),
        ] {
            assert_eq!(filter(text).unwrap().accepts(&Document::new(data)), expected, "{text}");
        }
    }

    #[test]
    fn deep_data_beside_the_tested_field_is_not_looked_into() {
        let data = format!(r#"{{"deep":{}{},"kind":"a"}}"#, "[".repeat(5000), "]".repeat(5000));
        assert!(filter(r#"{"kind":"a"}"#).unwrap().accepts(&Document::new(data.as_bytes())));
    }

    #[test]
    fn a_bad_filter_names_its_place() {
        let error = filter(r#"{"to":{"age":{"$over":3}}}"#).unwrap_err();
        assert_eq!(error.field.as_deref(), Some("filter.to.age.$over"));
    }
}
