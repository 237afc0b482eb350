//! The reading half of a connection.
//!
//! hyper parses the replies, but we write the requests ourselves. hyper cannot keep the letter case
//! of a header's name, it stops writing when a reply ends the connection, and it drops a reply when
//! a write fails.
//!
//! hyper reads a reply only after it has sent a request. So for each real request, it is given an
//! empty one, whose bytes are discarded.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Empty};
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf, ReadHalf};

use super::stream::Stream;
use crate::attempt::{Reply, ReplyLimits};

/// Bounds a reply's headers, and the memory that a connection holds.
const READ_BUFFER: usize = 64 * 1024;
const MAX_REPLY_HEADERS: usize = 256;

type Reader = ReadHalf<Box<dyn Stream>>;
type Driver = http1::Connection<TokioIo<ReadOnly>, Empty<Bytes>>;

pub(super) struct Replies {
    requests: http1::SendRequest<Empty<Bytes>>,
    /// `None` once hyper is done with the connection.
    driver: Option<Box<Driver>>,
    /// What the driver was reading from, from then on.
    reader: Option<Reader>,
}

impl Replies {
    pub(super) async fn over(reader: Reader) -> io::Result<Self> {
        // Lenient about the reply's headers: a sloppy one is no reason to deliver twice.
        let (requests, driver) = http1::Builder::new()
            .allow_spaces_after_header_name_in_responses(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .max_headers(MAX_REPLY_HEADERS)
            .max_buf_size(READ_BUFFER)
            .handshake(TokioIo::new(ReadOnly { reader, expects_reply: false }))
            .await
            .map_err(io::Error::other)?;
        Ok(Self { requests, driver: Some(Box::new(driver)), reader: None })
    }

    /// The next reply's head. Poll this before writing the request, so that the reply is expected.
    pub(super) async fn next(&mut self) -> hyper::Result<Response<Incoming>> {
        let response = self.requests.send_request(Request::default());
        self.drive(pin!(response)).await
    }

    /// Returns whether the body came to its end within the limit.
    pub(super) async fn read_body(
        &mut self,
        mut body: Incoming,
        reply: &mut Reply,
        limits: ReplyLimits,
    ) -> bool {
        let mut read = 0;
        while let Some(frame) = self.drive(pin!(body.frame())).await {
            let Ok(frame) = frame else { return false };
            if let Some(chunk) = frame.data_ref() {
                reply.keep(chunk, limits);
                read += chunk.len();
                if read >= limits.read {
                    return false;
                }
            }
        }
        true
    }

    /// Whether it is open and between replies. This never waits.
    pub(super) async fn is_idle(&mut self) -> bool {
        poll_fn(|context| {
            self.poll_driver(context);
            Poll::Ready(self.driver.is_some() && self.requests.is_ready())
        })
        .await
    }

    pub(super) fn into_reader(self) -> Reader {
        self.driver.map(|driver| reader_of(*driver)).or(self.reader).expect("one of the two has it")
    }

    async fn drive<F: Future>(&mut self, mut work: Pin<&mut F>) -> F::Output {
        poll_fn(|context| {
            if let ready @ Poll::Ready(_) = work.as_mut().poll(context) {
                return ready;
            }
            self.poll_driver(context);
            work.as_mut().poll(context)
        })
        .await
    }

    /// The driver's error is not lost: hyper passes it to the request or body that is waiting.
    fn poll_driver(&mut self, context: &mut Context<'_>) {
        if let Some(ended) = self.driver.take_if(|driver| Pin::new(driver).poll(context).is_ready())
        {
            self.reader = Some(reader_of(*ended));
        }
    }
}

fn reader_of(driver: Driver) -> Reader {
    driver.into_parts().io.into_inner().reader
}

/// Drops what is written. Nothing can be read before the first write, because a receiver may answer
/// as soon as it accepts, and hyper refuses a reply that comes before its request.
struct ReadOnly {
    reader: Reader,
    expects_reply: bool,
}

impl AsyncRead for ReadOnly {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if !self.expects_reply {
            return Poll::Pending;
        }
        Pin::new(&mut self.reader).poll_read(context, buffer)
    }
}

impl AsyncWrite for ReadOnly {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        if !std::mem::replace(&mut self.expects_reply, true) {
            context.waker().wake_by_ref();
        }
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
