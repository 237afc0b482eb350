//! The wire types that many routes share, and the helpers for declaring the others.
//!
//! The gateway takes and returns plain values. Each file of routes declares how its own values look
//! in JSON and in the OpenAPI description, as one struct and a `From`. So the gateway can change
//! without changing the API, and a second API is only another such layer.

use hookgate_gateway::{self as gateway, PageQuery};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::{IntoParams, ToSchema};

/// Declares the wire type of one of the gateway's enums of words, under the same name.
macro_rules! word {
    ($visibility:vis $name:ident $(, $description:literal)?) => {
        #[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
        #[serde(transparent)]
        $visibility struct $name(pub hookgate_gateway::$name);

        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                let words = hookgate_gateway::$name::ALL.iter().map(|word| word.as_str());
                let text = utoipa::openapi::ObjectBuilder::new().schema_type(utoipa::openapi::Type::String);
                text.enum_values(Some(words))$(.description(Some($description)))?.into()
            }
        }

        impl utoipa::ToSchema for $name {}
    };
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[schema(value_type = String, format = DateTime, example = "2026-01-02T03:04:05.678Z")]
pub struct Time(pub gateway::Time);

/// Converts each item of a list.
pub fn all<T>(items: Vec<impl Into<T>>) -> Vec<T> {
    items.into_iter().map(Into::into).collect()
}

/// A field of a change: absent leaves it alone, and null resets it.
pub fn given<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(from).map(Some)
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    /// An endpoint's is generated when absent.
    secret: Option<String>,
    /// How long the old secret stays valid. 0 ends every earlier secret at once.
    #[schema(default = 86400, maximum = 31536000)]
    overlap_seconds: Option<u32>,
}

impl From<Rotation> for gateway::Rotation {
    fn from(rotation: Rotation) -> Self {
        Self { secret: rotation.secret, overlap_seconds: rotation.overlap_seconds }
    }
}

/// It only describes the header, which [`Input`](super::extract::Input) reads.
#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct IdempotencyKey {
    /// For a day, a repeat with this key gets the first reply, and another request with it gets a 409.
    #[param(rename = "Idempotency-Key", value_type = Option<String>, required = false, nullable = false)]
    _key: (),
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Deletion {
    /// Removes it with its history, and frees its name.
    pub erase: Option<bool>,
}

word!(Order);

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PageParams {
    /// A page of large items ends early.
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
    #[param(inline)]
    order: Option<Order>,
    /// Inclusive.
    #[param(value_type = Option<String>, format = DateTime)]
    since: Option<gateway::Time>,
    /// Exclusive.
    #[param(value_type = Option<String>, format = DateTime)]
    until: Option<gateway::Time>,
}

impl PageParams {
    pub const FIELDS: [&str; 5] = ["limit", "cursor", "order", "since", "until"];
}

impl From<PageParams> for PageQuery {
    fn from(PageParams { limit, cursor, order, since, until }: PageParams) -> Self {
        Self { limit, cursor, order: order.map(|order| order.0), since, until }
    }
}
