//! Transformations: an endpoint's JavaScript, which changes each request before it is signed.
//!
//! Scripts come from customers, so they run in QuickJS without modules, files or a network, under
//! limits on time, memory and depth. Each tenant has an [`engine`] of its own and runs one script at
//! a time, on a thread apart from the dispatcher's. So a script can delay only its own tenant.

mod engine;
mod preview;
mod turns;
mod webhook;

pub use preview::{Preview, PreviewInput, Previews};
pub(crate) use turns::{Failure, Transformer};
pub(crate) use webhook::{Script, Webhook};
pub use webhook::{Transform, TransformInput};
