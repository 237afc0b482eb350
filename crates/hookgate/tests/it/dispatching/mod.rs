//! The dispatcher and the upkeep around it.
//!
//! A limit is tested against a [`Gate`], and a wait only for being long enough, so that a busy
//! machine cannot fail them.

mod breaker;
mod changes;
mod limits;
mod reports;
mod retention;
mod store_trouble;
mod waits;

use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
};

use rusqlite::types::Value as Sql;
use serde_json::{Value, json};

use crate::support::*;

/// A receiver that keeps every request waiting until it is opened.
struct Gate {
    receiver: Receiver,
    status: Arc<OnceLock<u16>>,
}

impl Gate {
    fn new() -> Self {
        let status = Arc::new(OnceLock::new());
        let awaited = status.clone();
        Self { receiver: Receiver::scripted(move |_| Answer::Status(*awaited.wait())), status }
    }

    fn open(&self, status: u16) {
        self.status.get_or_init(|| status);
    }

    /// Waits until it holds this many requests, and no more come.
    #[track_caller]
    fn holds(&self, count: usize) {
        self.await_requests(count);
        self.stays_at(count);
    }
}

impl Deref for Gate {
    type Target = Receiver;

    fn deref(&self) -> &Receiver {
        &self.receiver
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.open(200);
    }
}

fn retry(max_attempts: u32, delay_seconds: f64) -> Value {
    json!({"max_attempts": max_attempts, "base_delay_seconds": delay_seconds, "max_delay_seconds": delay_seconds})
}

fn publish_many(api: &Api, count: usize, data: Value) {
    let messages = vec![json!({"event_type": "invoice.paid", "data": data}); count];
    api.post("/messages/batch", json!({"messages": messages})).expect(202);
}

fn millis(time: &Value) -> i64 {
    text(time).parse::<jiff::Timestamp>().unwrap().as_millisecond()
}

#[track_caller]
fn await_health(api: &Api, endpoint: &str, status: &str) -> Value {
    eventually(&format!("the endpoint is {status}"), || {
        let endpoint = api.get(&format!("/endpoints/{endpoint}")).expect(200);
        Some(endpoint["health"].clone()).filter(|health| health["status"] == status)
    })
}

fn open_sqlite(server: &Server) -> rusqlite::Connection {
    rusqlite::Connection::open(server.install.data_dir().join("hookgate.db")).unwrap()
}

/// The first column of each row, from the server's own store.
fn query(server: &Server, sql: &str) -> Vec<String> {
    if let Some(database) = &server.install.database {
        return database.sql(&format!("SET search_path = hookgate; {sql}")).unwrap();
    }
    let connection = open_sqlite(server);
    let mut statement = connection.prepare(sql).unwrap();
    let cells = statement.query_map([], |row| row.get(0)).unwrap();
    let as_text = |cell| match cell {
        Ok(Sql::Integer(number)) => number.to_string(),
        Ok(Sql::Text(text)) => text,
        other => panic!("{other:?}"),
    };
    cells.map(as_text).collect()
}
