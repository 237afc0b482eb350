//! Servers, clients and receivers for the tests.

#![allow(dead_code)]

mod api;
mod authority;
mod database;
mod forbidden;
mod receiver;
mod server;
mod store;
mod upload;
mod values;

use std::time::{Duration, Instant};

pub use api::{Api, Reply};
pub use authority::Authority;
pub use database::{Connection, Database};
pub use forbidden::Forbidden;
pub use receiver::{Answer, Receiver, Seen};
pub use server::{ADMIN_KEY, Install, MASTER_KEY, Server, binary, signal};
pub use store::*;
pub use upload::Upload;
pub use values::*;

/// Long, since the machine may be busy. A passing test never waits it out.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `check` has an answer.
#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(15));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut check: impl FnMut() -> bool) {
    eventually(what, || check().then_some(()));
}

/// Runs `work` on so many threads, which start together.
pub fn at_once<T: Send>(count: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    numbered_at_once(count, |_| work())
}

pub fn numbered_at_once<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let start = std::sync::Barrier::new(count);
    let run = |number| {
        start.wait();
        work(number)
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|number| scope.spawn(move || run(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

pub fn hmac_hex(secret: &str, message: &[u8]) -> String {
    use aws_lc_rs::hmac;
    hex::encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), message))
}

/// A JSON string or number as text.
pub fn text(value: &serde_json::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}
