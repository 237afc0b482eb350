//! Refusing a schema that could make validation slow.
//!
//! A validator cannot be interrupted, so the bound must come from the schema. A few `$ref`s are
//! enough to have one value checked billions of times. This module counts how many subschemas can
//! apply to a single value at any depth, which keeps the time in proportion to the payload's size.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;

const MOST_CHECKS_OF_A_VALUE: u64 = 500;
const ENTRIES_IN_A_CHECK: u64 = 4;
/// No payload that is nested deeper can be read.
const DEEPEST: usize = 128;
const MOST_SUBSCHEMAS: usize = 10_000;

/// Keywords whose subschemas apply to the same value.
const SAME_VALUE: [&str; 9] =
    ["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"];
/// Each member or element meets at most one of their subschemas.
const ONE_FOR_EACH_CHILD: [&str; 5] =
    ["properties", "additionalProperties", "prefixItems", "items", "additionalItems"];
/// Each member or element may meet all of their subschemas.
const ALL_FOR_EACH_CHILD: [&str; 5] =
    ["patternProperties", "contains", "propertyNames", "unevaluatedProperties", "unevaluatedItems"];
const BY_NAME: [&str; 4] = ["properties", "patternProperties", "dependentSchemas", "dependencies"];

/// A subschema, with the positions of those that it leads to.
#[derive(Default)]
struct Node {
    same_value: Vec<usize>,
    one_for_each_child: Vec<usize>,
    all_for_each_child: Vec<usize>,
    /// To learn what is unevaluated, the subschemas for the same value run again.
    runs: u64,
    /// Itself, and the entries of its `enum` that are compared one by one.
    own_checks: u64,
}

pub(super) fn check(root: &Value) -> Result<(), String> {
    let nodes = nodes_of(root)?;
    let order = same_value_first(&nodes)?;
    // For each subschema: how many checks it can cause of one value so many levels below its own.
    let mut above = vec![0_u64; nodes.len()];
    for depth in 0..=DEEPEST {
        let mut checks = vec![0; nodes.len()];
        for &at in &order {
            let Node { same_value, one_for_each_child, all_for_each_child, runs, own_checks } =
                &nodes[at];
            checks[at] = u64::from(depth == 0) * own_checks
                + runs * same_value.iter().map(|&it| checks[it]).sum::<u64>()
                + one_for_each_child.iter().map(|&it| above[it]).max().unwrap_or(0)
                + all_for_each_child.iter().map(|&it| above[it]).sum::<u64>();
            if checks[at] > MOST_CHECKS_OF_A_VALUE {
                return Err(format!(
                    "could check one value against more than {MOST_CHECKS_OF_A_VALUE} subschemas, which would be slow"
                ));
            }
        }
        above = checks;
    }
    Ok(())
}

fn nodes_of(root: &Value) -> Result<Vec<Node>, String> {
    let (mut schemas, mut nodes) = (vec![root], Vec::new());
    let has_inner_ids = has_inner_id(root, true);
    let mut positions = HashMap::from([(std::ptr::from_ref(root), 0)]);
    while let Some(&schema) = schemas.get(nodes.len()) {
        if schemas.len() > MOST_SUBSCHEMAS {
            return Err(format!("has more than {MOST_SUBSCHEMAS} subschemas"));
        }
        let target = target_of(root, schema)?;
        if target.is_some() && has_inner_ids {
            return Err(
                "uses $ref together with an $id inside the schema, which is not supported".into()
            );
        }
        let mut place = |keywords: &[&str], target| {
            let found =
                keywords.iter().flat_map(|keyword| subschemas(schema, keyword)).chain(target);
            Vec::from_iter(found.map(|it| {
                *positions.entry(std::ptr::from_ref(it)).or_insert_with(|| {
                    schemas.push(it);
                    schemas.len() - 1
                })
            }))
        };
        let unevaluated = ["unevaluatedProperties", "unevaluatedItems"].map(|it| schema.get(it));
        nodes.push(Node {
            same_value: place(&SAME_VALUE, target),
            one_for_each_child: place(&ONE_FOR_EACH_CHILD, None),
            all_for_each_child: place(&ALL_FOR_EACH_CHILD, None),
            own_checks: 1 + subschemas(schema, "enum").iter().filter(|it| !it.is_string()).count()
                as u64
                / ENTRIES_IN_A_CHECK,
            runs: 1 + unevaluated.iter().flatten().count() as u64,
        });
    }
    Ok(nodes)
}

fn subschemas<'a>(schema: &'a Value, keyword: &str) -> Vec<&'a Value> {
    match schema.get(keyword) {
        Some(Value::Object(named)) if BY_NAME.contains(&keyword) => named.values().collect(),
        Some(Value::Array(list)) => list.iter().collect(),
        one => Vec::from_iter(one),
    }
}

/// What its `$ref` points to. Only a plain pointer into the same document can be followed here.
fn target_of<'a>(root: &'a Value, schema: &Value) -> Result<Option<&'a Value>, String> {
    if let Some(keyword) =
        ["$dynamicRef", "$recursiveRef"].into_iter().find(|it| schema.get(it).is_some())
    {
        return Err(format!("uses {keyword}, which is not supported: use $ref"));
    }
    let Some(reference) = schema.get("$ref").and_then(Value::as_str) else { return Ok(None) };

    let pointer = reference.strip_prefix('#').map(|it| percent_decode_str(it).decode_utf8_lossy());
    pointer.and_then(|pointer| root.pointer(&pointer)).map(Some).ok_or_else(|| {
        format!("has the $ref {reference:?}, which must point into the schema itself, as #/$defs/name does")
    })
}

/// Such an id would change what the pointers beneath it mean.
fn has_inner_id(value: &Value, is_root: bool) -> bool {
    let is_base =
        |key| value.get(key).and_then(Value::as_str).is_some_and(|id| !id.starts_with('#'));
    match value {
        Value::Object(members) => {
            let is_data =
                |key: &str, it: &Value| it.is_array() && ["examples", "enum"].contains(&key);
            let mut schemas = members.iter().filter(|(key, it)| !is_data(key, it));
            (!is_root && is_base("$id")) || schemas.any(|(_, it)| has_inner_id(it, false))
        }
        Value::Array(items) => items.iter().any(|it| has_inner_id(it, false)),
        _ => false,
    }
}

/// Orders the nodes so that each follows those that it applies to the same value.
fn same_value_first(nodes: &[Node]) -> Result<Vec<usize>, String> {
    let mut waits_for = Vec::from_iter(nodes.iter().map(|node| node.same_value.len()));
    let mut users = vec![Vec::new(); nodes.len()];
    for (at, node) in nodes.iter().enumerate() {
        node.same_value.iter().for_each(|&used| users[used].push(at));
    }
    let mut order = Vec::from_iter((0..nodes.len()).filter(|&at| waits_for[at] == 0));
    let mut done = 0;
    while let Some(&at) = order.get(done) {
        done += 1;
        for &user in &users[at] {
            waits_for[user] -= 1;
            order.extend((waits_for[user] == 0).then_some(user));
        }
    }
    (order.len() == nodes.len()).then_some(order).ok_or("refers to itself without end".into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_tree_is_allowed_but_not_a_recursion_that_doubles() {
        let child = json!({"properties": {"left": {"$ref": "#"}, "right": {"$ref": "#"}}});
        assert_eq!(check(&child), Ok(()));
        assert!(check(&json!({"anyOf": [child, child]})).unwrap_err().contains("slow"));
        assert!(check(&json!({"allOf": [{"$ref": "#"}]})).unwrap_err().contains("without end"));
    }

    #[test]
    fn references_that_multiply_are_refused() {
        let level =
            |n: usize| json!({"allOf": vec![json!({"$ref": format!("#/$defs/{}", n + 1)}); 2]});
        let mut definitions =
            serde_json::Map::from_iter((0..40).map(|n| (n.to_string(), level(n))));
        definitions.insert("40".into(), json!(true));
        assert!(
            check(&json!({"$ref": "#/$defs/0", "$defs": definitions}))
                .unwrap_err()
                .contains("slow")
        );
    }
}
