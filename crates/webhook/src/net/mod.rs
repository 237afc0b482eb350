//! The HTTP/1.1 client.
//!
//! General clients pool by host name, so a connection opened under one tenant's policy would serve
//! another's without a check. This one pools by the address that the guard passed.

mod client;
mod connection;
mod dial;
mod failure;
mod pool;
mod proxy;
mod replies;
mod stream;
mod tls;
mod trust;

pub(crate) use client::Client;
pub(crate) use dial::Dialer;
pub(crate) use failure::describe;
pub(crate) use pool::Pool;
pub(crate) use proxy::Proxy;
pub use tls::tls_client_config;
pub use trust::TrustedCertificates;
