//! Published messages, their deliveries and their dead letters.

mod attempts;
mod dead_letters;
mod deliveries;
mod explain;
mod log;
mod messages;
mod query;
mod recovery;

pub(crate) use crate::message_ids::{message_id, parse_message_id};
pub use attempts::{AttemptQuery, LoggedAttempt};
pub(crate) use dead_letters::parse_letter_id;
pub use dead_letters::{DeadLetter, DeadLetterQuery, DeadLetters};
pub use deliveries::{Deliveries, Delivery, DeliveryDetail, DeliveryRequest, DeliveryStatus};
pub(crate) use deliveries::{find as find_delivery, show_deliveries};
pub use explain::Explanation;
pub use log::Log;
pub(crate) use messages::find as find_message;
pub use messages::{Message, MessageQuery, Messages};
pub use query::{DeliveryQuery, HttpStatuses, Labels};
pub use recovery::{Recoveries, Resending};
