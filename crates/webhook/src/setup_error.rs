//! Why a sender could not be made.

/// A [`Sender`](crate::Sender) cannot be made with these settings.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The extra root certificates cannot be read.
    #[error("the extra root certificates are unusable: {0}")]
    Roots(String),
    /// The proxy's URL is not `http://host:port`.
    #[error("the proxy is unusable: {0}")]
    Proxy(String),
    /// The cryptography provider cannot do TLS as required.
    #[error("TLS cannot be set up: {0}")]
    Tls(String),
    /// Never returned, since the C library's resolver needs no setting up.
    #[doc(hidden)]
    #[error("DNS cannot be set up: {0}")]
    Dns(String),
}
