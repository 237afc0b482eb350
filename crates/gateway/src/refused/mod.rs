//! What becomes of the requests that sources refuse.
//!
//! A provider may never resend what arrived under a wrong secret, so such requests are
//! [held](holding) until the secret is mended, and the source's [health](health) tells its owner.
//!
//! Anyone can send them. So a refusal only touches memory, and the store is written later, at a
//! bounded pace and without a sync. A power cut can therefore lose the last ones.

mod health;
mod holding;
mod request;
mod waiting;

use std::sync::Arc;

pub(crate) use health::SourceWatch;
pub(crate) use holding::Holding;
pub use request::Inbound;

#[derive(Clone)]
pub(crate) struct Refused {
    pub holding: Arc<Holding>,
    pub watch: Arc<SourceWatch>,
}
