//! A source is a URL that a provider sends webhooks to, and an event is a webhook that it accepted.

mod events;
mod opened;
mod sources;
mod stored;
mod view;

pub use events::{Event, EventQuery, Events, WholeList};
pub(crate) use opened::{Opened, gives_event_types};
pub(crate) use sources::{HIGHEST_CHOSEN_ID, check_id_is_free, find as find_source, take_id};
pub use sources::{Rejection, SourceInput, Sources};
pub(crate) use stored::{ImportedAs, StoredHeaders, joined, raw_query};
pub use view::{Source, SourceHealth, SourceStatus};
