//! SQLite, which is compiled into the program.

use super::Database;
use super::client::{Access, Client, Dialect, Interrupter, Load, Server, Target};
use super::column::{Column, Kind};
use super::fetch::Fetcher;
use super::value::{JSON, TEXT, Value, put_bytes, take_text};
use crate::connector::retry::Fault;
use rusqlite::types::{Assign, Null, ToSql, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, Statement, ffi, params_from_iter};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// How long a commit waits for readers, before its transaction starts over. Nothing else waits within SQLite.
const COMMIT_PATIENCE: Duration = Duration::from_secs(1);

const DIALECT: Dialect = Dialect {
    quote: '"',
    begin: "BEGIN IMMEDIATE",
    placeholders: ["?1", "?2"],
    has_on_conflict: true,
    needs_distinct_keys: false,
    values_at_once: 256,
    table_options: "",
};

/// The SQLite database in a file. A sink with [`create`](Database::create) makes the file if it is missing.
///
/// ```
/// use streamflow::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("words.db");
/// let database = sqlite(path).create("CREATE TABLE IF NOT EXISTS counts (word TEXT PRIMARY KEY, n INTEGER)");
/// let counts = database.clone().upsert("counts", ["word"]);
/// pipeline! { source(["to", "be", "to"]).key_by(|word| *word).count().sink(counts) }.run()?;
///
/// let query = database.query::<(String, u64)>("SELECT word, n FROM counts WHERE n > ?").bind(1);
/// assert_eq!(pipeline! { source(query).collect() }.run()?, [("to".to_owned(), 2)]);
/// # Ok::<(), streamflow::Error>(())
/// ```
pub fn sqlite(path: impl AsRef<Path>) -> Database {
    let locate = |database: &Database| -> Result<Arc<dyn Server>, String> {
        if database.needs_tls {
            return Err("SQLite reads a file, so it has no TLS".to_owned());
        }
        // SQLite would take some relative paths for a URI or for memory.
        let absolute = std::path::absolute(&database.location)
            .map_err(|cause| format!("the path for SQLite: {cause}"))?;
        Ok(Arc::new(File { name: database.location.clone().into(), absolute }))
    };
    Database::new(locate, path.as_ref().into())
}

struct File {
    name: PathBuf,
    absolute: PathBuf,
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Busy(error.to_string()),
            _ => Self::Fatal(error.to_string()),
        }
    }
}

impl Server for File {
    fn address(&self) -> String {
        self.name.display().to_string()
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.name)
    }

    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn connect(&self, access: Access) -> Result<Box<dyn Client>, Fault> {
        // A reader may have to roll back what a writer left when it crashed.
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        flags.set(OpenFlags::SQLITE_OPEN_CREATE, access == Access::Create);
        let connection = Connection::open_with_flags(&self.absolute, flags)?;
        connection.busy_timeout(Duration::ZERO)?;
        connection.set_prepared_statement_cache_capacity(64);
        connection.pragma_update(None, "query_only", access == Access::Read)?;
        // In a file of our making, readers and the job need not wait for each other.
        if access == Access::Create
            && connection.pragma_query_value(None, "page_count", |row| row.get(0)) == Ok(0)
        {
            connection.pragma_update(None, "journal_mode", "WAL")?;
        }
        Ok(Box::new(connection))
    }
}

/// By SQLite's rules for the affinity of a column.
fn kind_of(declared: &str, is_strict: bool) -> Kind {
    let declared = declared.to_ascii_uppercase();
    let mentions = |words: &[&str]| words.iter().any(|word| declared.contains(word));
    if mentions(&["INT"]) {
        Kind::integer(64, true)
    } else if mentions(&["CHAR", "CLOB", "TEXT"]) {
        Kind::Text { chars: usize::MAX, bytes: usize::MAX, has_nul: true }
    } else if mentions(&["BLOB"]) {
        Kind::Bytes(usize::MAX)
    } else if mentions(&["REAL", "FLOA", "DOUB"]) {
        Kind::Float { is_single: false, has_infinity: true, has_nan: false }
    } else if declared == "JSON" {
        Kind::Json { converts: true }
    } else {
        Kind::Any { converts: !declared.is_empty() && !is_strict }
    }
}

#[inline(always)]
fn bind(statement: &mut Statement<'_>, number: usize, value: Value<'_>) -> rusqlite::Result<()> {
    match value {
        Value::Null => statement.raw_bind_parameter(number, Null),
        Value::Bool(truth) => statement.raw_bind_parameter(number, truth),
        Value::Int(n) => statement.raw_bind_parameter(number, n),
        Value::Float(x) => statement.raw_bind_parameter(number, x),
        Value::Text(text) | Value::Word(text) | Value::Json(text) => {
            statement.raw_bind_parameter(number, text)
        }
        Value::Bytes(bytes) => statement.raw_bind_parameter(number, bytes),
        _ => statement.raw_bind_parameter(number, value.to_string()),
    }
}

/// Text that SQLite does not copy. It has to outlast every step of the statement that it is bound to.
struct Lent<'a>(&'a [u8]);

impl ToSql for Lent<'_> {
    #[inline]
    #[allow(unsafe_code)]
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        let (start, length) = (self.0.as_ptr().cast(), self.0.len() as u64);
        // SAFETY: the text was a `str` when it was encoded, and its load is alive until `write` returns. A
        // statement that goes back to the cache loses its bindings.
        unsafe { parameter.assign_raw_text(start, length, ffi::SQLITE_STATIC(), ffi::SQLITE_UTF8 as u8) }
    }
}

impl Client for Connection {
    fn run(&mut self, sql: &str) -> Result<(), Fault> {
        Ok(self.execute_batch(sql)?)
    }

    fn ask(&mut self, sql: &str, parameters: &[&str]) -> Result<Option<String>, Fault> {
        let mut statement = self.prepare_cached(sql)?;
        let mut rows = statement.query(params_from_iter(parameters))?;
        Ok(rows.next()?.map(|row| row.get(0)).transpose()?)
    }

    fn describe(&mut self, target: &Target) -> Result<Vec<Column>, Fault> {
        // NULL in an INTEGER PRIMARY KEY asks for the next number.
        let mut statement = self.prepare(
            "SELECT c.name, c.type, t.strict, NOT c.\"notnull\" OR c.pk AND upper(c.type) = 'INTEGER', c.hidden > 0
             FROM pragma_table_list(?1) t, pragma_table_xinfo(t.name, t.schema) c
             WHERE t.schema = ?2 ORDER BY c.cid",
        )?;
        let columns =
            statement.query_map([&*target.name, target.schema.as_deref().unwrap_or("main")], |row| {
                let declared: String = row.get(1)?;
                let kind = kind_of(&declared, row.get(2)?);
                Ok(Column {
                    name: row.get(0)?,
                    declared,
                    kind,
                    is_nullable: row.get(3)?,
                    is_generated: row.get(4)?,
                })
            })?;
        Ok(columns.collect::<Result<_, _>>()?)
    }

    fn write(&mut self, load: &Load<'_>) -> Result<(), Fault> {
        for (sql, groups) in load.statements() {
            let mut statement = self.prepare_cached(&sql)?;
            for rows in groups {
                let mut number = 0;
                for mut row in rows.iter().copied() {
                    while !row.is_empty() {
                        number += 1;
                        match take_text(&mut row) {
                            Some(text) => statement.raw_bind_parameter(number, Lent(text))?,
                            None => bind(&mut statement, number, Value::take(&mut row))?,
                        }
                    }
                }
                statement.raw_execute()?;
            }
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<(), Fault> {
        self.busy_timeout(COMMIT_PATIENCE)?;
        self.execute_batch("COMMIT")?;
        Ok(self.busy_timeout(Duration::ZERO)?)
    }

    fn read(&mut self, sql: &str, parameters: &[Value<'_>], fetcher: &mut Fetcher) -> Result<(), Fault> {
        let mut statement = self.prepare(sql)?;
        if statement.parameter_count() != parameters.len() {
            return Err(rusqlite::Error::InvalidParameterCount(
                parameters.len(),
                statement.parameter_count(),
            )
            .into());
        }
        // SQLite numbers `$2` by where it first appears.
        for (number, &value) in (1..).zip(parameters) {
            let number = statement.parameter_index(&format!("${number}"))?.unwrap_or(number);
            bind(&mut statement, number, value)?;
        }
        fetcher.begin(statement.column_names().map(str::to_owned).collect())?;
        let is_json = |column: &rusqlite::Column<'_>| {
            column.decl_type().is_some_and(|name| name.eq_ignore_ascii_case("JSON"))
        };
        let tags: Vec<_> =
            statement.columns().map(|column| if is_json(&column) { JSON } else { TEXT }).collect();
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            for (index, &tag) in tags.iter().enumerate() {
                let out = &mut fetcher.values;
                match row.get_ref(index)? {
                    ValueRef::Null => Value::Null.put(out),
                    ValueRef::Integer(n) => Value::Int(n).put(out),
                    ValueRef::Real(x) => Value::Float(x).put(out),
                    ValueRef::Text(text) => put_bytes(tag, text, out),
                    ValueRef::Blob(bytes) => Value::Bytes(bytes).put(out),
                }
            }
            fetcher.end_row()?;
        }
        Ok(())
    }

    fn interrupter(&self) -> Option<Interrupter> {
        let handle = self.get_interrupt_handle();
        Some(Box::new(move || handle.interrupt()))
    }
}
