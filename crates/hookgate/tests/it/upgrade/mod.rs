//! Stores that an earlier release wrote, and nodes of another version.
