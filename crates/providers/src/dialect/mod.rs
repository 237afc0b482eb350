//! What some providers do beyond the shared parts: handshakes, ids and their own replies.

pub(crate) mod custom;
pub(crate) mod discord;
pub(crate) mod generic;
pub(crate) mod github;
pub(crate) mod linear;
pub(crate) mod mailgun;
pub(crate) mod mailgun_signature;
pub(crate) mod meta;
pub(crate) mod nextpdf;
pub(crate) mod slack;
pub(crate) mod standard;
pub(crate) mod twilio;
pub(crate) mod twilio_signature;
pub(crate) mod twitch;
pub(crate) mod zoom;
