//! A source is a URL that a provider sends webhooks to, and an event is a webhook that it accepted.

mod events;
mod opened;
mod sources;
mod stored;

pub use events::{Event, EventQuery, Events, WholeList};
pub(crate) use opened::{Opened, gives_event_types};
pub use sources::{Rejection, Source, SourceInput, Sources};
pub(crate) use stored::{StoredHeaders, raw_query};
