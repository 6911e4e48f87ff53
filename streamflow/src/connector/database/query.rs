//! A query as a source: a [`Feed`] for records that borrow, and a [`Source`] for those that do not.

use super::Database;
use super::client::Server;
use super::fetch::{Block, Fetch, Position};
use super::layout::Fields;
use super::ser::Cells;
use crate::Shutdown;
use crate::checkpoint::Saved;
use crate::connector::retry::Retry;
use crate::error::{Error, Flow};
use crate::sink::JobInfo;
use crate::source::feed::{Feed, IntoParsingFeed, Lend, Parsed, UsePushTo};
use crate::source::{Batch, Remainder, Request, Row, Rows, Source, Splits, Status, Wake};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

/// A bounded source of the rows of a query, which are streamed rather than held in memory.
///
/// Columns match the fields of a struct by name, and those of a tuple by position.
///
/// ```
/// use streamflow::connector::{Database, Query};
///
/// fn large_orders(database: Database, cents: i64) -> Query<(i64, String)> {
///     database.query("SELECT id, customer FROM orders WHERE cents >= $1 ORDER BY id").bind(cents).replayable()
/// }
/// ```
#[must_use = "a query does nothing until it is given to `source(..)`"]
pub struct Query<T>(Cursor, PhantomData<fn() -> T>);

/// A [`Query`] without its record type.
pub struct Cursor {
    database: Database,
    sql: String,
    parameters: Result<Vec<u8>, String>,
    is_replayable: bool,
    position: Position,
    server: Option<(Arc<dyn Server>, Retry)>,
    fetch: Option<Fetch>,
}

impl<T> fmt::Debug for Query<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Query").field("sql", &self.0.sql).finish_non_exhaustive()
    }
}

impl<T> Query<T> {
    pub(super) fn new(database: Database, sql: String) -> Self {
        let (parameters, position) = (Ok(Vec::new()), Position::default());
        let cursor =
            Cursor { database, sql, parameters, is_replayable: false, position, server: None, fetch: None };
        Self(cursor, PhantomData)
    }

    /// Gives the next parameter its value. PostgreSQL calls them `$1`, `$2` and so on, MySQL `?`, and SQLite either.
    pub fn bind(mut self, value: impl Serialize) -> Self {
        let mut cells = Cells::new(Fields::new(Vec::new(), true));
        self.0.parameters = self.0.parameters.and_then(|earlier| {
            cells.fill(&value).map_err(|cause| format!("a parameter cannot be bound: {cause}"))?;
            Ok([earlier, cells.bytes].concat())
        });
        self
    }

    /// Allows checkpoints. You promise that the query will give the same rows in the same order, though more may
    /// follow them. A job that resumes checks that, and fails if it does not.
    pub fn replayable(mut self) -> Self {
        self.0.is_replayable = true;
        self
    }
}

impl Feed for Cursor {
    type Batch = Fetched<()>;
    type Pushed = UsePushTo;
    type PushedAfter<Earlier> = UsePushTo;

    fn is_bounded(&self) -> bool {
        true
    }

    fn open(&mut self, splits: &mut Splits, job: &JobInfo) -> Flow {
        // A split that is declared keeps its backlog, so event time waits for a slow query.
        splits.add("query");
        let server = self.database.server()?;
        server.path().into_iter().for_each(|path| job.claims.read_file(path));
        let retry = Retry::new("query", &server.address(), self.database.patience, job);
        self.server = Some((server, retry));
        Ok(())
    }

    fn read(&mut self, batch: &mut Fetched<()>, _: &mut Request<'_>) -> Result<Status, Error> {
        self.take(batch)
    }

    fn size(batch: &Fetched<()>) -> usize {
        batch.unread
    }

    fn given(_: &Fetched<()>) -> Option<usize> {
        None
    }

    /// The timeout is for a server that never answers.
    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        self.fetch.iter().for_each(|fetch| wake.on(&fetch.blocks));
        wake.after(Duration::from_millis(500));
    }

    fn close(&mut self, _: Shutdown) -> Remainder {
        Remainder::AtMost(0)
    }

    fn progress(&self) -> Option<f64> {
        None
    }

    fn describe(&self, _: &str, number: u64) -> String {
        let address = self.server.as_ref().map(|(server, _)| server.address());
        format!("the query on {}, row {number}", address.unwrap_or_default())
    }

    fn can_replay(&self) -> bool {
        self.is_replayable
    }

    fn position(&mut self) -> Result<Saved, Error> {
        Saved::of(&self.position)
    }

    fn restore(&mut self, position: Saved) -> Flow {
        position.get().map(|position| self.position = position)
    }
}

impl Cursor {
    /// The query starts with the first read, so one that had ended before a checkpoint does not run again.
    fn take<T>(&mut self, batch: &mut Fetched<T>) -> Result<Status, Error> {
        let (server, retry) = self.server.as_ref().expect("a source is opened before it is read");
        let fetch = match &self.fetch {
            Some(fetch) => fetch,
            None => {
                let query = (self.sql.clone(), self.parameters.clone().map_err(Error::setup)?);
                self.fetch.insert(Fetch::start(Arc::clone(server), query, self.position, retry.clone())?)
            }
        };
        (batch.block, batch.unread) = (None, 0);
        match fetch.poll() {
            Ok(Poll::Ready(Some(block))) => {
                (self.position, batch.unread) = (block.end, block.rows);
                batch.block = Some(block);
                Ok(Status::More)
            }
            Ok(Poll::Ready(None)) => Ok(Status::End),
            Ok(Poll::Pending) => Ok(Status::Quiet),
            // The thread has heard of the stop before the job has.
            Err(_) if retry.wish() == Some(Shutdown::Stop) => Ok(Status::Quiet),
            Err(error) => Err(error),
        }
    }
}

/// Rows that have yet to become records.
pub struct Fetched<T> {
    block: Option<Block>,
    unread: usize,
    record: PhantomData<fn() -> T>,
}

impl<T> Default for Fetched<T> {
    fn default() -> Self {
        Self { block: None, unread: 0, record: PhantomData }
    }
}

impl<T> Fetched<T> {
    #[inline]
    fn records<'de, R: Deserialize<'de>>(&'de mut self) -> Rows<impl Iterator<Item = Row<R>>> {
        let count = std::mem::take(&mut self.unread) as u32;
        let first = self.block.as_ref().map_or(1, |block| block.end.rows + 1 - block.rows as u64);
        let mut reader = self.block.as_ref().map(|block| block.heading.read(&block.values));
        let rows = (0..count)
            .map_while(move |offset| Some((offset, reader.as_mut()?.next(first + u64::from(offset)))));
        Rows { first_number: Some(first), rows }
    }
}

impl<'round, T: Deserialize<'round>> Lend<'round, Parsed<T>> for Fetched<()> {
    type Record = T;

    #[inline]
    fn lend(&'round mut self) -> Result<Rows<impl Iterator<Item = Row<T>>>, Error> {
        Ok(self.records())
    }
}

impl<T> IntoParsingFeed for Query<T> {
    type Feed = Cursor;

    fn into_parsing_feed(self) -> Cursor {
        self.0
    }
}

impl<T: DeserializeOwned> Batch for Fetched<T> {
    type Record = T;

    fn size(&self) -> usize {
        self.unread
    }

    #[inline]
    fn rows(&mut self) -> Result<Rows<impl Iterator<Item = Row<T>>>, Error> {
        Ok(self.records())
    }
}

impl<T: DeserializeOwned + Send> Source for Query<T> {
    type Record = T;
    type Batch = Fetched<T>;

    fn is_bounded(&self) -> bool {
        true
    }

    fn open(&mut self, splits: &mut Splits, job: &JobInfo) -> Flow {
        self.0.open(splits, job)
    }

    fn read(&mut self, batch: &mut Fetched<T>, _: &mut Request<'_>) -> Result<Status, Error> {
        self.0.take(batch)
    }

    fn describe(&self, split: &str, number: u64) -> String {
        self.0.describe(split, number)
    }

    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        self.0.wake_on(wake);
    }

    fn restore(&mut self, position: Saved) -> Flow {
        self.0.restore(position)
    }

    fn position(&mut self) -> Result<Saved, Error> {
        self.0.position()
    }

    fn can_replay(&self) -> bool {
        self.0.is_replayable
    }
}
