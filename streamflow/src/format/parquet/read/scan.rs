//! Decodes a row group on the workers, a slab of rows at a time, so that its size does not matter.
//!
//! A column can only be decoded from start to end, but columns are independent. So each is a lane, which any
//! worker may take a step further. It works ahead in every lane that is free. A page takes longer to decompress than
//! a morsel takes to run, so the other workers would otherwise all be waiting for the same one.

use super::cell::Cell;
use super::pages::Pages;
use super::table::Contents;
use super::vector::Vector;
use crate::format::parquet::{Failure, guarded};
use crate::source::{BadRecord, Row, Rows};
use crate::{Error, ErrorKind};
use arrow_array::RecordBatch;
use parking_lot::{Mutex, MutexGuard};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use serde::Deserialize;
use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

const MAX_SLAB_ROWS: u64 = 4096;
/// About how much memory a slab may take. Wide rows get shorter slabs.
const SLAB_SIZE: u64 = 1 << 20;
/// Making a lane takes time for every column of the file, so in a very wide one, columns share lanes.
const MAX_LANES: usize = 64;
/// How much of the file is held for all columns together, besides their current pages.
const WINDOWS_SIZE: usize = 4 << 20;

pub(super) struct Scan {
    contents: Arc<Contents>,
    group: usize,
    pub(super) rows: Range<u64>,
    pages: Pages,
    slab_rows: u64,
    lanes: Vec<Mutex<Lane>>,
}

struct Lane {
    /// Of the plan.
    columns: Range<usize>,
    reader: Option<ParquetRecordBatchReader>,
    due: VecDeque<Arc<Slab>>,
    failure: Option<String>,
}

/// Some rows, as far as they have been decoded.
pub(super) struct Slab {
    pub(super) rows: Range<u64>,
    /// One for each lane.
    parts: Vec<OnceLock<Result<RecordBatch, String>>>,
    whole: OnceLock<Result<Vector, String>>,
}

impl Scan {
    pub(super) fn new(contents: &Arc<Contents>, group: usize, rows: Range<u64>) -> Result<Self, Failure> {
        let (stored, columns) = (contents.footer.metadata().row_group(group), &contents.plan.columns);
        let (mut stretches, mut size) = (Vec::new(), 1u64);
        for chunk in columns.iter().flat_map(|column| &column.leaves).map(|&leaf| stored.column(leaf)) {
            let start = u64::try_from(chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()))?;
            let end = start + u64::try_from(chunk.compressed_size())?;
            if end > contents.length || chunk.file_path().is_some_and(|path| !path.is_empty()) {
                return Err(format!("column `{}` lies outside the file", chunk.column_path().string()).into());
            }
            stretches.push(start..end);
            let decoded = chunk.num_values().saturating_mul(16).saturating_add(chunk.uncompressed_size());
            size = size.saturating_add(decoded.try_into()?);
        }
        let window_size = (WINDOWS_SIZE / stretches.len().max(1)).clamp(16 << 10, 1 << 20);
        let width = columns.len().div_ceil(MAX_LANES).max(1);
        let lanes = (0..columns.len()).step_by(width).map(|first| {
            let columns = first..columns.len().min(first + width);
            Mutex::new(Lane { columns, reader: None, due: VecDeque::new(), failure: None })
        });
        Ok(Self {
            contents: Arc::clone(contents),
            group,
            pages: Pages::new(&contents.file, stretches, window_size),
            slab_rows: (SLAB_SIZE / size.div_ceil(rows.end - rows.start)).clamp(1, MAX_SLAB_ROWS),
            rows,
            lanes: lanes.collect(),
        })
    }

    /// Has the slab from `row` on decoded after those before it, unless the row group ends there.
    pub(super) fn order(&self, row: u64) -> Option<Arc<Slab>> {
        let rows = Some(row..self.rows.end.min(row + self.slab_rows)).filter(|rows| !rows.is_empty())?;
        let parts = self.lanes.iter().map(|_| OnceLock::new()).collect();
        let slab = Arc::new(Slab { rows, parts, whole: OnceLock::new() });
        self.lanes.iter().for_each(|lane| lane.lock().due.push_back(Arc::clone(&slab)));
        Some(slab)
    }

    fn decode<'a>(&self, slab: &'a Slab) -> &'a Result<Vector, String> {
        loop {
            for (index, lane) in self.lanes.iter().enumerate() {
                while let Some(mut lane) = lane.try_lock()
                    && self.step(index, &mut lane)
                {
                    // A worker that waits for the lane may have been waiting for just this slab.
                    MutexGuard::unlock_fair(lane);
                }
            }
            let Some(lacking) = slab.parts.iter().position(|part| part.get().is_none()) else { break };
            drop(self.lanes[lacking].lock());
        }
        slab.whole.get_or_init(|| {
            let mut arrays = Vec::new();
            for part in &slab.parts {
                arrays.extend_from_slice(part.wait().as_ref().map_err(String::clone)?.columns());
            }
            guarded(|| Ok(Vector::of_rows(&self.contents, &arrays)))
        })
    }

    /// Decodes the next slab of a lane, and says whether one was due.
    fn step(&self, index: usize, lane: &mut Lane) -> bool {
        let Some(slab) = lane.due.pop_front() else { return false };
        let part = lane.failure.clone().map(Err).unwrap_or_else(|| {
            guarded(|| self.next_part(lane, &slab.rows)).map_err(|cause| {
                let columns = self.contents.plan.columns[lane.columns.clone()].iter();
                let names = Vec::from_iter(columns.map(|column| column.name.as_str())).join("` or `");
                format!(
                    "column `{names}` is unreadable in rows {} to {}: {cause}",
                    slab.rows.start + 1,
                    slab.rows.end
                )
            })
        });
        lane.failure = part.as_ref().err().cloned();
        slab.parts[index].get_or_init(|| part);
        true
    }

    fn next_part(&self, lane: &mut Lane, rows: &Range<u64>) -> Result<RecordBatch, Failure> {
        let Contents { footer, plan, .. } = &*self.contents;
        let reader = match &mut lane.reader {
            Some(reader) => reader,
            none => {
                let leaves = plan.columns[lane.columns.clone()].iter().flat_map(|column| &column.leaves);
                let builder =
                    ParquetRecordBatchReaderBuilder::new_with_metadata(self.pages.clone(), footer.clone())
                        .with_row_groups(vec![self.group])
                        .with_projection(ProjectionMask::leaves(footer.parquet_schema(), leaves.copied()))
                        .with_batch_size(self.slab_rows as usize);
                none.insert(match usize::try_from(rows.start - self.rows.start)? {
                    0 => builder.build()?,
                    skipped => builder.with_offset(skipped).build()?,
                })
            }
        };
        let part = reader.next().transpose()?.filter(|part| {
            (part.num_rows() as u64, part.num_columns()) == (rows.end - rows.start, lane.columns.len())
        });
        Ok(part.ok_or("it does not have as many rows as the footer says")?)
    }
}

/// The rows of one batch.
#[derive(Default)]
pub struct Portion {
    /// Until the rows have been asked for, so that an idle batch keeps no file open.
    scan: Option<Arc<Scan>>,
    slab: Option<Arc<Slab>>,
    rows: Range<u64>,
}

/// The file's name, all rows of a slab, and where a morsel's rows are among those.
type Loaded<'a> = (Arc<str>, &'a Vector, Range<usize>);

impl Portion {
    pub(super) fn new(scan: Arc<Scan>, slab: Arc<Slab>, rows: Range<u64>) -> Self {
        Self { scan: Some(scan), slab: Some(slab), rows }
    }

    pub(crate) fn size(&self) -> usize {
        (self.rows.end - self.rows.start) as usize
    }

    /// Decodes the rows.
    fn load(&mut self) -> Result<Option<Loaded<'_>>, Error> {
        let rows = std::mem::take(&mut self.rows);
        let (Some(scan), Some(slab)) = (self.scan.take(), &self.slab) else { return Ok(None) };
        let name = Arc::clone(&scan.contents.name);
        let vector = scan.decode(slab).as_ref().map_err(|cause| {
            let cause = io::Error::new(io::ErrorKind::InvalidData, format!("cannot read {name}: {cause}"));
            Error::of(ErrorKind::Io, cause).nowhere()
        })?;
        let within = |row| (row - slab.rows.start) as usize;
        Ok(Some((name, vector, within(rows.start)..within(rows.end))))
    }

    #[inline]
    pub(crate) fn records<'r, T: Deserialize<'r>>(
        &'r mut self,
    ) -> Result<Rows<impl Iterator<Item = Row<T>>>, Error> {
        let first = self.rows.start + 1;
        let (name, vector, rows) = self.load()?.unwrap_or_else(|| ("".into(), Vector::none(), 0..0));
        let rows = rows.zip(0..).map(move |(row, offset): (usize, u32)| {
            let record = read(Cell::new(vector, row), &name, first + u64::from(offset));
            (offset, record)
        });
        Ok(Rows { first_number: Some(first), rows })
    }
}

#[inline]
fn read<'r, T: Deserialize<'r>>(cell: Cell<'r, '_>, file: &str, number: u64) -> Result<T, BadRecord> {
    loop {
        match T::deserialize(cell) {
            Ok(record) => return Ok(record),
            Err(fault) if fault.asks_for_retry() => {}
            Err(fault) => return Err(fault.into_bad_record(file, number, cell)),
        }
    }
}
