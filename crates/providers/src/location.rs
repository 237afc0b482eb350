//! Where in a request a value is found.

use std::{borrow::Cow, fmt};

use crate::{Rejection, Request, form, json};

/// Names are borrowed for the built-in providers and owned for `custom`.
pub(crate) type Name = Cow<'static, str>;

/// The most entries read from a header that holds a list.
const MAX_ENTRIES: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Location {
    Header(Name),
    /// What follows `prefix` in one entry of a list, such as the `t=` of Stripe's header.
    Entry {
        header: Name,
        separator: char,
        prefix: Name,
    },
    /// A dotted path into a JSON body.
    Body(Name),
    /// A field of a form body.
    Form(Name),
    /// A parameter in the URL's query.
    Query(Name),
}

pub(crate) const fn header(name: &'static str) -> Location {
    Location::Header(Cow::Borrowed(name))
}

pub(crate) const fn body(path: &'static str) -> Location {
    Location::Body(Cow::Borrowed(path))
}

impl Location {
    pub(crate) fn read<'a>(&self, request: &Request<'a>) -> Option<Cow<'a, [u8]>> {
        match self {
            Self::Header(name) => request.header(name).map(Cow::from),
            Self::Entry { header, separator, prefix } => entries(request, header, Some(*separator))
                .find_map(|entry| entry.strip_prefix(&**prefix))
                .map(|value| value.as_bytes().into()),
            Self::Body(path) => json::text(json::pick(request.body, [path])[0]?),
            Self::Form(name) => form::body_field(request, name),
            Self::Query(name) => form::field(request.query(), name),
        }
    }

    pub(crate) fn is_in_body(&self) -> bool {
        matches!(self, Self::Body(_) | Self::Form(_))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Header(name) => write!(f, "the {name} header"),
            Self::Entry { header, prefix, .. } => write!(f, "the {prefix} entry of {header}"),
            Self::Body(path) => write!(f, "the body's {path}"),
            Self::Form(name) => write!(f, "the form field {name}"),
            Self::Query(name) => write!(f, "the query's {name}"),
        }
    }
}

/// The value at the first of `locations` that has one, or a refusal that names what is missing.
pub(crate) fn require<'a>(
    locations: &[Location],
    request: &Request<'a>,
) -> Result<Cow<'a, [u8]>, Rejection> {
    let found = locations.iter().find_map(|location| location.read(request));
    found.ok_or_else(|| match locations.first() {
        Some(Location::Header(name)) => Rejection::header_missing(name),
        Some(other) => Rejection::unauthorized("field_missing", format!("{other} is missing")),
        None => Rejection::unauthorized("field_missing", "a signed value is missing"),
    })
}

/// The first value in each list of locations, with one pass over a JSON body for all of them.
pub(crate) fn first_of_each<'a, const N: usize>(
    lists: [&[Location]; N],
    request: &Request<'a>,
) -> [Option<Cow<'a, [u8]>>; N] {
    let paths: Vec<&str> = (lists.iter().copied().flatten())
        .filter_map(
            |location| if let Location::Body(path) = location { Some(&**path) } else { None },
        )
        .collect();
    let mut picked = None;
    lists.map(|locations| {
        locations.iter().find_map(|location| {
            let Location::Body(path) = location else { return location.read(request) };
            let values = picked.get_or_insert_with(|| json::pick_all(request.body, &paths));
            json::text(values.as_ref()?[paths.iter().position(|known| known == path)?]?)
        })
    })
}

/// The entries of a header that holds a list, over all of its lines.
pub(crate) fn entries<'a>(
    request: &Request<'a>,
    header: &str,
    separator: Option<char>,
) -> impl Iterator<Item = &'a str> + use<'a> {
    (request.headers.get_all(header).into_iter())
        .filter_map(|line| line.to_str().ok())
        .flat_map(move |line| line.split(move |c| Some(c) == separator))
        .map(str::trim)
        .filter(|entry| !entry.is_empty())
        .take(MAX_ENTRIES)
}
