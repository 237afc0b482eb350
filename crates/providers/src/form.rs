//! Fields of form bodies and queries. Some are read before a request is verified, so only the
//! first [`MAX_FORM_FIELDS`] are looked at.

use std::{borrow::Cow, convert::Infallible, iter};

use bytes::Bytes;
use futures_util::{FutureExt, stream};
use multer::{Field, Multipart};

use crate::Request;

pub(crate) const TYPE: &str = "application/x-www-form-urlencoded";
/// How many fields of a form are read.
pub const MAX_FORM_FIELDS: usize = 1_000;

/// The first field called `name` in URL-encoded data, unless it is empty.
pub(crate) fn field<'a>(encoded: &'a [u8], name: &str) -> Option<Cow<'a, [u8]>> {
    let (_, value) =
        form_urlencoded::parse(encoded).take(MAX_FORM_FIELDS).find(|(n, _)| n == name)?;
    (!value.is_empty()).then(|| into_bytes(value))
}

pub(crate) fn into_bytes(text: Cow<'_, str>) -> Cow<'_, [u8]> {
    match text {
        Cow::Borrowed(text) => text.as_bytes().into(),
        Cow::Owned(text) => text.into_bytes().into(),
    }
}

/// A field of the body, whether that is URL-encoded or multipart.
pub(crate) fn body_field<'a>(request: &Request<'a>, name: &str) -> Option<Cow<'a, [u8]>> {
    if request.is_form() {
        return field(request.body, name);
    }
    let content_type = str::from_utf8(request.header("content-type")?).ok()?;
    let part = parts(content_type, request.body)?.find(|part| part.name() == Some(name))?;
    Some(content(part)?.into())
}

/// The names and values of the first 1,000 fields of a URL-encoded or multipart body, in order.
/// A body of any other type has none.
pub fn form_fields<'a>(content_type: &str, body: &'a [u8]) -> Vec<(Cow<'a, str>, Cow<'a, str>)> {
    if is_url_encoded(content_type.as_bytes()) {
        return form_urlencoded::parse(body).take(MAX_FORM_FIELDS).collect();
    }
    let field = |part: Field<'_>| {
        let name = part.name()?.to_owned();
        Some((name.into(), String::from_utf8_lossy(&content(part)?).into_owned().into()))
    };
    parts(content_type, body).into_iter().flatten().filter_map(field).collect()
}

impl Request<'_> {
    pub(crate) fn is_form(&self) -> bool {
        self.header("content-type").is_some_and(is_url_encoded)
    }
}

fn is_url_encoded(content_type: &[u8]) -> bool {
    let name = content_type.split(|&byte| byte == b';').next().unwrap_or_default();
    name.trim_ascii().eq_ignore_ascii_case(TYPE.as_bytes())
}

/// The parts of a multipart body, up to the first that is malformed. The parser is asynchronous,
/// but it never has to wait, since the whole body is here.
fn parts<'a>(
    content_type: &str,
    body: &'a [u8],
) -> Option<impl Iterator<Item = Field<'a>> + use<'a>> {
    let chunks = body.chunks(64 << 10).map(|it| Ok::<_, Infallible>(Bytes::copy_from_slice(it)));
    let mut form = Multipart::new(stream::iter(chunks), boundary(content_type)?);
    Some(iter::from_fn(move || form.next_field().now_or_never()?.ok()?).take(MAX_FORM_FIELDS))
}

fn content(part: Field<'_>) -> Option<Vec<u8>> {
    Some(part.bytes().now_or_never()?.ok()?.into())
}

/// The parser's own function refuses the unquoted `----=_Part_1` that Java's senders write.
fn boundary(content_type: &str) -> Option<&str> {
    let mut parameters = content_type.split(';').filter_map(|parameter| parameter.split_once('='));
    let (_, value) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("boundary"))?;
    Some(value.trim().trim_matches('"'))
}
