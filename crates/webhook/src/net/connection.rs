//! An HTTP/1.1 connection with no task of its own.
//!
//! The attempt that holds a connection also drives it. That saves two hand-overs between tasks for
//! each request, and an attempt that is dropped takes its socket with it.
//!
//! The request is written while the reply is read, and the end of one does not end the other. A
//! receiver may answer first and read afterwards, or answer and hang up without reading.

use std::io;
use std::pin::{Pin, pin};
use std::time::Duration;

use bytes::Buf;
use futures_util::future::{Either, MaybeDone, join, maybe_done, select};
use http::{Response, StatusCode, header::CONNECTION};
use hyper::body::Incoming;
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt, WriteHalf};

use super::replies::Replies;
use super::stream::Stream;
use crate::attempt::{Exchange, Reply, ReplyLimits};

/// Part of a body over this size may still be in our socket's buffer when the reply has ended.
const LARGE_BODY: usize = 64 * 1024;
/// How long a receiver then has to close its side.
const LINGER: Duration = Duration::from_secs(1);

pub(super) struct Connection {
    writer: WriteHalf<Box<dyn Stream>>,
    replies: Replies,
    has_been_idle: bool,
}

/// What became of a connection that was given a request.
pub(super) enum After {
    Reusable(Connection),
    Closed,
    /// The receiver's hanging up crossed the request on its way, so it was not answered.
    ClosedWhileIdle,
}

impl Connection {
    pub(super) async fn over(stream: Box<dyn Stream>) -> io::Result<Self> {
        let (reader, writer) = tokio::io::split(stream);
        Ok(Self { writer, replies: Replies::over(reader).await?, has_been_idle: false })
    }

    pub(super) async fn send(
        mut self,
        head: &[u8],
        body: &[u8],
        limits: ReplyLimits,
        exchange: &mut Exchange,
    ) -> io::Result<After> {
        let Exchange { writing, reply, .. } = exchange;
        *writing = true;
        let mut request = pin!(maybe_done(async {
            let written = write(&mut self.writer, Buf::chain(head, body)).await;
            *writing = false;
            written.is_ok().then_some(self.writer)
        }));

        let response = alongside(self.replies.next(), request.as_mut()).await;
        if self.has_been_idle && closed_while_idle(&response) {
            return Ok(After::ClosedWhileIdle);
        }
        let (response, reply_body) = response.map_err(io::Error::other)?.into_parts();
        let reply = reply.insert(Reply::new(response.status, &response.headers));
        let reading = self.replies.read_body(reply_body, reply, limits);
        let drained = alongside(reading, request.as_mut()).await;

        let written = matches!(*request, MaybeDone::Done(Some(_)));
        if written && drained && self.replies.is_idle().await {
            let writer = request.take_output().flatten().expect("the request is written");
            return Ok(After::Reusable(Self {
                writer,
                replies: self.replies,
                has_been_idle: true,
            }));
        }
        if response.status.is_success() && (!written || body.len() > LARGE_BODY) {
            Box::pin(finish_and_close(request, self.replies, body.len())).await;
        }
        Ok(After::Closed)
    }

    /// Whether it is open and between requests. This never waits.
    pub(super) async fn is_reusable(&mut self) -> bool {
        self.replies.is_idle().await
    }
}

async fn write(writer: &mut (impl AsyncWrite + Unpin), mut bytes: impl Buf) -> io::Result<()> {
    writer.write_all_buf(&mut bytes).await?;
    writer.flush().await
}

/// Runs `main` to its end, and `other` for as long. `main` is always polled first.
async fn alongside<T>(main: impl Future<Output = T>, other: impl Future + Unpin) -> T {
    match select(pin!(main), other).await {
        Either::Left((output, _)) => output,
        Either::Right((_, main)) => main.await,
    }
}

/// Gets the rest of an accepted request to the receiver. Whatever else that sends is read and
/// dropped, for two reasons: one that echoes stops reading when we do, and closing a socket with
/// unread bytes throws away those that it has not yet sent.
async fn finish_and_close<W: AsyncWrite + Unpin>(
    mut request: Pin<&mut MaybeDone<impl Future<Output = Option<W>>>>,
    replies: Replies,
    body_length: usize,
) {
    let enough_for_an_echo = 4 * body_length as u64;
    let (mut rest, mut sink) = (replies.into_reader().take(enough_for_an_echo), tokio::io::sink());
    let mut discard = pin!(maybe_done(tokio::io::copy(&mut rest, &mut sink)));
    alongside(request.as_mut(), discard.as_mut()).await;
    if let Some(mut writer) = request.take_output().flatten() {
        let _ = tokio::time::timeout(LINGER, join(writer.shutdown(), discard)).await;
    }
}

/// Some receivers say 408 as they hang up.
fn closed_while_idle(result: &hyper::Result<Response<Incoming>>) -> bool {
    match result {
        Ok(response) => {
            response.status() == StatusCode::REQUEST_TIMEOUT
                && (response.headers().get(CONNECTION))
                    .is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"close"))
        }
        Err(error) => !error.is_parse(),
    }
}
