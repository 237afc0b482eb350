//! Endpoints: where deliveries go, and on what terms.

mod filter;
mod input;
mod live;
mod manage;
pub(crate) mod pattern;
mod redaction;
mod retry;
mod routes;
mod secrets;
mod settings;
mod test_send;
mod view;

pub(crate) use filter::Document;
pub use input::EndpointInput;
pub(crate) use live::{LiveEndpoint, body};
pub use manage::EndpointQuery;
pub(crate) use manage::{find, must_be_active};
pub(crate) use pattern::is_own_event;
pub(crate) use redaction::{Redactor, masked_url};
pub use retry::{Retry, RetryOn};
pub(crate) use routes::{Route, Routes};
pub use secrets::Rotation;
pub(crate) use secrets::SecretRing;
pub(crate) use settings::{Sealed, Settings};
pub use test_send::TestInput;
pub(crate) use test_send::TestSlots;
pub use view::Endpoint;
