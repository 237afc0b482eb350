//! Looking into a server's store, behind its back.

use rusqlite::types::Value as Sql;

use super::Server;

pub fn open_sqlite(server: &Server) -> rusqlite::Connection {
    rusqlite::Connection::open(server.install.data_dir().join("hookgate.db")).unwrap()
}

/// The first column of each row, from the server's own store.
pub fn query(server: &Server, sql: &str) -> Vec<String> {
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

pub fn tables(server: &Server) -> Vec<String> {
    let sql = match server.install.database {
        Some(_) => "SELECT tablename FROM pg_tables WHERE schemaname = 'hookgate'",
        None => "SELECT name FROM sqlite_schema WHERE type = 'table'",
    };
    query(server, sql)
}

pub fn row_count(server: &Server, table: &str) -> usize {
    query(server, &format!("SELECT count(*) FROM {table}"))[0].parse().unwrap()
}

/// SQLite's files as they are, or PostgreSQL's rows as text, in which bytes are hex.
pub fn stored_text(server: &Server) -> String {
    if server.install.database.is_some() {
        let rows = |table| query(server, &format!("SELECT t::text FROM {table} t")).concat();
        return tables(server).into_iter().map(rows).collect();
    }
    let read = |name| std::fs::read(server.install.data_dir().join(name)).unwrap();
    String::from_utf8_lossy(&["hookgate.db", "hookgate.db-wal"].map(read).concat()).into()
}

/// Whether the words are in the store in the clear.
pub fn is_stored(server: &Server, words: &str) -> bool {
    let stored = stored_text(server);
    stored.contains(words) || stored.contains(&hex::encode(words))
}
