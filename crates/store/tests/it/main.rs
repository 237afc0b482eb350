//! Tests of the store on SQLite, or on PostgreSQL when `HOOKGATE_TEST_DATABASE_URL` names a server
//! on which they may create databases.

mod commits;
#[path = "../../../hookgate/tests/it/support/database.rs"]
#[allow(dead_code)]
mod database;
mod erasing;
mod outcomes;
mod publishing;
mod schema;
mod support;
mod turns;
