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
use hookgate_store::Id;
pub use messages::{Message, MessageQuery};
pub use publish::{Accepted, AcceptedDelivery, MessageInput};

pub(crate) fn message_id(id: Id) -> String {
    format!("msg_{id}")
}

fn parse_message_id(text: &str) -> Option<Id> {
    text.trim().strip_prefix("msg_")?.parse().ok()
}
