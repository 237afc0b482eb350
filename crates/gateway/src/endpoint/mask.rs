//! What a caller sees in place of a value that they may not read.

use url::{Position, Url};

/// Stands for a write-only value.
pub(crate) const HIDDEN: &str = "[hidden]";

/// The origin, and a mask for whatever follows it. A redirect's URL may have no origin.
pub(crate) fn masked_url(url: &str) -> String {
    match Url::parse(url) {
        Ok(url) if &url[Position::BeforePath..] == "/" => format!("{}/", origin(&url)),
        Ok(url) => format!("{}/{HIDDEN}", origin(&url)),
        Err(_) => HIDDEN.into(),
    }
}

pub(super) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}
