//! Which event types an endpoint subscribes to.

use crate::{Error, Limits, Result};

const OWN_PREFIX: &str = "hookgate.";

pub(crate) const DELIVERY_DEAD: &str = "hookgate.delivery.dead";
pub(crate) const ENDPOINT_FAILING: &str = "hookgate.endpoint.failing";
pub(crate) const ENDPOINT_RECOVERED: &str = "hookgate.endpoint.recovered";
pub(crate) const ENDPOINT_DISABLED: &str = "hookgate.endpoint.disabled";
pub(crate) const SOURCE_FAILING: &str = "hookgate.source.failing";
pub(crate) const SOURCE_RECOVERED: &str = "hookgate.source.recovered";
const OWN_EVENTS: [&str; 6] = [
    DELIVERY_DEAD,
    ENDPOINT_FAILING,
    ENDPOINT_RECOVERED,
    ENDPOINT_DISABLED,
    SOURCE_FAILING,
    SOURCE_RECOVERED,
];

/// Hookgate's own events, which nobody else can publish.
pub(crate) fn is_own_event(event_type: &str) -> bool {
    event_type.get(..OWN_PREFIX.len()).is_some_and(|start| start.eq_ignore_ascii_case(OWN_PREFIX))
}

impl Limits {
    /// The type of a message that a caller publishes.
    pub(crate) fn published_type(&self, text: &str) -> Result<String> {
        let event_type = self.event_type("event_type", text)?;
        if is_own_event(&event_type) {
            let problem = "names under hookgate. are reserved for Hookgate's own events";
            return Err(Error::invalid("event_type", problem));
        }
        Ok(event_type)
    }
}

/// A forwarding endpoint's names are the provider's, which can be any text.
pub(super) fn check(field: &str, text: &str, forwarding: bool, limits: &Limits) -> Result<String> {
    let pattern = limits.name(field, text)?;
    let name = pattern.strip_suffix(".*").unwrap_or(&pattern);
    if pattern == "*" {
        return Ok(pattern);
    }
    if name.contains('*') || name.is_empty() {
        return Err(Error::invalid(
            field,
            "may have * only as its whole last part, as in invoice.*",
        ));
    }
    if !forwarding && limits.event_type(field, name)? != name {
        return Err(Error::invalid(field, "must not contain spaces"));
    }
    Ok(pattern)
}

/// Refuses a subscription to Hookgate's own events that could never fire.
pub(super) fn check_own(field: &str, pattern: &str, is_operators: bool) -> Result<()> {
    let matches = |name: &&str| subscribes(&[pattern.into()], Some(name), true);
    match is_own_event(pattern) {
        true if !is_operators => Err(Error::invalid(
            field,
            "names Hookgate's own events, which go only to endpoints of the tenant default",
        )),
        true if !OWN_EVENTS.iter().any(matches) => Err(Error::invalid(
            field,
            format_args!("matches none of Hookgate's own events: {}", OWN_EVENTS.join(", ")),
        )),
        _ => Ok(()),
    }
}

/// Whether an event without a type matches none of these.
pub(crate) fn needs_event_type(patterns: &[String]) -> bool {
    !subscribes(patterns, None, false)
}

/// `explicitly` leaves out the subscriptions to everything.
pub(super) fn subscribes(patterns: &[String], event_type: Option<&str>, explicitly: bool) -> bool {
    let matches = |pattern: &String| match (pattern.strip_suffix('*'), event_type) {
        (Some(""), _) => !explicitly,
        (Some(prefix), Some(event_type)) => event_type.starts_with(prefix),
        (None, Some(event_type)) => event_type == pattern,
        (_, None) => false,
    };
    if patterns.is_empty() { !explicitly } else { patterns.iter().any(matches) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_at_any_depth_below_its_name() {
        let matches = |event_type| subscribes(&["invoice.*".into()], Some(event_type), false);
        assert!(matches("invoice.paid") && matches("invoice.line.added"));
        assert!(!matches("invoice") && !matches("invoices.paid") && !matches("old.invoice.paid"));
    }
}
