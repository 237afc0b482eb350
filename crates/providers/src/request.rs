//! The request to verify.

use bytes::Bytes;
use http::{HeaderMap, Method};

/// A request exactly as it arrived.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The HTTP method.
    pub method: &'a Method,
    /// The URL that the provider called, with its query. Twilio and Square sign it.
    pub url: &'a str,
    /// The headers.
    pub headers: &'a HeaderMap,
    /// The raw body.
    pub body: &'a Bytes,
}

impl<'a> Request<'a> {
    /// The first value of a header, unless it is blank.
    pub(crate) fn header(&self, name: &str) -> Option<&'a [u8]> {
        Some(self.headers.get(name)?.as_bytes().trim_ascii()).filter(|value| !value.is_empty())
    }

    pub(crate) fn query(&self) -> &'a [u8] {
        self.url.split_once('?').map_or("", |(_, query)| query).as_bytes()
    }

    pub(crate) fn last_path_segment(&self) -> &'a str {
        let path = self.url.split_once('?').map_or(self.url, |(path, _)| path);
        path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }
}
