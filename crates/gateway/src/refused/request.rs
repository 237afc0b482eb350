//! A provider's request, and how it is encoded as bytes to be held.

use bytes::{Buf, BufMut, Bytes};
use http::{HeaderMap, HeaderName, HeaderValue, Method};

/// For the tag and the nonce, so that sealing does not copy a large request.
const ROOM_FOR_SEALING: usize = 32;

pub struct Inbound {
    pub method: Method,
    /// As the provider called it, by `--public-url`.
    pub url: String,
    /// Whether the path goes on after `/receive/`.
    pub has_token: bool,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Inbound {
    /// Each part follows its length: the method, the path with its query, the body, and then the
    /// name and the value of each header. `public_url` is left out, since some providers sign the
    /// URL, and a wrong setting may be the very mistake that is mended later.
    pub(super) fn to_bytes(&self, public_url: &str) -> Vec<u8> {
        let path = self.url.strip_prefix(public_url).unwrap_or(&self.url);
        let headers =
            self.headers.iter().flat_map(|(name, value)| [name.as_ref(), value.as_bytes()]);
        let mut parts = vec![self.method.as_str().as_bytes(), path.as_bytes(), &self.body];
        parts.extend(headers);
        let length: usize = parts.iter().map(|part| size_of::<u32>() + part.len()).sum();
        let mut bytes = Vec::with_capacity(length + ROOM_FOR_SEALING);
        for part in parts {
            bytes.put_u32(part.len() as u32);
            bytes.put_slice(part);
        }
        bytes
    }

    pub(super) fn from_bytes(mut bytes: Bytes, public_url: &str) -> Option<Self> {
        let mut parts = std::iter::from_fn(|| {
            let length = bytes.try_get_u32().ok()? as usize;
            (length <= bytes.len()).then(|| bytes.split_to(length))
        });
        let method = Method::from_bytes(&parts.next()?).ok()?;
        let url = [public_url, str::from_utf8(&parts.next()?).ok()?].concat();
        let (body, mut headers) = (parts.next()?, HeaderMap::new());
        while let Some(name) = parts.next() {
            let value = HeaderValue::from_bytes(&parts.next()?).ok()?;
            headers.append(HeaderName::from_bytes(&name).ok()?, value);
        }
        Some(Self { method, url, has_token: false, headers, body })
    }
}
