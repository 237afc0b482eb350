//! Sources, and the events that they receive.

mod events;
mod receive;
mod sources;
mod stored;

pub use events::{Event, EventQuery};
pub use receive::{Acknowledgement, Inbound, LiveSource};
pub use sources::{Rejection, Source, SourceInput, SourceQuery};
pub(crate) use stored::{StoredHeaders, raw_query};
