//! The crate's public interface, exercised as a server would use it.

mod custom;
mod diagnosis;
mod events;
mod generic;
mod headers;
mod properties;
mod replies;
mod samples;
mod settings;
mod support;
mod vectors;
