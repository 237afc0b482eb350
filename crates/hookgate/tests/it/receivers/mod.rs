//! Receivers and networks as they behave in the field.

mod certificates;
mod client_certificates;
mod early_replies;
mod headers;
#[cfg(target_os = "linux")]
mod name_server;
#[cfg(target_os = "linux")]
mod names;
mod oauth2;
