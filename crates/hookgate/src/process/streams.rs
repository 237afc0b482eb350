//! Standard output and standard error for callers that must never wait.
//!
//! A write to a pipe blocks for as long as nobody reads it. So lines are queued, and a thread for
//! each stream writes them. A full queue drops its oldest lines, because the newest are the ones
//! that say why the program ended.

use std::{
    collections::VecDeque,
    io::{self, Write},
    sync::Once,
    thread,
    time::Duration,
};

use parking_lot::{Condvar, Mutex};

const QUEUE_BYTES: usize = 1 << 20;
/// A reader that takes no line for this long is taken to be away.
const READER_PATIENCE: Duration = Duration::from_secs(2);

pub static OUTPUT: Stream = Stream::new(|line| io::stdout().write_all(line));
pub static ERRORS: Stream = Stream::new(|line| io::stderr().write_all(line));

pub struct Stream {
    write: fn(&[u8]) -> io::Result<()>,
    writer: Once,
    queue: Mutex<Queue>,
    filled: Condvar,
    written: Condvar,
}

struct Queue {
    lines: VecDeque<Vec<u8>>,
    /// It includes the line that is being written.
    bytes: usize,
    /// Since the reader was last told.
    dropped: u64,
    dropped_in_all: u64,
}

impl Stream {
    const fn new(write: fn(&[u8]) -> io::Result<()>) -> Self {
        Self {
            write,
            writer: Once::new(),
            queue: Mutex::new(Queue {
                lines: VecDeque::new(),
                bytes: 0,
                dropped: 0,
                dropped_in_all: 0,
            }),
            filled: Condvar::new(),
            written: Condvar::new(),
        }
    }

    /// `line` has its own line break.
    pub fn push(&'static self, line: impl Into<Vec<u8>>) {
        self.writer.call_once(|| drop(thread::spawn(|| self.keep_writing())));
        let (line, mut queue) = (line.into(), self.queue.lock());
        queue.bytes += line.len();
        while queue.bytes > QUEUE_BYTES
            && let Some(oldest) = queue.lines.pop_front()
        {
            queue.bytes -= oldest.len();
            queue.count_dropped_line();
        }
        queue.lines.push_back(line);
        self.filled.notify_one();
    }

    /// Waits for as long as the reader keeps taking lines.
    pub fn wait_until_written(&self) {
        let mut queue = self.queue.lock();
        while queue.bytes > 0 && !self.written.wait_for(&mut queue, READER_PATIENCE).timed_out() {}
    }

    /// Gives `note` the number of lines dropped so far. Such calls take turns, and must not log.
    pub fn report_dropped(&self, note: impl FnOnce(u64)) {
        let queue = self.queue.lock();
        note(queue.dropped_in_all);
    }

    fn keep_writing(&self) {
        loop {
            let line = self.next_line();
            let is_written = (self.write)(&line).is_ok();
            let dropped =
                if is_written { std::mem::take(&mut self.queue.lock().dropped) } else { 0 };
            if dropped > 0 {
                tracing::warn!(
                    lines = dropped,
                    "log lines were dropped, because nothing read them"
                );
            }
            let mut queue = self.queue.lock();
            queue.bytes -= line.len();
            if !is_written {
                queue.count_dropped_line();
            }
            self.written.notify_all();
        }
    }

    fn next_line(&self) -> Vec<u8> {
        let mut queue = self.queue.lock();
        loop {
            match queue.lines.pop_front() {
                Some(line) => return line,
                None => self.filled.wait(&mut queue),
            }
        }
    }
}

impl Queue {
    fn count_dropped_line(&mut self) {
        self.dropped += 1;
        self.dropped_in_all += 1;
    }
}

/// The logger gives each of its lines in one write.
impl Write for &'static Stream {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.push(line);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
