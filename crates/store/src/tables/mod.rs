//! The records, and the queries on each table.
//!
//! A list takes `tenant_id: None` to mean all tenants. Settings and secrets are opaque here: the
//! gateway gives them as JSON and as sealed bytes.

mod activity;
mod added_messages;
mod admin_keys;
mod attempts;
mod deactivations;
mod dead_letters;
mod deliveries;
mod delivery_list;
mod endpoints;
mod erase;
mod event_pages;
mod events;
mod fan_outs;
mod held_keys;
mod history;
mod keys;
mod lanes;
mod messages;
mod meta;
mod new_deliveries;
mod order_switch;
mod outbox;
mod payloads;
mod queue;
mod rejections;
mod sent_with;
mod sessions;
mod sources;
mod tasks;
mod tenants;

pub use activity::{ALL_TENANTS, Activity};
pub(crate) use added_messages::AddedMessage;
pub use admin_keys::AdminKeyState;
pub use attempts::{Address, AttemptRecord, LastAttempt};
pub use deactivations::Interrupted;
pub(crate) use dead_letters::NewDeadLetter;
pub use dead_letters::{DeadLetter, DeadLetterFilter};
pub use deliveries::{Delivery, Origin, Payload, Status};
pub use delivery_list::DeliveryFilter;
pub use endpoints::{EndpointFilter, EndpointRecord, Health};
pub use erase::Removed;
pub use events::{Event, EventFilter};
pub use fan_outs::FanOut;
pub(crate) use fan_outs::NewFanOut;
pub use held_keys::HeldKey;
pub use history::{Coverage, History, HistoryOf};
pub use keys::KeyRecord;
pub use lanes::{Backlog, Job, LaneLoad, WaitingLane};
pub use messages::{Content, Message, MessageFilter};
pub(crate) use new_deliveries::{Carried, NewDelivery};
pub use order_switch::QueuePlace;
pub use outbox::{Notice, OutboxEntry};
pub(crate) use payloads::{EVENT_PAYLOADS, MESSAGE_PAYLOADS};
pub use queue::Queued;
pub use rejections::{REJECTIONS_KEPT, RejectionRecord};
pub use sent_with::{EndpointVersion, NodeSettings, SentWith};
pub use sessions::SessionRecord;
pub use sources::SourceRecord;
pub use tasks::{NewTask, TaskFilter, TaskKind, TaskRecord, TaskStatus};
pub use tenants::{DEFAULT_TENANT, TenantRecord};
