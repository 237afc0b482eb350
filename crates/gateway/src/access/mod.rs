//! This module decides who is calling, for which tenant, and what they may do.
//!
//! [`Access`] turns a key or a session into a [`Caller`], which every other service takes. [`Keys`]
//! makes and revokes keys and portal links, and [`Sessions`] signs the console in and out.

pub(crate) mod admin_key;
mod authentication;
mod caller;
mod key_uses;
mod keys;
mod known_keys;
mod portal_links;
mod principals;
mod rights;
mod sessions;

pub use authentication::Access;
pub use caller::{Caller, Kind, Principal, RequestId, Scope};
pub(crate) use key_uses::KeyUses;
pub(crate) use keys::issue_token;
pub use keys::{Key, KeyInput, KeyMaker, Keys, generate_key};
pub(crate) use known_keys::KnownKeys;
pub use portal_links::{PortalLink, PortalLinkInput};
pub use rights::Right;
pub use sessions::{Person, Role, SESSION_LIFE, Sessions};
