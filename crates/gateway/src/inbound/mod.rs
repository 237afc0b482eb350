//! Sources, and the events that they receive.

mod events;
mod receive;
mod sources;

pub(crate) use events::StoredHeaders;
pub use events::{Event, EventQuery};
pub use receive::{Acknowledgement, Inbound, LiveSource};
pub use sources::{Rejection, Source, SourceInput, SourceQuery};
