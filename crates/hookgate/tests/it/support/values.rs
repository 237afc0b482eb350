//! Building JSON, and asking about it.

use serde_json::{Value, json};

use super::{Api, text};

pub fn retry(max_attempts: u32, delay_seconds: f64) -> Value {
    json!({"max_attempts": max_attempts, "base_delay_seconds": delay_seconds, "max_delay_seconds": delay_seconds})
}

pub fn millis(time: &Value) -> i64 {
    text(time).parse::<jiff::Timestamp>().unwrap().as_millisecond()
}

pub fn publish_many(api: &Api, count: usize, data: Value) {
    let messages = vec![json!({"event_type": "invoice.paid", "data": data}); count];
    api.post("/messages/batch", json!({"messages": messages})).expect(202);
}

/// One field of each item, as text.
pub fn column(items: &[Value], field: &str) -> Vec<String> {
    items.iter().map(|item| text(&item[field])).collect()
}

/// Asserts that the object has each of these fields, whatever else it has.
#[track_caller]
pub fn assert_includes(object: &Value, fields: Value) {
    for (name, expected) in fields.as_object().unwrap() {
        assert_eq!(object.get(name), Some(expected), "{name} of {object}");
    }
}

/// The first object's fields, and the second's in their place or beside them.
pub fn merged(mut object: Value, more: &Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

pub fn now_millis() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// An RFC 3339 time, so many seconds from now.
pub fn in_seconds(seconds: i64) -> String {
    jiff::Timestamp::from_millisecond(now_millis() + seconds * 1000).unwrap().to_string()
}

/// A time after all that has happened, and before all that happens next.
pub fn a_moment() -> String {
    let pause = || std::thread::sleep(std::time::Duration::from_millis(5));
    pause();
    let moment = in_seconds(0);
    pause();
    moment
}

/// A body for a generic source.
pub fn event(id: &str) -> String {
    json!({"event_id": id, "event_type": "order.made"}).to_string()
}

/// Text that hardly compresses.
pub fn noise(length: usize) -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(length).collect()
}

/// NUL, line breaks, emoji and quotes.
pub const ODD: [&str; 5] = ["a\0b", "a\r\nX-Second: b", "a🎉é", "a'\"\\%_;--", "a/b?c#d"];

/// For a path or a query.
pub fn encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}
