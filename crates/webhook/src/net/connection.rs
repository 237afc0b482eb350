//! An HTTP/1.1 connection with no task of its own.
//!
//! The attempt that holds a connection also drives it. That saves two hand-overs between tasks for
//! each request, and an attempt that is dropped takes its socket with it.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use bytes::Bytes;
use http::{Request, Response, Uri};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::attempt::{Reply, ReplyLimits};

/// Bounds a reply's headers, and the memory that a connection holds.
const READ_BUFFER: usize = 64 * 1024;
const MAX_REPLY_HEADERS: usize = 256;

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(super) struct Connection {
    requests: http1::SendRequest<Full<Bytes>>,
    /// `None` once the connection has ended.
    driver: Option<Box<Driver>>,
}

type Driver = http1::Connection<TokioIo<Box<dyn Stream>>, Full<Bytes>>;

impl Connection {
    pub(super) async fn over(stream: Box<dyn Stream>) -> io::Result<Self> {
        // Lenient about the reply's headers: a sloppy one is no reason to deliver twice.
        let (requests, driver) = http1::Builder::new()
            .title_case_headers(true)
            .allow_spaces_after_header_name_in_responses(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .max_headers(MAX_REPLY_HEADERS)
            .max_buf_size(READ_BUFFER)
            .handshake(TokioIo::new(stream))
            .await
            .map_err(io::Error::other)?;
        Ok(Self { requests, driver: Some(Box::new(driver)) })
    }

    pub(super) async fn send(
        &mut self,
        mut request: Request<Bytes>,
    ) -> hyper::Result<Response<Incoming>> {
        // Only a proxy is sent the absolute form.
        *request.uri_mut() =
            request.uri().path_and_query().cloned().map(Uri::from).unwrap_or_default();
        let response = self.requests.send_request(request.map(Full::new));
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

    /// Whether it is open and between requests. This never waits.
    pub(super) async fn is_reusable(&mut self) -> bool {
        poll_fn(|context| {
            self.poll_driver(context);
            Poll::Ready(self.driver.is_some() && self.requests.is_ready())
        })
        .await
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
        self.driver.take_if(|driver| Pin::new(driver).poll(context).is_ready());
    }
}
