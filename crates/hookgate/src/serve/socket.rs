//! A caller's socket, which decides how long the server waits for that caller.
//!
//! A request that has arrived whole must run to its end, so a timeout must never cancel its
//! handler. The server waits for a caller only in a read or a write. So this socket ends a wait by
//! making that read or write fail.

use std::{
    io::{self, ErrorKind, IoSlice},
    pin::Pin,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU8, AtomicU64, Ordering::Relaxed},
    },
    task::{Context, Poll, ready},
    time::Duration,
};

use futures_util::task::AtomicWaker;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
    time::{Instant, Sleep},
};

use crate::api::Peer;

/// At a stop, a caller that has been silent for less than this is probably about to send.
const SHORTEST_WAIT: Duration = Duration::from_millis(250);
/// What an unfinished upload or download gets at a stop. `docker stop` allows 10 s in all.
const STOP_GRACE: Duration = Duration::from_secs(5);
/// Replies to a caller that has gone are discarded, so that the requests behind them are still
/// handled. This limit keeps a long export from being produced for nobody.
const MAX_DISCARDED_BYTES: usize = 4 << 20;

/// A caller has the body timeout to read this much of a reply, so a trickle cannot hold its memory.
const REPLY_STEP_BYTES: usize = 4 << 20;

/// The same for all sockets of a listener.
pub struct Patience {
    pub header_timeout: Duration,
    pub body_timeout: Duration,
    pub idle_timeout: Duration,
    pub started: Instant,
    pub stopped: OnceLock<Instant>,
}

/// What a socket shares with the listener and with the requests on it.
#[derive(Default)]
pub struct Activity {
    phase: AtomicU8,
    /// In microseconds since the listener started, or one of the two values below.
    waiting_since: AtomicU64,
    waker: AtomicWaker,
}

const NOT_WAITING: u64 = 0;
const EVICTED: u64 = u64::MAX;

/// The phases. A new connection is expected to send a request at once.
const READING_HEAD: u8 = 0;
const IN_REQUEST: u8 = 1;
const IDLE: u8 = 2;

/// When one wait for a caller began. It also tells that wait from the caller's later ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct WaitStart(u64);

impl Patience {
    pub fn instant(&self, start: WaitStart) -> Instant {
        self.started + Duration::from_micros(start.0)
    }

    fn now(&self) -> WaitStart {
        WaitStart((self.started.elapsed().as_micros() as u64).max(1))
    }
}

impl Activity {
    pub fn begin_request(&self) {
        self.phase.store(IN_REQUEST, Relaxed);
    }

    pub fn end_request(&self) {
        self.phase.store(IDLE, Relaxed);
    }

    /// `None` unless the server is waiting for this caller.
    pub fn waiting_since(&self) -> Option<WaitStart> {
        let since = self.waiting_since.load(Relaxed);
        (since != NOT_WAITING && since != EVICTED).then_some(WaitStart(since))
    }

    /// Ends that wait, and with it the connection. It does nothing if the caller has gone on since.
    pub fn evict(&self, since: WaitStart) {
        if self.waiting_since.compare_exchange(since.0, EVICTED, Relaxed, Relaxed).is_ok() {
            self.wake();
        }
    }

    /// Makes a waiting socket look at its deadline again.
    pub fn wake(&self) {
        self.waker.wake();
    }
}

pub struct Socket {
    stream: TcpStream,
    patience: Arc<Patience>,
    activity: Arc<Activity>,
    peer: Peer,
    timer: Pin<Box<Sleep>>,
    head_deadline: Option<Instant>,
    /// Set when a write first blocks, with the bytes that are due by then.
    reply_deadline: Option<(Instant, usize)>,
    is_write_blocked: bool,
    has_given_up: bool,
    discarded_bytes: usize,
}

impl Socket {
    pub fn new(
        stream: TcpStream,
        patience: Arc<Patience>,
        activity: Arc<Activity>,
        peer: Peer,
    ) -> Self {
        let _ = stream.set_nodelay(true);
        Self {
            timer: Box::pin(tokio::time::sleep(patience.header_timeout)),
            stream,
            patience,
            activity,
            peer,
            head_deadline: None,
            reply_deadline: None,
            is_write_blocked: false,
            has_given_up: false,
            discarded_bytes: 0,
        }
    }

    /// Is ready, with the error to fail with, once the server will wait no longer.
    fn poll_wait(&mut self, context: &mut Context) -> Poll<io::Error> {
        if !self.has_given_up {
            self.activity.waker.register(context.waker());
            if self.activity.waiting_since.load(Relaxed) == NOT_WAITING {
                self.activity.waiting_since.store(self.patience.now().0, Relaxed);
            }
            if let Some(since) = self.activity.waiting_since() {
                let deadline = self.deadline(self.patience.instant(since));
                // Each request moves the deadline later. The timer follows only when it has fired.
                if deadline < self.timer.deadline() {
                    self.timer.as_mut().reset(deadline);
                }
                ready!(self.timer.as_mut().poll(context));
                if self.timer.deadline() < deadline {
                    self.timer.as_mut().reset(deadline);
                    ready!(self.timer.as_mut().poll(context));
                }
            }
            self.has_given_up = true;
        }
        Poll::Ready(ErrorKind::TimedOut.into())
    }

    fn deadline(&mut self, since: Instant) -> Instant {
        let Patience { header_timeout, body_timeout, idle_timeout, stopped, .. } = &*self.patience;
        let phase = self.activity.phase.load(Relaxed);
        let usual = match phase {
            _ if self.is_write_blocked => {
                self.reply_deadline.get_or_insert((since + *body_timeout, REPLY_STEP_BYTES)).0
            }
            READING_HEAD => *self.head_deadline.get_or_insert(since + *header_timeout),
            IDLE => since + *idle_timeout,
            // Whoever reads the body has its time limit, and answers with a 408.
            _ => since + Duration::from_secs(86_400),
        };
        match stopped.get() {
            None => usual,
            Some(_) if phase == IDLE && !self.is_write_blocked => since + SHORTEST_WAIT,
            Some(stopped) => usual.min(*stopped + STOP_GRACE),
        }
    }

    fn end_wait(&self) {
        self.activity.waiting_since.store(NOT_WAITING, Relaxed);
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.end_wait();
        // The waker would keep the whole task in memory for as long as the listener remembers it.
        self.activity.waker.take();
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(context, buffer);
        if read.is_pending() {
            return self.poll_wait(context).map(Err);
        }
        self.end_wait();
        if self.activity.phase.load(Relaxed) == IDLE {
            self.activity.phase.store(READING_HEAD, Relaxed);
            self.head_deadline = None;
        }
        read
    }
}

impl AsyncWrite for Socket {
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        pieces: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let Poll::Ready(written) = Pin::new(&mut self.stream).poll_write_vectored(context, pieces)
        else {
            self.is_write_blocked = true;
            return self.poll_wait(context).map(Err);
        };
        if std::mem::take(&mut self.is_write_blocked) {
            self.end_wait();
        }
        if let (Some((deadline, due)), Ok(written)) = (self.reply_deadline, &written) {
            self.reply_deadline = due.checked_sub(*written).map(|due| (deadline, due));
        }
        Poll::Ready(written.or_else(|gone| {
            let length = pieces.iter().map(|piece| piece.len()).sum();
            self.discarded_bytes += length;
            if self.discarded_bytes <= MAX_DISCARDED_BYTES { Ok(length) } else { Err(gone) }
        }))
    }

    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        // Hyper flushes once it has written all that it holds.
        self.reply_deadline = None;
        // It also flushes while a handler waits, but does not read. Any input then counts as a
        // hang-up, because TLS announces one with a last record.
        if self.peer.is_watched()
            && self.stream.poll_peek(context, &mut ReadBuf::new(&mut [0])).is_ready()
        {
            self.peer.note_hang_up();
        }
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
