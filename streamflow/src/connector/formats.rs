//! The methods that give a place its format.

use super::{sink, source};
use crate::format::{Csv, Format, Json, Lines};
use std::fmt;
use std::marker::PhantomData;

/// Somewhere to read or write. Choosing a format makes it a source or a sink.
#[derive(Clone, Debug)]
#[must_use = "a place needs a format, such as `.lines()`, `.csv()` or `.json()`"]
pub struct Place<P>(pub(super) P);

impl<P> Place<P> {
    /// Reads each line as a `&str` without its line ending, or writes `Display` records one to a line.
    ///
    /// ```
    /// let log = streamflow::connector::file("server.log").lines();
    /// ```
    pub fn lines(self) -> Connector<P, Lines> {
        Connector::new(self.0, Lines)
    }

    /// Reads or writes CSV with a header row. Name the record type to read; leave it out to write.
    ///
    /// Columns match the fields of a struct by name, and those of a tuple by position. Nested
    /// structs and tuples take a column for each field, such as `value.count`. The fields also show
    /// the reader which row is the header and what separates its cells.
    ///
    /// ```
    /// let prices = streamflow::connector::file("prices.csv").csv::<(String, f64)>();
    /// ```
    pub fn csv<T>(self) -> Connector<P, Csv, T> {
        Connector::new(self.0, Csv::default())
    }

    /// Reads JSON Lines or a JSON array, or writes JSON Lines. Name the record type to read; leave it out to write.
    ///
    /// ```
    /// #[derive(serde::Deserialize)]
    /// struct Order<'a> { customer: &'a str, cents: i64 }
    ///
    /// let orders = streamflow::connector::stdin().json::<Order<'_>>();
    /// ```
    pub fn json<T>(self) -> Connector<P, Json, T> {
        Connector::new(self.0, Json::default())
    }
}

/// A place with a format: a source of `T`, or with `T` left out, a sink.
///
/// ```
/// use streamflow::connector::{Connector, File, file};
/// use streamflow::format::Csv;
///
/// let totals: Connector<File, Csv> = file("totals.csv").csv();
/// ```
#[must_use = "a connector does nothing until it is given to `source(..)` or `.sink(..)`"]
pub struct Connector<P, F: Format, T = ()> {
    pub(super) reader: source::Reader<P, F>,
    pub(super) writer: Option<sink::Writer<F::Encoder>>,
    #[cfg(feature = "parquet")]
    pub(super) tables: super::parquet::Tables,
    record: PhantomData<fn() -> T>,
}

impl<P: fmt::Debug, F: Format + fmt::Debug, T> fmt::Debug for Connector<P, F, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source::Reader { place, format, .. } = &self.reader;
        f.debug_struct("Connector").field("place", place).field("format", format).finish_non_exhaustive()
    }
}

impl<P, F: Format, T> Connector<P, F, T> {
    pub(super) fn new(place: P, format: F) -> Self {
        Self {
            reader: source::Reader::new(place, format),
            writer: None,
            #[cfg(feature = "parquet")]
            tables: Default::default(),
            record: PhantomData,
        }
    }

    /// Reads a record of more than `bytes` as a bad record. The default is 64 MiB, and the most is 1 GiB.
    ///
    /// ```
    /// let log = streamflow::connector::stdin().lines().max_record_size(4096);
    /// ```
    pub fn max_record_size(mut self, bytes: usize) -> Self {
        self.reader.max_record_size = bytes.min(1 << 30);
        self
    }
}

impl<P, T> Connector<P, Csv, T> {
    /// Leaves text exactly as it is. By default, text that a spreadsheet would run as a formula is
    /// written with a `'` in front, and read without it.
    ///
    /// ```
    /// let cells = streamflow::connector::file("sheet.csv").csv::<Vec<String>>().verbatim();
    /// ```
    pub fn verbatim(mut self) -> Self {
        self.reader.format.verbatim = true;
        self
    }
}

impl<P, T> Connector<P, Json, T> {
    /// Says whether the records are the elements of an array, or else one to a line. By default, the
    /// record type and the start of the input show that.
    ///
    /// ```
    /// let rows = streamflow::connector::file("rows.jsonl").json::<serde_json::Value>().array(false);
    /// ```
    pub fn array(mut self, is_array: bool) -> Self {
        self.reader.format.is_array = Some(is_array);
        self
    }
}
