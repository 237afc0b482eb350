//! An endpoint says where deliveries go, and on what terms.
//!
//! [`Endpoints`] is the service that manages them. The other modules hold what is stored of an
//! endpoint, which the intake and the sender read too.

mod edit;
mod filter;
mod format;
mod health;
mod input;
mod lookup;
mod manage;
mod mask;
mod oauth2;
pub(crate) mod pattern;
mod redaction;
mod retry;
mod revealed;
mod routes;
mod secrets;
mod settings;
mod tls;
mod view;

pub(crate) use filter::Document;
pub use format::Format;
pub(crate) use format::{Layout, Signing};
pub use health::{EndpointHealth, HealthStatus, HeldKey};
pub use input::EndpointInput;
pub(crate) use input::{check_may_transform, sees_scripts};
pub(crate) use lookup::{find, must_be_active};
pub(crate) use manage::begin_erasing;
pub use manage::{EndpointQuery, Endpoints};
pub use mask::HIDDEN;
pub(crate) use mask::{masked_url, masked_values, not_masked, shown_url};
pub use oauth2::OAuth2;
pub(crate) use pattern::is_own_event;
pub(crate) use redaction::Redactor;
pub use retry::{Retry, RetryName, RetryOn, plain_number};
pub use revealed::RevealedHeaders;
pub(crate) use revealed::looks_like_a_credential;
pub(crate) use routes::{Route, Routes};
pub use secrets::Rotation;
pub(crate) use secrets::SecretRing;
pub(crate) use settings::Sealed;
pub(crate) use settings::index;
pub use settings::{EndpointKind, Settings};
pub use tls::{ShownTls, Tls};
pub use view::Endpoint;
