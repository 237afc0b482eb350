//! A source is a URL that a provider sends webhooks to, and an event is a webhook that it accepted.

mod events;
mod live;
mod opened;
mod receive;
mod sources;
mod stored;

pub use events::{Event, EventQuery, Events, WholeList};
pub use live::LiveSource;
pub use receive::{Acknowledgement, Inbound};
pub use sources::{Rejection, Source, SourceInput, Sources};
pub(crate) use stored::{StoredHeaders, raw_query};
