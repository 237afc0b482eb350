//! Looking into a server's store, behind its back.

use rusqlite::types::Value as Sql;

use super::{Install, Server};

impl Install {
    fn open_sqlite(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.data_dir().join("hookgate.db")).unwrap()
    }

    fn query(&self, sql: &str) -> Vec<String> {
        if let Some(database) = &self.database {
            return database.sql(&format!("SET search_path = hookgate; {sql}")).unwrap();
        }
        let connection = self.open_sqlite();
        let mut statement = connection.prepare(sql).unwrap();
        let cells = statement.query_map([], |row| row.get(0)).unwrap();
        let as_text = |cell| match cell {
            Ok(Sql::Integer(number)) => number.to_string(),
            Ok(Sql::Text(text)) => text,
            Ok(Sql::Blob(bytes)) => hex::encode(bytes),
            other => panic!("{other:?}"),
        };
        cells.map(as_text).collect()
    }

    fn tables(&self) -> Vec<String> {
        self.query(match self.database {
            Some(_) => "SELECT tablename FROM pg_tables WHERE schemaname = 'hookgate'",
            None => "SELECT name FROM sqlite_schema WHERE type = 'table'",
        })
    }

    /// SQLite's files as they are, or PostgreSQL's rows as text, in which bytes are hex.
    pub fn stored_text(&self) -> String {
        if self.database.is_some() {
            let rows = |table| self.query(&format!("SELECT t::text FROM {table} t")).concat();
            return self.tables().into_iter().map(rows).collect();
        }
        String::from_utf8_lossy(&self.sqlite_files()).into()
    }

    /// The database, and its log if it has one.
    pub fn sqlite_files(&self) -> Vec<u8> {
        let read = |name| std::fs::read(self.data_dir().join(name));
        [read("hookgate.db").unwrap(), read("hookgate.db-wal").unwrap_or_default()].concat()
    }

    /// Whether the words are in the store in the clear.
    pub fn stores(&self, words: &str) -> bool {
        let stored = self.stored_text();
        stored.contains(words) || stored.contains(&hex::encode(words))
    }
}

pub fn open_sqlite(server: &Server) -> rusqlite::Connection {
    server.install.open_sqlite()
}

/// The first column of each row, from the server's own store. Bytes are given in hex.
pub fn query(server: &Server, sql: &str) -> Vec<String> {
    server.install.query(sql)
}

pub fn tables(server: &Server) -> Vec<String> {
    server.install.tables()
}

pub fn row_count(server: &Server, table: &str) -> usize {
    query(server, &format!("SELECT count(*) FROM {table}"))[0].parse().unwrap()
}
