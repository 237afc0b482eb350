//! `hookgate apply` and `hookgate export`: a gateway's configuration as a YAML file.
//!
//! The file has the API's own field names, and the server decides what is valid and what has
//! changed. What is done here is all that needs the file: reading it, filling in variables, and
//! turning the path in a refusal back into a line.

mod apply;
mod changes;
mod export;
mod file;
mod node;
mod values;
mod variables;

pub use self::{apply::Apply, export::Export};
