//! Published messages, their deliveries and their dead letters.

mod backfill;
mod dead_letters;
mod deliveries;
mod explain;
mod messages;

pub(crate) use crate::message_ids::{message_id, parse_message_id};
pub use backfill::Backfills;
pub(crate) use dead_letters::parse_letter_id;
pub use dead_letters::{DeadLetter, DeadLetterQuery, DeadLetters};
pub(crate) use deliveries::show_deliveries;
pub use deliveries::{
    Deliveries, Delivery, DeliveryDetail, DeliveryQuery, DeliveryRequest, DeliveryStatus,
};
pub use explain::Explanation;
pub use messages::{Message, MessageQuery, Messages};
