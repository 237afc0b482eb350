//! The installation's catalogue of event types, and checking messages against it.

mod cost;
mod details;
mod manage;
mod schema;
mod validation;

pub use details::{EventType, EventTypeDetails, EventTypeInput, Schemas};
pub use manage::{EventTypeQuery, EventTypes};
pub(crate) use manage::{check_known, example_for};
pub use validation::ValidateMessages;
pub(crate) use validation::Validation;
