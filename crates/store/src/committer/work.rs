//! What a commit is asked to write, and what it reports.

use std::time::Duration;

use tokio::sync::oneshot;

use crate::{
    Expansion, NewEvents, NewMessage, Published, Queued, Received, Refusal, Result, Settlement,
};

/// What a commit means for the dispatcher. A delivery is never reported as queued after its outcome.
#[derive(Default)]
pub struct Committed {
    pub queued: Queued,
    /// The outcomes that are now on disk.
    pub settled: Vec<Settlement>,
    pub took: Duration,
}

pub(super) type Reply<T> = oneshot::Sender<Result<Result<T, Refusal>>>;

pub(super) enum Work {
    Publish(Vec<NewMessage>, Reply<Vec<Published>>),
    Receive(NewEvents, Reply<Vec<Received>>),
    Expand(Expansion, Reply<()>),
    Settle(Box<Settlement>),
}
