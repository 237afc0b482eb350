//! Hookgate's operations and its dispatcher. There are no HTTP routes here, and no SQL.
//!
//! ```text
//! request → check → match endpoints → shared commit → reply
//!                                          └→ the endpoint's lane → attempt → a later shared commit
//! ```
//!
//! This crate is a part of the `hookgate` server, and its Rust interface is not a public one.

mod access;
mod apply;
mod audit;
mod cache;
mod catalogue;
mod cluster;
mod complaints;
mod config;
mod database;
mod dispatch;
mod endpoint;
mod erasures;
mod error;
mod gateway;
mod health;
mod import;
mod inbound;
mod input;
mod intake;
mod journal;
mod list;
mod message_ids;
mod metrics;
mod news;
mod outbound;
mod overview;
mod poll;
mod refused;
mod repeats;
mod search;
mod send;
mod signals;
mod supervisor;
mod tasks;
mod tenants;
mod threads;
mod time;
mod traces;
mod transform;
mod upgrade;
mod upkeep;
mod vault;
mod words;

pub use access::{
    Access, Caller, Key, KeyInput, KeyMaker, Keys, Kind, Person, PortalLink, PortalLinkInput,
    Principal, RequestId, Right, Role, SESSION_LIFE, Scope, Sessions, generate_key,
};
pub use apply::{Applying, Wanted, WantedEndpoint, WantedTenant};
pub use audit::{Actor, ActorKind, Audit, AuditEntry, AuditQuery, Change, Changes};
pub use catalogue::{
    EventType, EventTypeDetails, EventTypeInput, EventTypeQuery, EventTypes, Schemas,
    ValidateMessages,
};
pub use complaints::Complaints;
pub use config::{Config, Limits};
pub use endpoint::{
    Endpoint, EndpointHealth, EndpointInput, EndpointKind, EndpointQuery, Endpoints, Format,
    HIDDEN, HealthStatus, HeldKey, OAuth2, Retry, RetryName, RetryOn, RevealedHeaders, Rotation,
    Settings, ShownTls, Tls, plain_number,
};
pub use erasures::Erasures;
pub use error::{Error, ErrorKind, Result};
pub use gateway::Gateway;
pub use health::Health;
pub use hookgate_store::{Aliases, DEFAULT_TENANT, DeliveryCounts, ENDPOINT_PREFIX, TENANT_PREFIX};
pub use import::{Import, ImportReport, Imports, OldEndpoint, OldEvent, OldLetter, OldSource};
pub use inbound::{
    Event, EventQuery, Events, HIGHEST_CHOSEN_ID, Rejection, Source, SourceHealth, SourceInput,
    SourceQuery, SourceStatus, Sources, WholeList,
};
pub use input::Metadata;
pub use intake::{
    Accepted, AcceptedDelivery, Acknowledgement, Body, Intake, LiveSource, MessageInput, Recovery,
};
pub use list::{List, Order, PageQuery};
pub use outbound::{
    AttemptQuery, DeadLetter, DeadLetterQuery, DeadLetters, Deliveries, Delivery, DeliveryDetail,
    DeliveryQuery, DeliveryRequest, DeliveryStatus, Explanation, HttpStatuses, Labels, Log,
    LoggedAttempt, Message, MessageQuery, Messages, Recoveries, Resending,
};
pub use overview::{Backlog, Overview, Overviews, Step, Window};
pub use poll::{Exchange, Exchanged, Offered, Polling};
pub use refused::Inbound;
pub use repeats::Repeatable;
pub use send::{Attempt, AttemptRequest, SVIX_EVENT_NAMES, TestInput, TestSends, Trigger};
pub use tasks::{Retention, Task, TaskQuery, TaskStatus, Tasks};
pub use tenants::{Tenant, TenantInput, TenantQuery, TenantSettings, Tenants, address_range};
pub use threads::{off_thread, work_on, worker_threads};
pub use time::{Time, read_time, read_zone};
pub use traces::Traces;
pub use transform::{
    Preview, PreviewInput, Previews, SCRIPT_COMMAND, Transform, TransformInput, run_scripts,
};
pub use vault::{MasterKey, random_hex};
