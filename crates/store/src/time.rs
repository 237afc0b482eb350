//! Times as they are stored.

/// Unix milliseconds.
pub type Millis = i64;

/// The wall clock.
pub fn now() -> Millis {
    let elapsed = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    elapsed.as_millis() as Millis
}
