//! Notices a request that is answered before its body has been read.
//!
//! Its connection cannot carry another request, and the reply must say so. Otherwise a client
//! with a pool sends its next request into a connection that is closing.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};

use super::Peer;

pub struct Watched {
    body: Incoming,
    has_ended: bool,
    peer: Peer,
}

impl Watched {
    pub fn new(body: Incoming, peer: &Peer) -> Self {
        Self { body, has_ended: false, peer: peer.clone() }
    }
}

impl Body for Watched {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        self.has_ended = frame.is_none();
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.has_ended || self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        if !self.is_end_stream() {
            self.peer.note_unread_body();
        }
    }
}
