//! What every command needs from the operating system: its signals, its streams and its exit.

pub mod signals;
pub mod streams;

use parking_lot::Mutex;

/// The status after an interrupt that did not wait for the work to end.
pub const INTERRUPTED: i32 = 130;

static LAST_WORDS: Mutex<Option<String>> = Mutex::new(None);

/// Sets what is said on standard error however the program ends, such as where to go on from.
pub fn say_at_exit(words: Option<String>) {
    *LAST_WORDS.lock() = words;
}

/// Ends the program, from any thread, once its readers have had their chance to take what is queued.
pub fn exit(status: i32) -> ! {
    // The lock is kept, so that a second thread that exits waits for the first.
    let mut last_words = LAST_WORDS.lock();
    if let Some(words) = last_words.take() {
        streams::ERRORS.push(words + "\n");
    }
    streams::OUTPUT.wait_until_written();
    streams::ERRORS.wait_until_written();
    std::process::exit(status)
}
