//! Reading paths, queries and JSON, with errors that name the field.

use std::{fmt::Display, str::FromStr};

use axum::{
    extract::{FromRequest, FromRequestParts, Path, Request},
    http::{HeaderMap, Method, Uri, request::Parts},
};
use bytes::Bytes;
use hookgate_gateway::{Error, PageQuery, Repeatable, Result, off_thread};
use serde::de::DeserializeOwned;

use super::{App, body, budget::Reservation, peer::Peer, problem::Problem, wire::PageParams};

/// Parsing more than this would be felt by the other callers on the same thread.
const PARSED_INLINE_BYTES: usize = 128 << 10;

/// The path's `{id}`, on a route that takes no query.
pub struct Id<T = String>(pub T);

impl<T: FromStr> FromRequestParts<App> for Id<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        refuse_query(&parts.uri)?;
        Ok(Self(IdBeforeQuery::from_request_parts(parts, app).await?.0))
    }
}

/// The path's `{id}`, whatever the query. One that cannot be an id names nothing.
pub struct IdBeforeQuery<T>(pub T);

impl<T: FromStr> FromRequestParts<App> for IdBeforeQuery<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let text = Path::<String>::from_request_parts(parts, app).await.ok();
        Ok(text
            .and_then(|text| text.parse().ok())
            .map(Self)
            .ok_or_else(|| Error::not_found("id"))?)
    }
}

/// The body, read as JSON whatever its `Content-Type`. An empty one is `{}`. It takes no query.
///
/// Parsed JSON can take a hundred times the memory of its text, so the body must be small, unless
/// it is a [`PayloadInput`]. A handler names it after its caller, whose share of memory it uses.
pub struct Input<T, const HOLDS: u8 = SETTINGS> {
    pub value: T,
    /// For a POST with an `Idempotency-Key`, unless it has a payload.
    pub repeatable: Option<Repeatable>,
    /// The body counts against the memory limit for as long as this lives.
    _memory: Option<Reservation>,
}

/// What a body holds, which decides its limit.
pub const SETTINGS: u8 = 0;
pub const SCHEMAS: u8 = 1;
pub const PAYLOAD: u8 = 2;

/// A body that may be as large as a message. `T` must keep the payload as text.
pub type PayloadInput<T> = Input<T, PAYLOAD>;
/// A body with an event type. `T` must keep its schemas as text.
pub type SchemaInput<T> = Input<T, SCHEMAS>;

impl<T: DeserializeOwned + Send + 'static, const HOLDS: u8> FromRequest<App> for Input<T, HOLDS> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self, Problem> {
        refuse_query(request.uri())?;
        Ok(Self::read(request, app).await?)
    }
}

impl<T: DeserializeOwned + Send + 'static, const HOLDS: u8> Input<T, HOLDS> {
    /// Whatever the query.
    pub async fn read(request: Request, app: &App) -> Result<Self> {
        let (bytes, repeatable, _memory) = read_body(request, app, HOLDS).await?;
        let parse = || if const { HOLDS == PAYLOAD } { quick_json(&bytes) } else { json(&bytes) };
        if bytes.len() <= PARSED_INLINE_BYTES {
            return Ok(Self { value: parse()?, repeatable, _memory });
        }
        let _turn = app.0.parsing.acquire().await.map_err(Error::internal)?;
        let value = off_thread(parse)?;
        Ok(Self { value, repeatable, _memory })
    }
}

/// It is apart from [`Input`], so that it is compiled once rather than for each type of body.
async fn read_body(
    request: Request,
    app: &App,
    holds: u8,
) -> Result<(Bytes, Option<Repeatable>, Option<Reservation>)> {
    let limit = match holds {
        PAYLOAD => app.0.limits.max_publish_size,
        SCHEMAS => app.0.limits.size_with_schemas(),
        _ => app.0.limits.size_without_payload(),
    };
    let (parts, body) = request.into_parts();
    let (bytes, memory) = body::read_keyed(app, body, limit, Peer::of(&parts.extensions)).await?;
    let can_repeat = holds != PAYLOAD && parts.method == Method::POST;
    let key = if can_repeat { idempotency_key(&parts.headers)? } else { None };
    let repeatable = key.map(|key| Repeatable::new(key, parts.uri.path(), &bytes)).transpose()?;
    Ok((bytes, repeatable, memory))
}

pub fn idempotency_key(headers: &HeaderMap) -> Result<Option<&str>> {
    let key = headers.get("idempotency-key").map(|key| str::from_utf8(key.as_bytes()));
    key.transpose().map_err(|_| Error::invalid("Idempotency-Key", "is not UTF-8 text"))
}

pub fn json<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    let mut reader = serde_json::Deserializer::from_slice(object_text(body)?);
    let value = serde_path_to_error::deserialize(&mut reader).map_err(json_error)?;
    reader.end().map_err(syntax_error).map(|()| value)
}

/// Tracking the path to a mistake costs time, so here only a body that has failed pays for it.
pub fn quick_json<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(object_text(body)?).or_else(|_| json(body))
}

fn object_text(body: &[u8]) -> Result<&[u8]> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    match body.trim_ascii_start().first() {
        None => Ok(b"{}"),
        Some(b'{') => Ok(body),
        Some(_) => Err(not_json("must be a JSON object, in UTF-8")),
    }
}

fn json_error(error: serde_path_to_error::Error<serde_json::Error>) -> Error {
    if error.inner().to_string().starts_with("recursion limit") {
        let field = error.path().iter().next().map_or("body".into(), ToString::to_string);
        let problem = "is nested too deeply: a request must stay below the limit of 128";
        return Error::invalid(field, problem).with_code("limit_exceeded");
    }
    if error.inner().is_data() { field_error(error) } else { syntax_error(error.into_inner()) }
}

fn syntax_error(error: serde_json::Error) -> Error {
    not_json(&format!("is not valid JSON: {error}"))
}

fn not_json(problem: &str) -> Error {
    Error::invalid("body", problem).with_code("invalid_json")
}

fn field_error(error: serde_path_to_error::Error<impl Display>) -> Error {
    let (path, message) = (error.path().to_string(), error.inner().to_string());
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    // Serde reports these two at the object, and has the field only in its words.
    for (words, problem) in
        [("missing field `", "is required"), ("duplicate field `", "is given twice")]
    {
        if let Some(field) = message.strip_prefix(words).and_then(|rest| rest.strip_suffix('`')) {
            return Error::invalid(format!("{path}.{field}").trim_start_matches('.'), problem);
        }
    }
    // Serde quotes the value, which may be a secret, and callers log their errors.
    match message.rsplit_once(", expected ") {
        Some((fault, expected)) if fault.starts_with("invalid type: ") => Error::invalid(
            path,
            format_args!("has the wrong type: expected {}", in_words(expected)),
        ),
        Some((fault, expected)) if fault.starts_with("invalid value: integer") => {
            Error::invalid(path, format_args!("is out of range: expected {}", in_words(expected)))
        }
        _ => Error::invalid(path, message),
    }
}

/// Serde calls a number by its type in Rust.
fn in_words(expected: &str) -> &str {
    match expected {
        "f64" => "a number",
        "i32" | "i64" => "a whole number",
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number, from 0 up",
        other => other,
    }
}

/// Ignoring a `?dry_run=true` or a misplaced filter would do what its caller did not mean.
fn refuse_query(uri: &Uri) -> Result<()> {
    match form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).next() {
        Some((name, _)) => Err(Error::invalid(name, "is unknown: this route takes no query")),
        None => Ok(()),
    }
}

/// A query with no paging.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Problem> {
        Ok(Self(query(parts, &|_| true)?))
    }
}

/// A list's filters, and its paging.
pub struct Paged<T = NoFilters>(pub T, pub PageQuery);

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoFilters {}

impl<T: DeserializeOwned> FromRequestParts<App> for Paged<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Problem> {
        let is_paging = |name: &str| PageParams::FIELDS.contains(&name);
        Ok(Self(
            query(parts, &|name| !is_paging(name))?,
            query::<PageParams>(parts, &is_paging)?.into(),
        ))
    }
}

fn query<T: DeserializeOwned>(parts: &Parts, wanted: &dyn Fn(&str) -> bool) -> Result<T> {
    let pairs = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
    let mut chosen = form_urlencoded::Serializer::new(String::new());
    for (name, value) in pairs.filter(|(name, _)| wanted(name)) {
        chosen.append_pair(&name, value.trim());
    }
    let chosen = chosen.finish();
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(form_urlencoded::parse(
        chosen.as_bytes(),
    )))
    .map_err(field_error)
}
