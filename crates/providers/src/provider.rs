//! The names of the providers.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

macro_rules! providers {
    ($($(#[$attribute:meta])* $variant:ident = $name:literal,)*) => {
        /// Who sends a source's webhooks, and so how they are verified.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Provider {
            $(#[doc = concat!("`", $name, "`")] $(#[$attribute])* $variant,)*
        }

        impl Provider {
            /// Every provider.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// The name used in the API and on the command line.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

providers! {
    #[default]
    Generic = "generic",
    Custom = "custom",
    NextPdf = "nextpdf",
    Standard = "standard",
    Stripe = "stripe",
    GitHub = "github",
    GitLab = "gitlab",
    Shopify = "shopify",
    Slack = "slack",
    Twilio = "twilio",
    SendGrid = "sendgrid",
    Paddle = "paddle",
    Discord = "discord",
    Meta = "meta",
    Zoom = "zoom",
    Linear = "linear",
    Square = "square",
    Mailgun = "mailgun",
    Twitch = "twitch",
}

fn names() -> Vec<&'static str> {
    Provider::ALL.iter().map(|provider| provider.as_str()).collect()
}

/// A name that is no provider's. The message lists those that are.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown provider; choose one of {}", names().join(", "))]
#[non_exhaustive]
pub struct UnknownProvider;

impl FromStr for Provider {
    type Err = UnknownProvider;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let is = |known: &str| name.trim().eq_ignore_ascii_case(known);
        if is("svix") {
            return Ok(Self::Standard);
        }
        Self::ALL.iter().copied().find(|provider| is(provider.as_str())).ok_or(UnknownProvider)
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for Provider {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Provider {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

#[cfg(feature = "openapi")]
impl utoipa::PartialSchema for Provider {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        utoipa::openapi::ObjectBuilder::new()
            .schema_type(utoipa::openapi::Type::String)
            .description(Some("Who sends a source's webhooks, and so how they are verified."))
            .enum_values(Some(names()))
            .into()
    }
}

#[cfg(feature = "openapi")]
impl utoipa::ToSchema for Provider {}
