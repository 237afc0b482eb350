//! Reads YAML, and so JSON too.

use serde::de::DeserializeOwned;

/// The error names the line. It never quotes the text, which may hold secrets.
pub fn read<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let options = serde_saphyr::options! { with_snippet: false, strict_booleans: true };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| error.to_string())
}
