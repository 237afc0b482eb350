//! A filter's key, which is a field's own name or a path such as `entry.0.changes.value`.

use std::sync::Arc;

use super::document::{Node, dotted};

#[derive(Clone)]
pub(super) struct Path {
    name: Arc<str>,
    dotted: Arc<str>,
}

impl Path {
    pub fn new(key: &str) -> Self {
        Self { name: key.into(), dotted: dotted(key).into() }
    }

    pub fn starts_with_index(&self) -> bool {
        split_index(&self.dotted).is_some()
    }

    /// Whether anything that the path leads to passes the test.
    pub fn any_found(&self, node: &Node, test: &dyn Fn(&Node) -> bool) -> bool {
        let by_name = (self.name != self.dotted).then(|| node.test_field(&self.name, test));
        by_name.flatten().unwrap_or_else(|| follow(&self.dotted, node, test))
    }
}

fn follow(path: &str, node: &Node, test: &dyn Fn(&Node) -> bool) -> bool {
    if node.is_array() {
        return match split_index(path) {
            Some((index, "")) => node.any_element(|at, element| at == index && test(element)),
            Some((index, rest)) => {
                node.any_element(|at, element| at == index && follow(rest, element, test))
            }
            None => node.any_element(|_, element| follow(path, element, test)),
        };
    }
    // A field's own name can have dots, at any step of the path.
    node.test_field(path, test).unwrap_or_else(|| {
        path.match_indices('.').any(|(dot, _)| {
            let rest = |field: &Node| follow(&path[dot + 1..], field, test);
            node.test_field(&path[..dot], &rest) == Some(true)
        })
    })
}

fn split_index(path: &str) -> Option<(usize, &str)> {
    let (first, rest) = path.split_once('.').unwrap_or((path, ""));
    Some((first.parse().ok()?, rest))
}
