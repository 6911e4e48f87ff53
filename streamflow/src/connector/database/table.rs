//! A table as a sink.

use super::Database;
use super::client::Target;
use super::encoder::Encoder;
use super::writer::Writer;
use crate::checkpoint::Saved;
use crate::connector::outbox::Outbox;
use crate::connector::retry::Retry;
use crate::error::{Error, Flow};
use crate::sink::{JobInfo, Prepared, Sink};
use serde::Serialize;
use std::fmt;

/// A sink that writes each `Serialize` record as a row, exactly once.
///
/// Fields go to the columns of their names, and the elements of a tuple go by position.
///
/// ```
/// use streamflow::connector::{Database, Table};
///
/// fn counts(database: Database) -> Table {
///     database.upsert("counts", ["word"]).schema("reports").columns(["word", "total"])
/// }
/// ```
#[must_use = "a table does nothing until it is given to `.sink(..)`"]
pub struct Table {
    database: Database,
    target: Target,
    is_upserted: bool,
    columns: Option<Vec<String>>,
    restored: Option<Saved>,
    open: Option<Box<Open>>,
}

struct Open {
    address: String,
    encoder: Encoder,
    outbox: Outbox<Writer>,
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Target { schema, name, key } = &self.target;
        f.debug_struct("Table")
            .field("schema", schema)
            .field("name", name)
            .field("key", key)
            .finish_non_exhaustive()
    }
}

impl Table {
    pub(super) fn new(database: Database, name: String, key: Option<Vec<String>>) -> Self {
        let (is_upserted, target) =
            (key.is_some(), Target { schema: None, name, key: key.unwrap_or_default() });
        Self { database, target, is_upserted, columns: None, restored: None, open: None }
    }

    /// Names the schema that the table is in, or for MySQL, the database.
    pub fn schema(mut self, schema: impl Into<String>) -> Self {
        self.target.schema = Some(schema.into());
        self
    }

    /// Gives a record's values to these columns in order, whatever its fields are called.
    pub fn columns(self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { columns: Some(columns.into_iter().map(Into::into).collect()), ..self }
    }

    fn connect(&mut self, job: &JobInfo) -> Flow {
        let (Self { database, target, .. }, server) = (&*self, self.database.server()?);
        let address = format!("the table `{}` of {}", target.name, server.address());
        let retry = Retry::new("write to", &address, database.patience, job);
        if self.is_upserted && target.key.is_empty() {
            return Err(Error::setup(retry.cannot("`upsert` needs at least one column for its key")));
        }
        let writer = Writer::new(server, target.clone(), database.creation.clone());
        let outbox = Outbox::open(writer, retry.clone(), job, self.restored.take())?;
        let encoder =
            Encoder::new(outbox.consult(Writer::columns)?, self.columns.as_deref(), &self.target.key);
        let encoder = encoder.map_err(|cause| Error::setup(retry.cannot(cause)))?;
        outbox.consult(Writer::check_key)?;
        self.open = Some(Box::new(Open { address, encoder, outbox }));
        Ok(())
    }

    #[inline]
    fn encode(&mut self, encode: impl FnOnce(&mut Encoder, &mut Vec<u8>) -> Result<(), String>) -> Flow {
        let Open { address, encoder, outbox } = self.opened();
        let refuse = |cause| Error::new(format!("cannot write a record to {address}: {cause}"));
        outbox.write(|chunk| encode(encoder, chunk).map_err(refuse))
    }

    #[inline]
    fn opened(&mut self) -> &mut Open {
        self.open.as_mut().expect("a sink is opened before it is written")
    }
}

#[diagnostic::do_not_recommend]
impl<R: Serialize> Sink<R> for Table {
    fn restore(&mut self, prepared: Saved) -> Flow {
        self.restored = Some(prepared);
        Ok(())
    }

    fn open(&mut self, job: &JobInfo) -> Flow {
        self.connect(job)
    }

    #[inline]
    fn write(&mut self, record: R) -> Flow {
        self.encode(|encoder, chunk| encoder.encode(&record, chunk))
    }

    fn flush(&mut self) -> Flow {
        self.open.as_mut().map_or(Ok(()), |open| open.outbox.flush())
    }

    fn finish(&mut self) -> Flow {
        self.opened().outbox.finish()
    }

    fn prepare(&mut self) -> Result<Prepared, Error> {
        self.opened().outbox.prepare()
    }

    fn commit(&mut self) -> Flow {
        self.opened().outbox.commit()
    }
}

#[cfg(feature = "sql")]
#[diagnostic::do_not_recommend]
impl<R: Serialize> crate::sql::UpsertSink<R> for Table {
    fn check(&self) -> Flow {
        let advice =
            "the rows of this query change, and `insert` can only add rows; use `upsert(table, key)`";
        self.is_upserted.then_some(()).ok_or_else(|| Error::setup(advice))
    }

    fn delete(&mut self, row: R) -> Flow {
        self.encode(|encoder, chunk| encoder.encode_removal(&row, None, chunk))
    }

    fn update(&mut self, before: R, after: R) -> Flow {
        self.encode(|encoder, chunk| {
            encoder.encode_removal(&before, Some(&after), chunk)?;
            encoder.encode(&after, chunk)
        })
    }
}
