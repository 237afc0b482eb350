//! Sources, and the events that they receive.

mod events;
mod live;
mod receive;
mod sources;
mod stored;

pub use events::{Event, EventQuery, WholeList};
pub use live::LiveSource;
pub use receive::{Acknowledgement, Inbound};
pub use sources::{Rejection, Source, SourceInput, SourceQuery};
pub(crate) use stored::{StoredHeaders, raw_query};
