//! What a caller sees in place of a value that they may not read.

use url::{Position, Url};

use crate::{Error, Result};

/// Stands for a write-only value.
pub const HIDDEN: &str = "[hidden]";

/// For a secret that stays when it is left out. Stored as one, the mask would be known to all.
pub(crate) fn not_masked(field: &str, secret: &str) -> Result<()> {
    match secret.trim() {
        HIDDEN => Err(Error::invalid(field, "is masked: give its value, or leave it out")),
        _ => Ok(()),
    }
}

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
