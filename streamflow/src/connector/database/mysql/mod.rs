//! MySQL and MariaDB.

mod describe;
mod values;

use super::Database;
use super::client::{Access, Client, Dialect, Load, Server, Target};
use super::column::Column;
use super::fetch::Fetcher;
use super::value::Value;
use crate::connector::retry::{CONNECT_TIMEOUT, Fault, KEEPALIVE};
use mysql::prelude::Queryable;
use mysql::{Conn, DriverError, Opts, OptsBuilder, Params};
use std::sync::Arc;

const EXAMPLE: &str = "mysql://user:password@host:3306/database";

const DIALECT: Dialect = Dialect {
    quote: '`',
    // The locks of a client that is cut off have to end.
    begin: "SET wait_timeout = 10; START TRANSACTION",
    placeholders: ["?", "?"],
    has_on_conflict: false,
    needs_distinct_keys: false,
    values_at_once: 4096,
    table_options: " ENGINE = InnoDB",
};

/// A job that is slow to take a result must not make the server give up on it.
const READING: &str = "SET NAMES utf8mb4, time_zone = '+00:00', net_write_timeout = 31536000";
/// In any other mode the server would change a value that does not fit, or take 0 for the next number.
const WRITING: &str = "SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1, sql_mode = \
    'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ZERO_DATE,NO_ZERO_IN_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION'";

/// The MySQL or MariaDB database at a URL such as `mysql://user:password@host:3306/database`.
///
/// ```
/// use streamflow::prelude::*;
///
/// let totals = mysql("mysql://app@db.example/shop").tls().upsert("totals", ["key", "start"]);
/// ```
pub fn mysql(url: impl Into<String>) -> Database {
    Database::new(locate, url.into().into())
}

fn locate(database: &Database) -> Result<Arc<dyn Server>, String> {
    let given =
        Opts::from_url(database.url()?).map_err(|error| database.malformed(EXAMPLE, &error.to_string()))?;
    let mut tls = given.get_ssl_opts().cloned().or_else(|| database.needs_tls.then(Default::default));
    if let Some(root) = &database.root_certificate {
        // The client would report this as if the server were away.
        std::fs::read(root)
            .map_err(|cause| format!("cannot read the certificates in {}: {cause}", root.display()))?;
        tls = tls.map(|tls| tls.with_root_cert_path(Some(root.clone())));
    }
    let options = OptsBuilder::from_opts(given.clone())
        .ssl_opts(tls)
        // Or the client would move to whatever local socket the server names.
        .prefer_socket(false)
        .tcp_connect_timeout(given.get_tcp_connect_timeout().or(Some(CONNECT_TIMEOUT)))
        .tcp_keepalive_time_ms(given.get_tcp_keepalive_time_ms().or(Some(KEEPALIVE.as_millis() as u32)));
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    let options = options
        .tcp_keepalive_probe_interval_secs(
            given.get_tcp_keepalive_probe_interval_secs().or(Some(KEEPALIVE.as_secs() as u32)),
        )
        .tcp_keepalive_probe_count(given.get_tcp_keepalive_probe_count().or(Some(3)));
    Ok(Arc::new(Opts::from(options)))
}

impl From<mysql::Error> for Fault {
    fn from(error: mysql::Error) -> Self {
        match error {
            mysql::Error::MySqlError(refusal) => match refusal.code {
                // A lock timeout, a deadlock, a row that changed under a snapshot.
                1205 | 1213 | 1020 => Self::Busy(refusal.message),
                // Too many connections, shutting down, the network, killed, idle for too long.
                1040 | 1053 | 1158..=1161 | 1927 | 4031 => Self::Transient(refusal.message),
                _ => Self::Fatal(refusal.message),
            },
            mysql::Error::IoError(cause) => Self::Transient(cause.to_string()),
            mysql::Error::CodecError(cause) if cause.to_string().contains("too large") => {
                Self::Fatal("a row is larger than the server's `max_allowed_packet`".to_owned())
            }
            mysql::Error::CodecError(cause) => Self::Transient(cause.to_string()),
            mysql::Error::TlsError(cause) if !cause.to_string().contains("certificate") => {
                Self::Transient(cause.to_string())
            }
            mysql::Error::TlsError(cause) => Self::Fatal(cause.to_string()),
            mysql::Error::DriverError(
                cause
                @ (DriverError::ConnectTimeout | DriverError::CouldNotConnect(_) | DriverError::Timeout),
            ) => Self::Transient(cause.to_string()),
            mysql::Error::DriverError(cause) => Self::Fatal(cause.to_string()),
            other => Self::Fatal(other.to_string()),
        }
    }
}

impl Server for Opts {
    fn address(&self) -> String {
        match self.get_socket() {
            Some(socket) => format!("MySQL at {socket}"),
            None => format!("MySQL at {}:{}", self.get_ip_or_hostname(), self.get_tcp_port()),
        }
    }

    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn connect(&self, access: Access) -> Result<Box<dyn Client>, Fault> {
        let mut connection = Conn::new(self.clone())?;
        connection.query_drop(if access == Access::Read { READING } else { WRITING })?;
        Ok(Box::new(connection))
    }
}

/// Even in strict mode, some losses are only a note.
fn refuse_losses(connection: &mut Conn) -> Result<(), Fault> {
    let notes: Vec<(String, u16, String)> = connection.query("SHOW WARNINGS")?;
    let loss = notes.into_iter().find(|(_, code, _)| matches!(code, 1264 | 1265 | 1292 | 1366 | 1406));
    loss.map_or(Ok(()), |(_, _, message)| Err(Fault::Fatal(message)))
}

impl Client for Conn {
    /// An error in a later statement comes with its own result.
    fn run(&mut self, sql: &str) -> Result<(), Fault> {
        let mut results = self.query_iter(sql)?;
        while let Some(mut rows) = results.iter() {
            rows.try_for_each(|row| row.map(drop))?;
        }
        Ok(())
    }

    fn ask(&mut self, sql: &str, parameters: &[&str]) -> Result<Option<String>, Fault> {
        Ok(self.exec_first(sql, parameters.to_vec())?)
    }

    fn describe(&mut self, target: &Target) -> Result<Vec<Column>, Fault> {
        describe::describe(self, target)
    }

    fn write(&mut self, load: &Load<'_>) -> Result<(), Fault> {
        for (sql, groups) in load.statements() {
            let statement = self.prep(sql)?;
            for rows in groups {
                let mut values = Vec::with_capacity(rows.len() * load.columns.len());
                rows.iter().for_each(|row| values.extend(Value::all(row).map(values::to_mysql)));
                self.exec_drop(&statement, Params::Positional(values))?;
                if self.warnings() > 0 {
                    refuse_losses(self)?;
                }
            }
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<(), Fault> {
        self.run("SET wait_timeout = DEFAULT; COMMIT")
    }

    fn read(&mut self, sql: &str, parameters: &[Value<'_>], fetcher: &mut Fetcher) -> Result<(), Fault> {
        self.query_drop("SET SESSION TRANSACTION READ ONLY")?;
        let mut result =
            self.exec_iter(sql, parameters.iter().copied().map(values::to_mysql).collect::<Vec<_>>())?;
        let columns = result.columns().as_ref().to_vec();
        let outcome = fetcher
            .begin(columns.iter().map(|column| column.name_str().into_owned()).collect())
            .and_then(|()| {
                result.try_for_each(|row| {
                    let row = row?;
                    for (index, column) in columns.iter().enumerate() {
                        values::put(&row[index], column, &mut fetcher.values);
                    }
                    Ok(fetcher.end_row()?)
                })
            });
        if outcome.is_err() {
            // Dropping it would read it to its end. The connection is about to be closed.
            std::mem::forget(result);
        }
        outcome
    }
}
