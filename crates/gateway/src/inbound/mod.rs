//! A source is a URL that a provider sends webhooks to, and an event is a webhook that it accepted.

mod events;
mod opened;
mod source_edit;
mod sources;
mod stored;
mod view;

pub use events::{Event, EventQuery, Events, WholeList};
pub(crate) use opened::{Opened, gives_event_types};
pub(crate) use source_edit::check_id_is_free;
pub use source_edit::{HIGHEST_CHOSEN_ID, SourceInput};
pub(crate) use sources::find as find_source;
pub use sources::{Rejection, SourceQuery, Sources};
pub(crate) use stored::{ImportedAs, StoredHeaders, joined, raw_query};
pub use view::{Source, SourceHealth, SourceStatus};
