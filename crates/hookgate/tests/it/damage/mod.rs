//! Backups, restores, and data folders that have come to harm.
