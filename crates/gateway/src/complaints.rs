//! Logging for faults that may repeat many times a second.
//!
//! While the store is away, every request fails in the same way. One line every few seconds tells
//! the operator as much as thousands would, and leaves the rest of the log readable.

use std::{
    collections::HashMap,
    fmt::Display,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

const LOG_EVERY: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub struct Complaints(Arc<Mutex<HashMap<&'static str, Instant>>>);

impl Complaints {
    /// Logs a warning, unless one with the same `what` was logged a moment ago.
    pub fn complain(&self, what: &'static str, error: impl Display) {
        let mut logged_at = self.0.lock();
        if logged_at.get(what).is_none_or(|last| last.elapsed() >= LOG_EVERY) {
            logged_at.insert(what, Instant::now());
            tracing::warn!(%error, "{what}");
        }
    }
}
