//! Compressed bodies. A signature covers the bytes as they were sent, so a body is decoded only
//! once it has been verified.

use std::io::Read;

use bytes::Bytes;
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};

/// How large a decoded body may be, unless the caller sets another limit.
pub const DEFAULT_DECODED_LIMIT: usize = 25 << 20;

/// A body that is over the limit once it is decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the body is over the limit of {0} bytes once it is decompressed")]
pub struct TooLarge(usize);

/// Undoes a `Content-Encoding` of `gzip` or `deflate`. `None` for any other, or for a body that is
/// not what the header says.
///
/// # Errors
///
/// It holds more than `limit` bytes.
pub fn decompress(encoding: &[u8], body: &[u8], limit: usize) -> Result<Option<Bytes>, TooLarge> {
    let decoder: Box<dyn Read> = match &*encoding.trim_ascii().to_ascii_lowercase() {
        b"gzip" | b"x-gzip" => Box::new(MultiGzDecoder::new(body)),
        b"deflate" => Box::new(ZlibDecoder::new(body)),
        _ => return Ok(None),
    };
    let mut decoded = Vec::new();
    match decoder.take((limit as u64).saturating_add(1)).read_to_end(&mut decoded) {
        Ok(size) if size > limit => Err(TooLarge(limit)),
        Ok(_) => Ok(Some(decoded.into())),
        Err(_) => Ok(None),
    }
}
