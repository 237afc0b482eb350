//! Where a webhook may go.
//!
//! The guard hands the transport the very addresses that it checked, and the transport never
//! resolves a destination. So a name cannot answer one way for the check and another for the dial.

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
