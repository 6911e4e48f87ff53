//! A database under test, and its command-line client.

use std::process::Command;
use std::sync::RwLockReadGuard;
use streamflow::connector::Database;
use streamflow_services::{Server, output_of, setting, steady};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Sqlite,
    Postgres,
    Mysql,
}

impl Engine {
    pub fn pick<T>(self, [sqlite, postgres, mysql]: [T; 3]) -> T {
        match self {
            Self::Sqlite => sqlite,
            Self::Postgres => postgres,
            Self::Mysql => mysql,
        }
    }

    pub fn at(self, location: &str) -> Database {
        match self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite => streamflow::connector::sqlite(location),
            #[cfg(feature = "postgres")]
            Self::Postgres => streamflow::connector::postgres(location),
            #[cfg(feature = "mysql")]
            Self::Mysql => streamflow::connector::mysql(location),
            #[allow(unreachable_patterns, reason = "it depends on the features")]
            _ => unreachable!("its tests need its feature"),
        }
    }
}

pub struct Db {
    pub engine: Engine,
    /// A path or a URL.
    pub location: String,
    pub folder: tempfile::TempDir,
    _steady: Option<RwLockReadGuard<'static, ()>>,
}

impl Db {
    pub fn new(engine: Engine) -> Self {
        Self::holding(engine, (engine != Engine::Sqlite).then(steady))
    }

    /// With a server that the test may crash, unless it is SQLite.
    pub fn alone(engine: Engine) -> (Self, Option<Server>) {
        (Self::holding(engine, None), engine.pick([None, Some("postgres"), Some("mysql")]).map(Server::take))
    }

    fn holding(engine: Engine, _steady: Option<RwLockReadGuard<'static, ()>>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let url = engine.pick([None, Some("POSTGRES_URL"), Some("MYSQL_URL")]).map(setting);
        let location = url.unwrap_or_else(|| folder.path().join("test.db").display().to_string());
        Self { engine, location, folder, _steady }
    }

    pub fn open(&self) -> Database {
        self.engine.at(&self.location)
    }

    /// The host and port in its URL.
    pub fn address(&self) -> &str {
        self.location.split(['@', '/']).nth(3).unwrap()
    }

    /// Makes a table afresh. `TIME`, `BYTES` and `DOCUMENT` stand for the database's own types.
    pub fn create(&self, table: &str, columns: &str) {
        let columns = (columns
            .replace(" TIME", self.engine.pick([" DATETIME", " timestamptz", " DATETIME(3)"])))
        .replace(" BYTES", self.engine.pick([" BLOB", " bytea", " BLOB"]))
        .replace(" DOCUMENT", self.engine.pick([" JSON", " json", " JSON"]));
        self.sql(&format!("DROP TABLE IF EXISTS {table}; CREATE TABLE {table} ({columns})"));
    }

    /// What the client prints: a line for each row, with `|` between its cells. Times are in UTC.
    pub fn sql(&self, sql: &str) -> String {
        let mut command = Command::new(self.engine.pick(["sqlite3", "psql", "mariadb"]));
        match self.engine {
            Engine::Sqlite => {
                command.args(["-bail", "-nullvalue", "NULL", "-cmd", ".timeout 20000", &self.location, sql])
            }
            Engine::Postgres => command
                .args([&self.location, "-XqAt", "-P", "null=NULL", "-c", sql])
                .envs([("PGTZ", "UTC"), ("PGCLIENTENCODING", "UTF8")]),
            Engine::Mysql => {
                let [_, _, _, user, password, host, port, name] =
                    self.location.split([':', '@', '/']).collect::<Vec<_>>()[..]
                else {
                    panic!("MYSQL_URL has another form");
                };
                let sql = format!(
                    "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'; {sql}"
                );
                command
                    .args(["--no-defaults", "-BNr", "-u", user, "-h", host, "-P", port, name, "-e", &sql])
                    .env("MYSQL_PWD", password)
            }
        };
        output_of(&mut command).trim_end().replace('\t', "|")
    }

    /// Checks that the column `n` of `table` holds each number below `count` once.
    #[track_caller]
    pub fn assert_counts_to(&self, table: &str, count: i64) {
        let summary = self.sql(&format!("SELECT count(*), count(DISTINCT n), min(n), max(n) FROM {table}"));
        assert_eq!(summary, format!("{count}|{count}|0|{}", count - 1));
    }
}
