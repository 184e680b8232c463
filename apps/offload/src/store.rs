//! One connection to the database.

use std::path::Path;
use std::time::Duration;

use eddyline::Error;
use rusqlite::{Connection, OptionalExtension, Result};

/// SQLite has one writer at a time. A `put` waits this long for its turn before it fails.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// With a write-ahead log readers never wait, and `FULL` puts a commit on disk before it is acknowledged.
const SET_UP: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
";

pub(crate) struct Store(Connection);

impl Store {
    pub(crate) fn open(path: &Path) -> eddyline::Result<Self> {
        let open = || {
            // An absolute path is never one of SQLite's special names, such as `:memory:`, each of
            // which would give every thread a database of its own.
            let connection = Connection::open(std::path::absolute(path).as_deref().unwrap_or(path))?;
            connection.busy_timeout(BUSY_TIMEOUT)?;
            connection.execute_batch(SET_UP).map(|()| Self(connection))
        };
        open().map_err(|error: rusqlite::Error| Error::other(format!("cannot open {}: {error}", path.display())))
    }

    pub(crate) fn put(&self, key: &[u8], value: &[u8]) -> Result<()> {
        self.0.prepare_cached("INSERT OR REPLACE INTO entries (key, value) VALUES (?1, ?2)")?.execute((key, value))?;
        Ok(())
    }

    pub(crate) fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.0.prepare_cached("SELECT value FROM entries WHERE key = ?1")?.query_row([key], |row| row.get(0)).optional()
    }
}
