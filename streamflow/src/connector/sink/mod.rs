//! A connector as a sink. From the record to the place:
//!
//! | Module | Does |
//! |---|---|
//! | `writer` | picks the stream of a record's folder, and takes part in flushes and checkpoints |
//! | `stream` | encodes records, or takes those that other threads have, and cuts them into parts and blocks |
//! | `dispatch`, `behind`, `backlog` | get blocks compressed and written on other threads, in order |
//! | `shelf` | begins, ends and commits files, in any [`Store`](super::place::Store) |

mod backlog;
mod behind;
mod block;
mod compress;
mod dispatch;
mod names;
mod shelf;
mod stream;
mod writer;

pub(super) use names::Names;
pub(super) use writer::Writer;

use super::Connector;
use super::place::Output;
use crate::Error;
use crate::checkpoint::Saved;
use crate::format::{Csv, Encode, Encoder, Format};
use crate::sink::{Encodes, JobInfo, Prepared, Run, Scribe, Sheet, Sink, Specimen};
use backlog::Backlog;
use block::Spares;
use std::sync::Arc;

impl<P, F: Format> Connector<P, F> {
    /// Refuses what is only for reading.
    pub(super) fn check_options<R>(&self) -> Result<(), Error>
    where
        F: Encode<R>,
    {
        match self.reader.encoding {
            Some(_) => Err(Error::setup("`encoding` is only for reading: output is always UTF-8")),
            None => self.reader.format.check(),
        }
    }

    #[inline]
    pub(super) fn writer(&mut self) -> &mut Writer<F::Encoder> {
        self.writer.as_mut().expect("a sink is opened before it is written")
    }
}

impl<P> Connector<P, Csv> {
    /// Writes these names over the columns, in order, in place of the records' own.
    ///
    /// That also gives a header to an output with no records, whatever their type.
    ///
    /// ```
    /// let counts = streamflow::connector::file("counts.csv").csv().header(["word", "count"]);
    /// ```
    pub fn header(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.reader.format.header = Some(names.into_iter().map(|name| name.as_ref().to_owned()).collect());
        self
    }
}

/// The methods of [`Sink`] that do not depend on whether an output is partitioned.
macro_rules! shared_sink_methods {
    () => {
        fn restore(&mut self, prepared: Saved) -> Result<(), Error> {
            self.reader.restored = Some(prepared);
            Ok(())
        }

        fn foresee<X: Specimen>(&mut self) {
            self.writer().foresee::<X>();
        }

        fn flush(&mut self) -> Result<(), Error> {
            self.writer.as_mut().map_or(Ok(()), Writer::flush)
        }

        fn finish(&mut self) -> Result<(), Error> {
            self.writer().finish()
        }

        fn prepare(&mut self) -> Result<Prepared, Error> {
            self.writer().prepare()
        }

        fn commit(&mut self) -> Result<(), Error> {
            Writer::commit(&mut self.writer)
        }
    };
}
pub(super) use shared_sink_methods;

/// Only `T = ()` is a sink, which lets `file(path).csv()` infer it without naming the record type.
#[diagnostic::do_not_recommend]
impl<P: Output, F: Encode<R>, R> Sink<R> for Connector<P, F> {
    shared_sink_methods!();

    fn open(&mut self, job: &JobInfo) -> Result<(), Error> {
        self.check_options::<R>()?;
        let (encoder, saved) = (self.reader.format.encoder(), self.reader.restored.take());
        self.writer = Some(Writer::open(&self.reader.place, job, Some(encoder), saved)?);
        Ok(())
    }

    #[inline]
    fn write(&mut self, record: R) -> Result<(), Error> {
        self.writer().write(0, |encoder, out| F::encode(encoder, &record, out))
    }

    fn scribe(&self) -> Option<impl Encodes<R> + use<P, F, R>> {
        let writer = self.writer.as_ref()?;
        Some(Copyist::<F> {
            encoder: writer.fork()?,
            spares: writer.out.spares.clone(),
            backlog: Arc::clone(&writer.out.behind.backlog),
        })
    }

    #[inline]
    fn write_encoded(&mut self, sheet: &mut Sheet, count: usize) -> Result<(), Error> {
        self.writer().write_encoded(sheet, count)
    }
}

/// Encodes for a connector on another thread.
struct Copyist<F: Format> {
    encoder: F::Encoder,
    spares: Spares,
    backlog: Arc<Backlog>,
}

impl<F: Format> Scribe for Copyist<F> {
    const EXISTS: bool = true;
    type Run = Run;

    fn fork(&self) -> Option<(Self, Vec<u8>)> {
        let (spares, backlog) = (self.spares.clone(), Arc::clone(&self.backlog));
        Some((Self { encoder: self.encoder.fork()?, spares, backlog }, self.spares.take()))
    }

    fn assist(&self) {
        self.backlog.assist();
    }
}

impl<F: Encode<R>, R> Encodes<R> for Copyist<F> {
    #[inline]
    fn encode(&mut self, record: &R, out: &mut Vec<u8>) -> bool {
        F::encode(&mut self.encoder, record, out).is_ok()
    }
}
