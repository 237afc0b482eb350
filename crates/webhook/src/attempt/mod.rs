//! One attempt: guard, sign, send, and judge the reply, all under one deadline.

mod builder;
mod outcome;
mod outgoing;
mod retry_after;
mod sender;
mod transport;

pub use builder::SenderBuilder;
pub use outcome::{Attempt, Outcome};
pub(crate) use outcome::{Exchange, Reply, ReplyLimits};
pub use outgoing::Outgoing;
pub use sender::Sender;
pub use transport::Transport;
