//! Writing a reply as JSON, without holding up the other callers on the same thread.

use std::io::{self, Write};

use axum::{
    body::Body,
    http::{HeaderValue, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use hookgate_gateway::{Error, off_thread};
use serde::Serialize;

use super::problem::Problem;

/// Enough for the reply to a publish.
const USUAL_BYTES: usize = 256;
const WRITTEN_INLINE_BYTES: usize = 64 << 10;

pub struct JsonReply<T>(pub T);

/// The size is not known beforehand, so a reply that turns out to be large is begun again, while
/// another thread takes over this one's tasks.
impl<T: Serialize> IntoResponse for JsonReply<T> {
    fn into_response(self) -> Response {
        let text = LimitedText::of(&self.0, WRITTEN_INLINE_BYTES)
            .or_else(|_| off_thread(|| LimitedText::of(&self.0, usize::MAX)));
        respond(text)
    }
}

fn respond(text: serde_json::Result<Vec<u8>>) -> Response {
    match text {
        Ok(text) => {
            let mut reply = Response::new(Body::from(text));
            reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            reply
        }
        Err(error) => Problem::from(Error::internal(error)).into_response(),
    }
}

struct LimitedText {
    text: Vec<u8>,
    limit: usize,
}

impl LimitedText {
    fn of(value: &impl Serialize, limit: usize) -> serde_json::Result<Vec<u8>> {
        let mut written = Self { text: Vec::with_capacity(USUAL_BYTES), limit };
        serde_json::to_writer(&mut written, value).map(|()| written.text)
    }
}

impl Write for LimitedText {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.text.len() + bytes.len() > self.limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.text.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
