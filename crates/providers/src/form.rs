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
    multipart_field(request.body, boundary(request)?, name).map(Cow::from)
}

fn boundary<'a>(request: &Request<'a>) -> Option<&'a str> {
    let content_type = str::from_utf8(request.header("content-type")?).ok()?;
    parameter(content_type, "boundary")
}

/// The value of `name` in a header such as `form-data; name="token"`.
fn parameter<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    let mut parameters = header.split(';').filter_map(|parameter| parameter.split_once('='));
    let (_, value) = parameters.find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
    Some(value.trim().trim_matches('"'))
}

fn multipart_field<'a>(body: &'a [u8], boundary: &str, name: &str) -> Option<&'a [u8]> {
    let delimiter = format!("\r\n--{boundary}");
    let mut start = 0;
    memmem::find_iter(body, &delimiter).take(MAX_FIELDS).find_map(|end| {
        let part = &body[std::mem::replace(&mut start, end + delimiter.len())..end];
        let (head, rest) = part.split_at(memmem::find(part, b"\r\n\r\n")?);
        let mut lines = str::from_utf8(head).ok()?.lines();
        lines.any(|line| parameter(line, "name") == Some(name)).then_some(&rest[4..])
    })
}
