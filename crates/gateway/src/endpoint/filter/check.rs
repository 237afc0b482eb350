//! Refusing a filter that cannot mean what it appears to mean, when it is saved.

use std::{cmp::Ordering, collections::BTreeSet};

use serde_json::{Map, Number, Value};

use super::{document::dotted, values::order};
use crate::{Error, Result};

const OPERATORS: [&str; 7] = ["$in", "$ne", "$gt", "$gte", "$lt", "$lte", "$exists"];
const MOST_STEPS: usize = 126;

pub(crate) fn check(filter: &Map<String, Value>) -> Result<()> {
    check_at("filter", 0, filter)
}

fn check_at(place: &str, steps: usize, conditions: &Map<String, Value>) -> Result<()> {
    for (key, value) in conditions {
        let (place, steps) = (format!("{place}.{key}"), steps + key.split(['.', '[']).count());
        if let Some(problem) = mistake_in(key, value, steps) {
            return Err(Error::invalid(place, problem));
        }
        if let Some(nested) = value.as_object().filter(|_| !key.starts_with('$')) {
            check_at(&place, steps, nested)?;
        }
    }
    contradiction(conditions).map_or(Ok(()), |problem| Err(Error::invalid(place, problem)))
}

fn mistake_in(key: &str, value: &Value, steps: usize) -> Option<&'static str> {
    Some(match (key, value) {
        ("$in", Value::Array(values)) if values.is_empty() => "is empty, so nothing can match",
        ("$in", Value::Array(_)) | ("$exists", Value::Bool(_)) | ("$ne", _) => {
            return has_operator(value)
                .then_some("takes plain values, and no operator inside them");
        }
        ("$in", _) => "must be an array",
        ("$exists", _) => "must be true or false",
        ("$gt" | "$gte" | "$lt" | "$lte", Value::Number(_) | Value::String(_)) => return None,
        ("$gt" | "$gte" | "$lt" | "$lte", _) => "must be a number or a string",
        _ if key.starts_with('$') => "is not one of $in, $ne, $gt, $gte, $lt, $lte, $exists",
        _ if key.split('.').any(|step| OPERATORS.contains(&step)) => {
            r#"has an operator in its path: write {"amount": {"$gt": 1}}"#
        }
        _ if steps > MOST_STEPS => "is deeper than the limit of 126 steps",
        (_, Value::Object(nested)) if nested.is_empty() => "has no condition",
        (_, Value::Array(_)) if has_operator(value) => {
            "is an array, which is compared whole: to test its elements, leave out the [ and ]"
        }
        _ => return None,
    })
}

fn has_operator(value: &Value) -> bool {
    match value {
        Value::Array(values) => values.iter().any(has_operator),
        Value::Object(fields) => {
            fields.iter().any(|(key, value)| OPERATORS.contains(&&**key) || has_operator(value))
        }
        _ => false,
    }
}

/// Between the conditions on one field, and on those inside it.
fn contradiction(conditions: &Map<String, Value>) -> Option<&'static str> {
    let get = |operator| conditions.get(operator);
    let is_absent = get("$exists") == Some(&false.into());
    if is_absent && conditions.keys().any(|key| key != "$exists" && key != "$ne") {
        return Some("cannot both be missing and meet another condition");
    }
    if let (Some(Value::Array(values)), Some(other)) = (get("$in"), get("$ne"))
        && values.iter().all(|value| value == other)
    {
        return Some("excludes with $ne all that $in allows");
    }
    if let Some(Value::Array(values)) = get("$in")
        && !values
            .iter()
            .any(|value| Some(value) != get("$ne") && may_be_in_range(value, conditions))
    {
        return Some("has no value in $in that meets its other conditions");
    }
    let required = BTreeSet::from_iter(required_paths(conditions));
    let is_needed = |absent: &String| {
        required.range(absent.clone()..).next().is_some_and(|path| path.starts_with(absent))
    };
    if absent_paths(conditions).iter().any(is_needed) {
        return Some("needs a field to be missing, and also a value in it");
    }
    let ranges = [("$gt", "$lt"), ("$gt", "$lte"), ("$gte", "$lt"), ("$gte", "$lte")];
    let is_empty = |range: (&'static str, &'static str)| {
        let ordering = match (get(range.0), get(range.1)) {
            (Some(Value::Number(low)), Some(Value::Number(high))) => order(low, high),
            (Some(Value::String(low)), Some(Value::String(high))) => low.cmp(high),
            (Some(_), Some(_)) => Ordering::Greater,
            _ => Ordering::Less,
        };
        ordering.is_gt() || (ordering.is_eq() && range != ("$gte", "$lte"))
    };
    ranges.into_iter().any(is_empty).then_some("is a range that no value is in")
}

/// A form's text can stand for a number or a truth value, and an array's elements are tested too.
fn may_be_in_range(value: &Value, conditions: &Map<String, Value>) -> bool {
    let meets =
        |operator: &str, accepts: fn(Ordering) -> bool| match (value, conditions.get(operator)) {
            (_, None) | (Value::Array(_), _) => true,
            (Value::Number(own), Some(Value::Number(bound))) => accepts(order(own, bound)),
            (Value::String(own), Some(Value::String(bound))) => accepts(own.cmp(bound)),
            (Value::String(own), Some(Value::Number(bound))) => {
                let number = own.trim().parse().ok().and_then(Number::from_f64);
                number.is_some_and(|own| accepts(order(&own, bound)))
            }
            (Value::Number(_) | Value::Bool(_), Some(Value::String(_))) => true,
            _ => false,
        };
    meets("$gt", Ordering::is_gt)
        && meets("$gte", Ordering::is_ge)
        && meets("$lt", Ordering::is_lt)
        && meets("$lte", Ordering::is_le)
}

/// Where something has to be. Each step ends in a dot, so that a path starts with its parent's.
fn required_paths(conditions: &Map<String, Value>) -> Vec<String> {
    let paths = |(key, value): (&String, &Value)| match (key.as_str(), value) {
        ("$ne", _) | ("$exists", Value::Bool(false)) => Vec::new(),
        _ if key.starts_with('$') => vec![String::new()],
        (_, Value::Object(nested)) => below(key, required_paths(nested)),
        _ => below(key, vec![String::new()]),
    };
    conditions.iter().flat_map(paths).collect()
}

/// Where nothing may be. Beside a positive condition, that holds only for one element of an array.
fn absent_paths(conditions: &Map<String, Value>) -> Vec<String> {
    let paths = |(key, value): (&String, &Value)| match (key.as_str(), value) {
        ("$exists", Value::Bool(false)) => vec![String::new()],
        (_, Value::Object(nested))
            if !key.starts_with('$') && required_paths(nested).is_empty() =>
        {
            below(key, absent_paths(nested))
        }
        _ => Vec::new(),
    };
    conditions.iter().flat_map(paths).collect()
}

fn below(key: &str, paths: Vec<String>) -> Vec<String> {
    let key = dotted(key);
    paths.into_iter().map(|path| format!("{key}.{path}")).collect()
}
