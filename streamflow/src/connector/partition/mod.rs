//! An output with a folder for each key.

mod key;
mod time;

pub use key::{FolderKey, Folders};

use super::file::File;
use super::place::Output;
use super::roll::{Parts, Roll, Rolls, Stored};
use super::sink::{Writer, shared_sink_methods};
use super::{Connector, Place};
use crate::Error;
use crate::checkpoint::Saved;
use crate::format::Encode;
use crate::sink::{JobInfo, Prepared, Sink, Specimen};
use crate::window::Zone;

/// The place that [`partitioned`](Place::partitioned) makes of a file.
#[derive(Clone, Debug)]
pub struct Partitioned<P = File> {
    place: P,
    folders: Folders,
}

/// A place that can be given folders.
pub trait Divisible: Output {}

impl<P: Stored> Divisible for P {}

impl<P: Stored> Divisible for Parts<P> {}

impl<P: Divisible> Place<P> {
    /// Takes `(key, record)` pairs, and writes each record to a file of this name in the folder of its key.
    ///
    /// Whatever a [key](FolderKey) holds, its folder is inside that of the path, and no other key has it.
    ///
    /// ```
    /// use streamflow::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let out = folder.path();
    /// pipeline! {
    ///     source(["warn: low", "info: up"])
    ///         .filter_map(|line| line.split_once(": "))
    ///         .sink(file(out.join("app.log")).partitioned().lines())
    /// }
    /// .run()?;
    /// assert_eq!(std::fs::read_to_string(out.join("warn/app.log"))?, "low\n");
    /// # Ok::<(), streamflow::Error>(())
    /// ```
    pub fn partitioned(self) -> Place<Partitioned<P>> {
        Place(Partitioned { place: self.0, folders: Folders::new() })
    }
}

impl<P> Place<Partitioned<P>> {
    /// Spells a [`Timestamp`](crate::time::Timestamp) in a key with a `strftime` format, in which `/` starts
    /// another level. The default is `%Y-%m-%d`: a folder a day.
    ///
    /// ```
    /// let hourly = streamflow::connector::file("out/clicks.csv").partitioned().time_format("%Y/%m/%d/%H");
    /// ```
    pub fn time_format(mut self, format: impl Into<String>) -> Self {
        self.0.folders.calendar.format = format.into();
        self
    }

    /// Spells times by the clocks of `zone`. The default is UTC.
    ///
    /// ```
    /// let daily = streamflow::connector::file("out/clicks.csv").partitioned().time_zone("America/New_York");
    /// ```
    pub fn time_zone(mut self, zone: impl Into<Zone>) -> Self {
        self.0.folders.calendar.zone = zone.into();
        self
    }

    /// Names the parts of the key, for folders such as `country=FR/day=2025-01-31`, which Hive, Spark and
    /// DuckDB read as columns.
    ///
    /// ```
    /// let table = streamflow::connector::file("out/clicks.csv").partitioned().key_names(["country", "day"]);
    /// ```
    pub fn key_names(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.0.folders.set_names(names);
        self
    }
}

impl<P: Rolls> Rolls for Partitioned<P> {
    type Rolled = Partitioned<P::Rolled>;

    fn rolled(self, limit: impl FnOnce(&mut Roll)) -> Self::Rolled {
        Partitioned { place: self.place.rolled(limit), folders: self.folders }
    }
}

#[diagnostic::do_not_recommend]
impl<P: Output, F: Encode<R>, K: FolderKey, R> Sink<(K, R)> for Connector<Partitioned<P>, F> {
    shared_sink_methods!();

    fn open(&mut self, job: &JobInfo) -> Result<(), Error> {
        self.check_options::<R>()?;
        let Partitioned { place, folders } = &self.reader.place;
        folders.calendar.check()?;
        self.writer = Some(Writer::open(place, job, None, self.reader.restored.take())?);
        Ok(())
    }

    #[inline]
    fn write(&mut self, (key, record): (K, R)) -> Result<(), Error> {
        let (folder, format) = (self.reader.place.folders.of(&key), &self.reader.format);
        let writer = self.writer.as_mut().expect("a sink is opened before it is written");
        writer.write_into(folder, || format.encoder(), |encoder, out| F::encode(encoder, &record, out))
    }
}
