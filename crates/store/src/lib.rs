//! Hookgate's storage, on SQLite and PostgreSQL.
