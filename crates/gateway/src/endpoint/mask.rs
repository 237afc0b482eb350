//! What a caller sees in place of a value that they may not read.

use std::collections::BTreeMap;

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

/// The names alone, each with the mask as its value.
pub(crate) fn masked_values(pairs: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    pairs.keys().map(|name| (name.clone(), HIDDEN.into())).collect()
}

pub(crate) fn shown_url(url: &str, is_whole: bool) -> String {
    if is_whole { url.into() } else { masked_url(url) }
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
