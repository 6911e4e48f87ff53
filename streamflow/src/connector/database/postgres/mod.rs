//! PostgreSQL, through tokio-postgres on a runtime that belongs to the connection.

mod connect;
mod read;
mod types;
mod write;

use super::Database;
use super::client::{Client, Dialect, Interrupter, Load, Target};
use super::column::Column;
use super::fetch::Fetcher;
use super::value::Value;
use crate::connector::retry::Fault;
use connect::{Cluster, Driver};
use std::error::Error as _;
use tokio_postgres::types::Type;
use write::Loader;

const DIALECT: Dialect = Dialect {
    quote: '"',
    // A commit has to outlast a crash of the server, and the locks of a client that is cut off have to end. Within
    // `COPY` a session is never idle, so only keepalive ends it.
    begin: "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '10s';
            SET LOCAL tcp_keepalives_idle = 4; SET LOCAL tcp_keepalives_interval = 2; SET LOCAL tcp_keepalives_count = 3;
            SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'",
    placeholders: ["$1", "$2"],
    has_on_conflict: true,
    needs_distinct_keys: true,
    values_at_once: 0,
    table_options: "",
};

/// The PostgreSQL database at a URL such as `postgres://user:password@host:5432/database`.
///
/// With `sslmode=require`, `verify-ca` or `verify-full`, the server's certificate and name are verified.
///
/// ```
/// use streamflow::prelude::*;
///
/// let totals = postgres("postgres://app@db.example/shop?sslmode=require").upsert("totals", ["key", "start"]);
/// ```
pub fn postgres(url: impl Into<String>) -> Database {
    Database::new(Cluster::locate, url.into().into())
}

/// The fields are dropped in order, which lets the driver say goodbye.
struct Session {
    loader: Loader,
    client: tokio_postgres::Client,
    driver: Driver,
    cluster: Cluster,
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            let text = error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"));
            let is_cut_off = error.source().is_some_and(|cause| {
                cause.is::<std::io::Error>()
                    || cause.is::<native_tls::Error>() && !text.contains("certificate")
            });
            return if is_cut_off || error.is_closed() { Self::Transient(text) } else { Self::Fatal(text) };
        };
        let parts = [Some(refusal.message()), refusal.detail(), refusal.where_()];
        let text = parts.into_iter().flatten().collect::<Vec<_>>().join("; ");
        match refusal.code().code() {
            // A failure to serialize, a deadlock, a lock timeout.
            "40001" | "40P01" | "55P03" => Self::Busy(text),
            // Shutting down, crashed, starting up, idle for too long (twice), too many connections, no connection.
            "57P01" | "57P02" | "57P03" | "57P05" | "25P03" | "53300" | "08000" | "08003" | "08006" => {
                Self::Transient(text)
            }
            _ => Self::Fatal(text),
        }
    }
}

impl Client for Session {
    fn run(&mut self, sql: &str) -> Result<(), Fault> {
        Ok(self.driver.block_on(self.client.batch_execute(sql))?)
    }

    fn ask(&mut self, sql: &str, parameters: &[&str]) -> Result<Option<String>, Fault> {
        let parameters: Vec<_> = parameters.iter().map(|text| (text as _, Type::TEXT)).collect();
        let rows = self.driver.block_on(self.client.query_typed(sql, &parameters))?;
        Ok(rows.first().map(|row| row.try_get(0)).transpose()?)
    }

    fn describe(&mut self, target: &Target) -> Result<Vec<Column>, Fault> {
        let (columns, table) = self.driver.block_on(types::describe(&self.client, target))?;
        self.loader.table = table;
        Ok(columns)
    }

    fn write(&mut self, load: &Load<'_>) -> Result<(), Fault> {
        self.driver.block_on(self.loader.write(&self.client, load, &self.cluster.has_loose_keys))
    }

    fn flush(&mut self) -> Result<(), Fault> {
        self.driver.block_on(self.loader.end_copy())
    }

    fn read(&mut self, sql: &str, parameters: &[Value<'_>], fetcher: &mut Fetcher) -> Result<(), Fault> {
        self.driver.block_on(read::read(&self.client, sql, parameters, fetcher))
    }

    fn interrupter(&self) -> Option<Interrupter> {
        let (token, tls) = (self.client.cancel_token(), self.cluster.tls.clone());
        let cancel = async move {
            match tls {
                Some(tls) => token.cancel_query(tls).await,
                None => token.cancel_query(tokio_postgres::NoTls).await,
            }
        };
        Some(Box::new(move || drop(connect::runtime().map(|runtime| runtime.block_on(cancel)))))
    }
}
