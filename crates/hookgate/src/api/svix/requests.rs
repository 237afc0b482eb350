//! Reading a request as Svix does: unknown parameters and fields are ignored.

use std::{convert::Infallible, fmt::Display, str::FromStr};

use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::request::Parts,
};
use hookgate_gateway::{Error, HttpStatuses, Labels, Result};
use serde::de::DeserializeOwned;

use super::errors::IN_QUERY;
use crate::api::{
    App,
    extract::{Input, SETTINGS},
    problem::Problem,
};

pub struct Body<T, const HOLDS: u8 = SETTINGS>(pub Input<T, HOLDS>);

impl<T: DeserializeOwned + Send + 'static, const HOLDS: u8> FromRequest<App> for Body<T, HOLDS> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self, Problem> {
        Ok(Self(Input::read(request, app).await?))
    }
}

/// The query, without its empty parameters.
pub struct Params(Vec<(String, String)>);

impl FromRequestParts<App> for Params {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Infallible> {
        let pairs = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        Ok(Self(pairs.into_owned().filter(|(_, value)| !value.trim().is_empty()).collect()))
    }
}

impl Params {
    pub fn text(&self, name: &str) -> Option<String> {
        self.0.iter().find(|(given, _)| given == name).map(|(_, value)| value.trim().into())
    }

    pub fn get<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        self.text(name).map(|text| text.parse().map_err(|error| in_query(name, error))).transpose()
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        let text = self.text(name).map(|text| text.to_ascii_lowercase());
        text.map_or(Ok(default), |text| {
            text.parse().map_err(|_| in_query(name, "must be true or false"))
        })
    }

    /// `event_types` may be joined with commas, repeated, or written with brackets.
    pub fn labels(&self) -> Labels {
        let lists = self.0.iter().filter(|(name, _)| name.split('[').next() == Some("event_types"));
        let event_types = lists.flat_map(|(_, list)| list.split(',')).map(Into::into).collect();
        Labels { event_types, channel: self.text("channel"), tag: self.text("tag") }
    }
}

pub fn in_query(name: &str, problem: impl Display) -> Error {
    Error::invalid(name, problem).with_code(IN_QUERY)
}

/// Svix writes the class `5xx` as 500, and no reply as 0.
pub fn status_class(field: &str, class: Option<u16>) -> Result<Option<HttpStatuses>> {
    let parse = |class| match class {
        0 => "none".parse().ok(),
        _ => format!("{}xx", class / 100).parse().ok().filter(|_| class % 100 == 0),
    };
    class
        .map(|class| {
            parse(class)
                .ok_or_else(|| Error::invalid(field, "must be 0, 100, 200, 300, 400 or 500"))
        })
        .transpose()
}

/// Version 1 of the SDKs says `rateLimit`, and version 2 `throttleRate`. With 0 there is no limit.
pub fn rate_limit(
    throttle_rate: Option<Option<u32>>,
    rate_limit: Option<Option<u32>>,
) -> Option<Option<serde_json::Number>> {
    either(throttle_rate, rate_limit).map(|rate| rate.filter(|rate| *rate > 0).map(Into::into))
}

/// Svix's rates are whole numbers.
pub fn shown_rate(rate: Option<&serde_json::Number>) -> Option<u32> {
    rate?.as_f64().map(|rate| rate.ceil() as u32)
}

/// For a field with two names: a value under either one counts before a null under the other.
pub fn either<T>(one: Option<Option<T>>, other: Option<Option<T>>) -> Option<Option<T>> {
    match (one, other) {
        (Some(None) | None, other @ Some(_)) => other,
        (one, _) => one,
    }
}
