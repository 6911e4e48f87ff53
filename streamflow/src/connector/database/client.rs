//! What differs between databases.

use super::column::Column;
use super::fetch::Fetcher;
use super::value::Value;
use crate::connector::retry::Fault;
use std::path::Path;
use std::slice::Chunks;

/// Where a database is, and how to log in.
pub(super) trait Server: Send + Sync {
    /// For errors. It has no password.
    fn address(&self) -> String;

    /// The file that it is, if any.
    fn path(&self) -> Option<&Path> {
        None
    }

    fn dialect(&self) -> &'static Dialect;

    fn connect(&self, access: Access) -> Result<Box<dyn Client>, Fault>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
    /// The same, and a database that is a file is made if it is missing.
    Create,
}

/// A connection. After a fault it is dropped.
pub(super) trait Client: Send {
    /// Runs any number of statements.
    fn run(&mut self, sql: &str) -> Result<(), Fault>;

    /// Runs one statement, and gives the text in its first cell.
    fn ask(&mut self, sql: &str, parameters: &[&str]) -> Result<Option<String>, Fault>;

    /// The columns of a table, or none if it does not exist. It refuses one that would not keep the guarantees.
    fn describe(&mut self, target: &Target) -> Result<Vec<Column>, Fault>;

    /// Writes to the table that was last described, within a transaction.
    fn write(&mut self, load: &Load<'_>) -> Result<(), Fault>;

    /// Waits for the outcome of what has been written.
    fn flush(&mut self) -> Result<(), Fault> {
        Ok(())
    }

    fn commit(&mut self) -> Result<(), Fault> {
        self.run("COMMIT")
    }

    /// Passes on the result of a query as it arrives. The query cannot change anything.
    fn read(&mut self, sql: &str, parameters: &[Value<'_>], fetcher: &mut Fetcher) -> Result<(), Fault>;

    /// Lets another thread end the query that is being read.
    fn interrupter(&self) -> Option<Interrupter> {
        None
    }
}

pub(super) type Interrupter = Box<dyn FnOnce() + Send>;

/// A table, and how it is written.
#[derive(Clone)]
pub(super) struct Target {
    pub(super) schema: Option<String>,
    pub(super) name: String,
    /// Empty, unless it is upserted.
    pub(super) key: Vec<String>,
}

pub(super) enum Action {
    Insert {
        /// The table and the columns, as they follow `INSERT INTO`.
        into: String,
        /// What follows the values, for an upsert.
        on_conflict: String,
    },
    /// The rows are keys. The names are quoted.
    Delete { from: String, key: Vec<String> },
}

/// Rows with the same columns.
pub(super) struct Load<'a> {
    pub(super) action: Action,
    /// Indexes into what `describe` gave.
    pub(super) columns: Vec<usize>,
    pub(super) rows: &'a [&'a [u8]],
    /// From [`Dialect::rows_at_once`].
    pub(super) rows_at_once: usize,
}

impl<'a> Load<'a> {
    /// Statements with a `?` for each value, and the groups of rows to run each with. Their sizes are powers of
    /// two, so that a few prepared statements serve for any number of rows.
    pub(super) fn statements(&self) -> impl Iterator<Item = (String, Chunks<'a, &'a [u8]>)> {
        let mut rows = self.rows;
        let row = format!("({}?)", "?,".repeat(self.columns.len() - 1));
        std::iter::from_fn(move || {
            let size = 1 << rows.len().min(self.rows_at_once).checked_ilog2()?;
            let sql = match &self.action {
                Action::Insert { into, on_conflict } => {
                    format!("INSERT INTO {into} VALUES {}{on_conflict}", vec![&*row; size].join(","))
                }
                Action::Delete { from, key } => {
                    let matches = format!("({} = ?)", key.join(" = ? AND "));
                    format!("DELETE FROM {from} WHERE {}", vec![&*matches; size].join(" OR "))
                }
            };
            Some((sql, rows.split_off(..rows.len() / size * size)?.chunks(size)))
        })
    }
}

pub(super) struct Dialect {
    pub(super) quote: char,
    /// Starts a transaction that writes, in which a statement sees what has been committed while it waited.
    pub(super) begin: &'static str,
    pub(super) placeholders: [&'static str; 2],
    pub(super) has_on_conflict: bool,
    /// Whether one upsert cannot have a key twice.
    pub(super) needs_distinct_keys: bool,
    /// How many values a statement binds at best, or 0 if it takes arrays.
    pub(super) values_at_once: usize,
    /// Follows the columns in `CREATE TABLE`.
    pub(super) table_options: &'static str,
}

impl Dialect {
    /// A power of two.
    pub(super) fn rows_at_once(&self, columns: usize) -> usize {
        1 << (self.values_at_once / columns).max(1).ilog2()
    }

    pub(super) fn quoted(&self, name: &str) -> String {
        let quote = self.quote;
        format!("{quote}{}{quote}", name.replace(quote, &format!("{quote}{quote}")))
    }

    pub(super) fn table(&self, target: &Target) -> String {
        let parts = target.schema.iter().chain([&target.name]);
        parts.map(|part| self.quoted(part)).collect::<Vec<_>>().join(".")
    }

    pub(super) fn list(&self, names: &[String]) -> String {
        names.iter().map(|name| self.quoted(name)).collect::<Vec<_>>().join(", ")
    }

    /// Makes an insert update the `others` of a row that has its `key`.
    pub(super) fn on_conflict(&self, key: &[String], others: &[String]) -> String {
        let assign = |name: &String| match (self.quoted(name), self.has_on_conflict) {
            (name, true) => format!("{name} = excluded.{name}"),
            (name, false) => format!("{name} = VALUES({name})"),
        };
        // Assigning the key changes nothing, and locks the row.
        let updates =
            if others.is_empty() { key } else { others }.iter().map(assign).collect::<Vec<_>>().join(", ");
        match (key, self.has_on_conflict) {
            ([], _) => String::new(),
            (_, true) => format!(" ON CONFLICT ({}) DO UPDATE SET {updates}", self.list(key)),
            (_, false) => format!(" ON DUPLICATE KEY UPDATE {updates}"),
        }
    }
}
