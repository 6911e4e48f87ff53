//! Sinks that keep a table up to date.

use super::Change;
use crate::checkpoint::Saved;
use crate::error::{Error, Flow};
use crate::gate::gate;
use crate::operator::Type;
use crate::sink::{JobInfo, Prepared, Sink};

/// A sink that can take rows back, for `.sink(..)` after a query whose rows change.
///
/// An inserted row goes to [`Sink::write`]. A database's `upsert(table, key)` is one.
///
/// ```
/// use std::collections::HashMap;
/// use streamflow::{Error, sink::Sink, sql::UpsertSink};
///
/// struct Board<'a>(&'a mut HashMap<String, i64>);
///
/// impl Sink<(String, i64)> for Board<'_> {
///     fn write(&mut self, (player, score): (String, i64)) -> Result<(), Error> {
///         self.0.insert(player, score);
///         Ok(())
///     }
/// }
///
/// impl UpsertSink<(String, i64)> for Board<'_> {
///     fn delete(&mut self, (player, _): (String, i64)) -> Result<(), Error> {
///         self.0.remove(&player);
///         Ok(())
///     }
/// }
/// ```
pub trait UpsertSink<T>: Sink<T> {
    /// Takes back a row that has been written.
    fn delete(&mut self, row: T) -> Result<(), Error>;

    /// Replaces a row, whose key may change too. By default, it deletes the one and writes the other.
    fn update(&mut self, before: T, after: T) -> Result<(), Error> {
        self.delete(before)?;
        self.write(after)
    }

    /// Comes before [`Sink::open`], to refuse settings under which rows cannot be taken back.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }
}

gate! {
    #[diagnostic::on_unimplemented(
        message = "the rows of this query change after they are emitted, and this sink can only add rows",
        label = "this is not an `UpsertSink` for the query's rows",
        note = "`GROUP BY`, top-N and outer joins update their results, unless they are by window",
        note = "write to a database's `upsert(table, key)`, write the changes with `.to_changelog().sink(..)`, or \
                take the final table with `.collect()`"
    )]
    IfUpserts<T> for S: UpsertSink<T>
}

pub struct Upserting<S, T>(S, Type<T>);

pub fn upserting<T, S: IfUpserts<T, J>, J>(sink: S) -> S::Then<Upserting<S, T>> {
    S::pass(Upserting(sink, Type::UNKNOWN))
}

#[diagnostic::do_not_recommend]
impl<T, S: UpsertSink<T>> Sink<Change<T>> for Upserting<S, T> {
    fn open(&mut self, job: &JobInfo) -> Flow {
        self.0.check()?;
        self.0.open(job)
    }

    #[inline]
    fn write(&mut self, change: Change<T>) -> Flow {
        match change {
            Change::Insert(row) => self.0.write(row),
            Change::Update { before, after } => self.0.update(before, after),
            Change::Delete(row) => self.0.delete(row),
        }
    }

    fn flush(&mut self) -> Flow {
        self.0.flush()
    }

    fn finish(&mut self) -> Flow {
        self.0.finish()
    }

    fn prepare(&mut self) -> Result<Prepared, Error> {
        self.0.prepare()
    }

    fn restore(&mut self, prepared: Saved) -> Flow {
        self.0.restore(prepared)
    }

    fn commit(&mut self) -> Flow {
        self.0.commit()
    }
}
