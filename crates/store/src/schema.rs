//! The migrations, in order.

macro_rules! step {
    ($name:literal) => {
        (
            include_str!(concat!("../migrations/sqlite/", $name, ".sql")),
            include_str!(concat!("../migrations/postgres/", $name, ".sql")),
        )
    };
}

/// Each step for SQLite and for PostgreSQL. A released step is never edited.
pub(crate) const MIGRATIONS: &[(&str, &str)] = &[
    step!("001_initial"),
    step!("002_access"),
    step!("003_receiving"),
    step!("004_restores"),
    step!("005_tasks"),
    step!("006_attempts"),
    step!("007_lists"),
    step!("008_payloads"),
    step!("009_moving_in"),
    step!("010_organising"),
    step!("011_receivers"),
    step!("012_accountability"),
];

/// The schema that this version reads and writes.
pub(crate) const SCHEMA: usize = MIGRATIONS.len();
