//! The unit of parallel work: input that has been claimed, but not yet turned into records.

use super::BadRecord;
use crate::Error;
use crate::cpu::Footprint;
use std::any::Any;

/// Input that one [`Source::read`](super::Source::read) claimed, from one split. Batches are reused.
///
/// A job starts the batches of a source in the order they were read, and starts every one of them.
///
/// ```
/// use streamflow::Error;
/// use streamflow::source::{BadRecord, Batch, Row, Rows};
///
/// /// Lines that the source has only read, so that they are parsed in parallel.
/// #[derive(Default)]
/// struct Unparsed { first_line: u64, lines: Vec<String> }
///
/// impl Batch for Unparsed {
///     type Record = u32;
///
///     fn size(&self) -> usize {
///         self.lines.len()
///     }
///
///     fn rows(&mut self) -> Result<Rows<impl Iterator<Item = Row<u32>>>, Error> {
///         let first = self.first_line;
///         let rows = (0..).zip(self.lines.drain(..)).map(move |(offset, line)| {
///             let bad = |cause| BadRecord::new("the port", first + u64::from(offset), line.as_bytes(), cause);
///             (offset, line.parse::<u32>().map_err(bad))
///         });
///         Ok(Rows { first_number: Some(first), rows })
///     }
/// }
///
/// let mut batch = Unparsed { first_line: 7, lines: vec!["1".into(), "x".into()] };
/// assert_eq!(batch.rows()?.rows.find_map(|(_, row)| row.err()).unwrap().line(), 8);
/// # Ok::<(), Error>(())
/// ```
pub trait Batch: Default + Send {
    /// What the batch holds.
    type Record;

    /// How many records it holds, or about how many. A batch of size 0 is not processed.
    fn size(&self) -> usize;

    /// Gives up the records, leaving the batch empty. An error here stops the job.
    fn rows(&mut self) -> Result<Rows<impl Iterator<Item = Row<Self::Record>>>, Error>;

    /// Where the rows lie in memory, if they are not in the cache yet.
    #[doc(hidden)]
    fn footprint(&self) -> Footprint {
        Footprint::NONE
    }

    /// How many records it last gave up, if `size` was only an estimate.
    fn given(&self) -> Option<usize> {
        None
    }

    /// The record of a single push, if this is the batch of an `input`.
    #[doc(hidden)]
    #[inline(always)]
    fn take_pushed(_record: &mut dyn Any) -> Option<Self::Record> {
        None
    }

    /// Swaps its records for those of a `Vec`, if it is.
    #[doc(hidden)]
    fn swap_buffer(&mut self, _records: &mut dyn Any) {}
}

impl<T: Send> Batch for Vec<T> {
    type Record = T;

    fn size(&self) -> usize {
        self.len()
    }

    #[inline]
    fn rows(&mut self) -> Result<Rows<impl Iterator<Item = Row<T>>>, Error> {
        Ok(Rows::counted(self.drain(..)))
    }
}

/// A record or the reason that there is none, with its offset from the start of its [`Batch`].
pub type Row<T> = (u32, Result<T, BadRecord>);

/// The contents of a [`Batch`].
#[derive(Debug)]
pub struct Rows<I> {
    /// The number of the row at offset 0, such as its line. With `None`, the job counts records.
    pub first_number: Option<u64>,
    /// An iterator of [`Row`]s.
    pub rows: I,
}

impl Rows<()> {
    /// The rows of records that need no parsing.
    #[inline]
    pub fn counted<T>(records: impl Iterator<Item = T>) -> Rows<impl Iterator<Item = Row<T>>> {
        let rows = records.enumerate().map(|(offset, record)| (offset as u32, Ok(record)));
        Rows { first_number: None, rows }
    }
}
