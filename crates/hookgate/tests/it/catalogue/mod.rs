//! The catalogue of event types, and checking messages against it.

mod keeping;
mod schemas;
mod validation;

use serde_json::{Value, json};

use crate::support::*;

const INVOICE: &str = "/event-types/invoice.paid";

fn invoice_schema() -> Value {
    let line = json!({"properties": {"amount": {"type": "integer"}}});
    json!({
        "type": "object",
        "properties": {"lines": {"items": {"$ref": "#/$defs/line"}}},
        "$defs": {"line": line},
    })
}

fn message(event_type: &str, data: Value) -> Value {
    json!({"event_type": event_type, "data": data})
}
