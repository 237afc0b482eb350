//! Published messages, their deliveries and their dead letters.

mod backfill;
mod dead_letters;
mod deliveries;
mod explain;
mod messages;
mod publish;

pub use backfill::Backfill;
pub use dead_letters::{DeadLetter, DeadLetterQuery};
pub(crate) use deliveries::show_deliveries;
pub use deliveries::{Attempt, Delivery, DeliveryDetail, DeliveryQuery};
use hookgate_store::{Id, IdKey};
pub use messages::{Message, MessageQuery, Messages};
pub use publish::{Accepted, AcceptedDelivery, MessageInput};

pub(crate) fn message_id(ids: &IdKey, id: Id) -> String {
    format!("msg_{}", ids.show(id))
}

fn parse_message_id(ids: &IdKey, text: &str) -> Option<Id> {
    ids.read(text.trim().strip_prefix("msg_")?)
}
