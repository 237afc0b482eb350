//! Nothing acknowledged is lost: not to a crash, a stop or a full disk.

mod crashes;
mod erasure;
#[cfg(target_os = "linux")]
mod full_disk;
mod ledger;
mod polling;
mod stopping;
mod tasks;
mod traffic;

use serde_json::{Value, json};
pub use traffic::Traffic;

use crate::support::*;

/// For a receiver that keeps an attempt in flight until the test lets go.
pub fn untimed() -> Value {
    json!({"timeout_seconds": 300})
}
