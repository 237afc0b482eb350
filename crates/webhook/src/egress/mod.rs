//! The egress guard decides where a webhook may go.
//!
//! If a host name were looked up twice, it could give a public address for the check and a private
//! one for the connection. So the guard hands the transport the addresses that it checked, and the
//! transport never looks up a destination itself.

mod destination;
mod policy;
mod ranges;
mod resolver;
mod system;

pub(crate) use destination::Target;
pub use destination::{Destination, InvalidUrl};
pub use policy::{Blocked, EgressPolicy};
pub use resolver::Resolver;
pub(crate) use resolver::{DynResolver, addresses_of};
pub(crate) use system::SystemResolver;
