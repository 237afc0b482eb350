//! Why a request was refused.

/// A refusal, explained for the operator.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Rejection {
    /// Decides the reply.
    pub kind: RejectionKind,
    /// A stable name for the cause, such as `header_missing`.
    pub code: &'static str,
    /// The cause in plain words. It is short and never holds a signature, a secret or a body.
    pub reason: String,
}

/// The classes of refusal, each with its own HTTP status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RejectionKind {
    /// 401. The reason is for the operator alone.
    Unauthorized,
    /// 422. The reason tells nothing about the secret, so the sender may see it.
    Malformed,
    /// 405.
    MethodNotAllowed,
    /// 413: the body is too large once it is decompressed.
    TooLarge,
    /// 503: the source has no secret yet.
    NoSecret,
}

impl Rejection {
    pub(crate) const HEADER_MISSING: &str = "header_missing";
    pub(crate) const SIGNATURE_MISMATCH: &str = "signature_mismatch";
    pub(crate) const TOKEN_MISMATCH: &str = "token_mismatch";

    pub(crate) fn new(kind: RejectionKind, code: &'static str, reason: impl Into<String>) -> Self {
        Self { kind, code, reason: reason.into() }
    }

    pub(crate) fn unauthorized(code: &'static str, reason: impl Into<String>) -> Self {
        Self::new(RejectionKind::Unauthorized, code, reason)
    }

    pub(crate) fn is_mismatch(&self) -> bool {
        [Self::SIGNATURE_MISMATCH, Self::TOKEN_MISMATCH].contains(&self.code)
    }

    pub(crate) fn header_missing(name: &str) -> Self {
        Self::unauthorized(Self::HEADER_MISSING, format!("the {name} header is missing"))
    }

    pub(crate) fn signature_malformed(reason: impl Into<String>) -> Self {
        Self::unauthorized("signature_malformed", reason)
    }
}
