//! A provider's request, and how it is encoded as bytes to be held.

use bytes::{Buf, BufMut, Bytes};
use hookgate_store::{HeldRequest, Millis, PayloadKey};
use http::{HeaderMap, HeaderName, HeaderValue, Method};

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
        let mut bytes = Vec::with_capacity(length + PayloadKey::OVERHEAD);
        for part in parts {
            bytes.put_u32(part.len() as u32);
            bytes.put_slice(part);
        }
        bytes
    }

    /// `None` if it was damaged in the store.
    pub(crate) fn of_held(key: &PayloadKey, held: &HeldRequest, public_url: &str) -> Option<Self> {
        let mut bytes =
            Bytes::from(key.open(&owner(held.source, held.arrived_at), held.sealed.clone())?);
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

/// A request opens only for its source and its time, so that nobody can move it to pass elsewhere.
pub(super) fn owner(source: i64, arrived_at: Millis) -> Vec<u8> {
    format!("held {source} {arrived_at}").into()
}
