//! Fields of form bodies and queries. Some are read before a request is verified, so only the
//! first [`MAX_FIELDS`] are looked at.

use std::borrow::Cow;

use memchr::memmem;

use crate::Request;

pub(crate) const TYPE: &str = "application/x-www-form-urlencoded";
pub(crate) const MAX_FIELDS: usize = 1_000;

/// The first field called `name` in URL-encoded data, unless it is empty.
pub(crate) fn field<'a>(encoded: &'a [u8], name: &str) -> Option<Cow<'a, [u8]>> {
    let (_, value) = form_urlencoded::parse(encoded).take(MAX_FIELDS).find(|(n, _)| n == name)?;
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
    let mut parts = parts(request.body, parameter(content_type, "boundary")?);
    parts.find_map(|(found, value)| (found == name).then_some(value.into()))
}

/// The names and values of the first 1,000 fields of a URL-encoded or multipart body, in order.
/// A body of any other type has none.
pub fn form_fields<'a>(content_type: &str, body: &'a [u8]) -> Vec<(Cow<'a, str>, Cow<'a, str>)> {
    if is_url_encoded(content_type.as_bytes()) {
        return form_urlencoded::parse(body).take(MAX_FIELDS).collect();
    }
    let Some(boundary) = parameter(content_type, "boundary") else { return Vec::new() };
    parts(body, boundary)
        .map(|(name, value)| (name.into(), String::from_utf8_lossy(value)))
        .collect()
}

pub(crate) fn is_url_encoded(content_type: &[u8]) -> bool {
    let name = content_type.split(|&byte| byte == b';').next().unwrap_or_default();
    name.trim_ascii().eq_ignore_ascii_case(TYPE.as_bytes())
}

/// The value of `name` in a header such as `form-data; name="token"`.
fn parameter<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    let mut parameters = header.split(';').filter_map(|parameter| parameter.split_once('='));
    let (_, value) = parameters.find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
    Some(value.trim().trim_matches('"'))
}

/// The names and contents in a multipart body.
fn parts<'a>(
    body: &'a [u8],
    boundary: &str,
) -> impl Iterator<Item = (&'a str, &'a [u8])> + use<'a> {
    let delimiter = format!("\r\n--{boundary}");
    let (mut start, length) = (0, delimiter.len());
    memmem::find_iter(body, &delimiter).into_owned().take(MAX_FIELDS).filter_map(move |end| {
        let part = &body[std::mem::replace(&mut start, end + length)..end];
        let (head, rest) = part.split_at(memmem::find(part, b"\r\n\r\n")?);
        let name = str::from_utf8(head).ok()?.lines().find_map(|line| parameter(line, "name"))?;
        Some((name, &rest[4..]))
    })
}
