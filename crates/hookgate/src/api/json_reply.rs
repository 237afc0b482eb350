//! Writing a reply as JSON, without holding up the other callers on the same thread.

use std::io::{self, Write};

use axum::{
    body::Body,
    http::{HeaderValue, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use hookgate_gateway::Error;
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
        let mut short = ShortText(Vec::with_capacity(USUAL_BYTES));
        let text = match serde_json::to_writer(&mut short, &self.0) {
            Ok(()) => Ok(short.0),
            Err(_) => tokio::task::block_in_place(move || serde_json::to_vec(&self.0)),
        };
        match text {
            Ok(text) => {
                let mut reply = Response::new(Body::from(text));
                reply
                    .headers_mut()
                    .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
                reply
            }
            Err(error) => Problem::from(Error::internal(error)).into_response(),
        }
    }
}

struct ShortText(Vec<u8>);

impl Write for ShortText {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > WRITTEN_INLINE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
