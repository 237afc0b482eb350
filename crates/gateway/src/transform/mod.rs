//! Transformations: an endpoint's JavaScript, which changes each request before it is signed.
//!
//! Scripts come from customers, so they run in QuickJS without modules, files or a network, under
//! limits on time, memory and depth. Each tenant has an [`engine`] of its own and runs one script at
//! a time, so a script can delay only its own tenant.
//!
//! The engines live in [`child`] processes of this same program. Some built-in functions cannot be
//! interrupted, and only a process can be ended whatever it is doing. It also holds no key.

mod child;
mod engine;
mod payload;
mod preview;
mod process;
mod script;
mod turns;
mod webhook;

pub use child::{SCRIPT_COMMAND, run_scripts};
pub use preview::{Preview, PreviewInput, Previews};
pub(crate) use script::Script;
pub use script::{Transform, TransformInput};
pub(crate) use turns::{Failure, Transformer};
pub(crate) use webhook::Webhook;
