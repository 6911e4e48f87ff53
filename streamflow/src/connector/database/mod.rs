//! SQL databases: a table as a sink, and a query as a source.
//!
//! Records and rows meet as [`value::Value`]s. All that differs between databases is behind [`client::Client`],
//! which is called a chunk of rows at a time.
#![cfg_attr(
    not(all(feature = "mysql", feature = "postgres", feature = "sqlite")),
    allow(dead_code, reason = "each database needs its own part of what they share")
)]

mod cell;
mod client;
mod column;
mod de;
mod encoder;
mod fetch;
mod finite;
mod fit;
mod layout;
#[cfg(feature = "mysql")]
mod mysql;
#[cfg(feature = "postgres")]
mod postgres;
mod query;
mod ser;
#[cfg(feature = "sqlite")]
mod sqlite;
mod table;
mod value;
mod writer;

#[cfg(feature = "mysql")]
pub use mysql::mysql;
#[cfg(feature = "postgres")]
pub use postgres::postgres;
pub use query::Query;
#[cfg(feature = "sqlite")]
pub use sqlite::sqlite;
pub use table::Table;

use super::retry::DEFAULT_PATIENCE;
use crate::Error;
use crate::time::{Interval, Length};
use client::Server;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

/// A database. Naming a table makes it a sink, and giving a query makes it a source.
///
/// Nothing is opened until the job starts, and each source and sink has a connection of its own.
///
/// ```
/// use streamflow::connector::Database;
/// use streamflow::prelude::*;
///
/// fn count_words(database: Database) -> Result<(), streamflow::Error> {
///     pipeline! {
///         source(database.clone().query::<&str>("SELECT body FROM posts"))
///             .flat_map(|body| body.split_whitespace())
///             .key_by(|word| *word)
///             .at_end()
///             .count()
///             .sink(database.upsert("counts", ["word"]))
///     }
///     .run()
/// }
/// ```
#[derive(Clone)]
#[must_use = "a database needs `.insert(table)`, `.upsert(table, key)` or `.query::<T>(sql)`"]
pub struct Database {
    locate: fn(&Self) -> Result<Arc<dyn Server>, String>,
    /// A path, or a URL that may hold a password.
    location: OsString,
    needs_tls: bool,
    root_certificate: Option<PathBuf>,
    patience: Interval,
    creation: Vec<String>,
}

/// Without the location, which may hold a password.
impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Database").finish_non_exhaustive()
    }
}

impl Database {
    fn new(locate: fn(&Self) -> Result<Arc<dyn Server>, String>, location: OsString) -> Self {
        let (patience, creation) = (DEFAULT_PATIENCE, Vec::new());
        Self { locate, location, needs_tls: false, root_certificate: None, patience, creation }
    }

    /// Sets how long the server may be away, or a sink may wait for one answer. The default is 30 seconds.
    pub fn retry_for(self, patience: impl Length) -> Self {
        Self { patience: patience.into(), ..self }
    }

    /// Insists on TLS, with a certificate for the server's name from an authority that the system trusts.
    pub fn tls(self) -> Self {
        Self { needs_tls: true, ..self }
    }

    /// As [`tls`](Self::tls), and also trusts the authorities in a PEM file.
    pub fn root_certificate(self, path: impl Into<PathBuf>) -> Self {
        Self { root_certificate: Some(path.into()), ..self.tls() }
    }

    /// Has each sink run `sql` when it opens, before it looks at its table. That happens again when a job resumes,
    /// so write `CREATE TABLE IF NOT EXISTS`.
    pub fn create(mut self, sql: impl Into<String>) -> Self {
        self.creation.push(sql.into());
        self
    }

    /// A sink that adds a row to `table` for each record.
    pub fn insert(self, table: impl Into<String>) -> Table {
        Table::new(self, table.into(), None)
    }

    /// A sink that keeps the last record for each value of the `key` columns, which need a unique index.
    pub fn upsert(self, table: impl Into<String>, key: impl IntoIterator<Item: Into<String>>) -> Table {
        Table::new(self, table.into(), Some(key.into_iter().map(Into::into).collect()))
    }

    /// A bounded source of the rows that `sql` gives, as records of type `T`.
    pub fn query<T>(self, sql: impl Into<String>) -> Query<T> {
        Query::new(self, sql.into())
    }

    fn server(&self) -> Result<Arc<dyn Server>, Error> {
        (self.locate)(self).map_err(Error::setup)
    }

    /// The URL, unless a parser could take a piece of its password for the host, which errors would show.
    fn url(&self) -> Result<&str, String> {
        let url = self.location.to_str().expect("it was given as text");
        let login = url.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
        match login {
            Some((login, _)) if login.contains(['@', '/', '?', '#']) => {
                Err("the database URL is ambiguous: in a user name, password or option, write `@` as %40, `/` as \
                     %2F, `?` as %3F and `#` as %23"
                    .to_owned())
            }
            _ => Ok(url),
        }
    }

    /// A parser's `complaint` may quote any option, so it is left out if one may be a password.
    fn malformed(&self, example: &str, complaint: &str) -> String {
        let options = self.location.to_string_lossy();
        let is_safe =
            options.contains("://") && !options.rsplit('@').take(1).any(|rest| rest.contains("pass"));
        let complaint = if is_safe { format!(": {complaint}") } else { String::new() };
        format!("the database URL is not of the form {example}{complaint}")
    }
}
