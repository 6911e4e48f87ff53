//! An open file, whose rows are dealt out in order.

use super::pages::{Handle, Pages};
use super::plan::Plan;
use super::scan::{Portion, Scan, Slab};
use super::schema::typed;
use crate::format::Seekable;
use crate::format::parquet::{Failure, Parquet, guarded};
use parking_lot::Mutex;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::reader::ChunkReader;
use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

/// How many slabs may be decoded before their rows are due: more than a round takes.
const MAX_SLABS_AHEAD: usize = 8;
/// The length of the footer and the magic number.
const TAIL_SIZE: u64 = 8;

/// What is known of a file once its footer has been read.
pub(super) struct Contents {
    pub(super) name: Arc<str>,
    pub(super) file: Handle,
    pub(super) length: u64,
    pub(super) footer: ArrowReaderMetadata,
    pub(super) plan: Plan,
}

pub(crate) struct Table {
    contents: Arc<Contents>,
    /// The number of rows before each row group, and then in all.
    starts: Vec<u64>,
    scan: Option<Arc<Scan>>,
    slabs: VecDeque<Arc<Slab>>,
    /// How many have been dealt in full.
    spent_slabs: usize,
}

impl Table {
    pub(crate) fn open(
        format: &Parquet,
        name: String,
        file: Box<dyn Seekable>,
        length: u64,
    ) -> io::Result<Self> {
        let invalid = |problem| io::Error::new(io::ErrorKind::InvalidData, problem);
        let file = Arc::new(Mutex::new(file));
        let footer = guarded(|| footer_of(&Pages::new(&file, Vec::from_iter(Some(0..length)), 0), length));
        let footer = footer.map_err(invalid)?;
        let (starts, footer) = guarded(|| {
            let footer = ParquetMetaDataReader::decode_metadata(&footer)?;
            let mut starts = vec![0u64];
            for group in footer.row_groups() {
                let end = starts[starts.len() - 1].checked_add(group.num_rows().try_into()?);
                starts.push(end.ok_or("it counts too many rows")?);
            }
            // Some old writers leave the total at 0.
            let total = footer.file_metadata().num_rows().try_into()?;
            if total != 0 && starts.last() != Some(&total) {
                return Err("its counts of rows do not add up".into());
            }
            Ok((starts, typed(footer)?))
        })
        .map_err(|cause| invalid(format!("its footer is damaged or not supported: {cause}")))?;
        // A file without rows may have been written without knowing its columns.
        let record = if starts.last() == Some(&0) { &Default::default() } else { &*format.record };
        let plan = Plan::new(record, footer.schema().fields(), &name).map_err(invalid)?;
        let contents = Arc::new(Contents { name: name.into(), file, length, footer, plan });
        Ok(Self { contents, starts, scan: None, slabs: VecDeque::new(), spent_slabs: 0 })
    }

    pub(crate) fn rows(&self) -> u64 {
        self.starts[self.starts.len() - 1]
    }

    /// From 1 to `most` rows from `row` on, which is where the last call ended, if there was one.
    pub(crate) fn deal(&mut self, row: u64, most: usize) -> io::Result<Portion> {
        self.spent_slabs += usize::from(self.slabs.pop_front_if(|slab| slab.rows.end == row).is_some());
        let scan = match self.scan.take().filter(|scan| scan.rows.contains(&row)) {
            Some(scan) => scan,
            None => {
                let group = self.starts.partition_point(|&start| start <= row) - 1;
                let scan =
                    guarded(|| Scan::new(&self.contents, group, self.starts[group]..self.starts[group + 1]));
                Arc::new(scan.map_err(|cause| io::Error::other(format!("its footer is damaged: {cause}")))?)
            }
        };
        // Few at first, since a file that is only looked into may soon be closed again.
        while self.slabs.len() <= MAX_SLABS_AHEAD.min(self.spent_slabs / 2)
            && let Some(slab) = scan.order(self.slabs.back().map_or(row, |slab| slab.rows.end))
        {
            self.slabs.push_back(slab);
        }
        self.scan = Some(Arc::clone(&scan));
        let slab = Arc::clone(&self.slabs[0]);
        let end = slab.rows.end.min(row.saturating_add(most as u64));
        Ok(Portion::new(scan, slab, row..end))
    }
}

fn footer_of(file: &Pages, length: u64) -> Result<bytes::Bytes, Failure> {
    if length == 0 {
        return Err("it is empty, and so not a Parquet file".into());
    }
    let end = length.saturating_sub(TAIL_SIZE);
    match file.get_bytes(end, (length - end) as usize)?[..] {
        [a, b, c, d, b'P', b'A', b'R', b'1'] => {
            let size = u32::from_le_bytes([a, b, c, d]);
            let start =
                end.checked_sub(size.into()).ok_or("it is damaged: its footer is longer than the file")?;
            Ok(file.get_bytes(start, size as usize)?)
        }
        [.., b'P', b'A', b'R', b'E'] => Err("it is encrypted, which is not supported".into()),
        _ if file.get_bytes(0, length.min(4) as usize)? == b"PAR1"[..] => {
            Err("it has no footer, so it is truncated or still being written".into())
        }
        _ => Err("it is not a Parquet file".into()),
    }
}
