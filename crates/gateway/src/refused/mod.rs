//! This module deals with the requests that sources refuse.
//!
//! A provider may never resend what it sent while the source's secret was wrong. So such requests
//! are [held](holding) until the secret is corrected, and the source's [health](health) tells its
//! owner that something is wrong.
//!
//! Anyone can send such requests, so they must cost little. A refusal only touches memory, and the
//! store is written later, at a limited pace and without a sync. A power cut can therefore lose the
//! last ones.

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
