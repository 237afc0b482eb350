//! The HTTP/1.1 client.
//!
//! General-purpose clients pool connections by host name. A connection that was opened under one
//! tenant's egress policy could then serve another tenant without being checked. So this client
//! pools them by the address that the guard allowed.

mod client;
mod connection;
mod dial;
mod failure;
mod identity;
mod pool;
mod proxy;
mod replies;
mod stream;
mod tls;
mod trust;

pub(crate) use client::Client;
pub(crate) use dial::Dialer;
pub(crate) use failure::describe;
pub use identity::{InvalidIdentity, TlsIdentity};
pub(crate) use pool::Pool;
pub(crate) use proxy::Proxy;
pub use tls::tls_client_config;
pub use trust::TrustedCertificates;
