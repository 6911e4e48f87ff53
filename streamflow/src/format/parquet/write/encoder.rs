//! Cuts records into row groups, and has them encoded while the next ones fill.
//!
//! A row group is appended when a fixed number of later ones are full, however early it was ready. So the bytes,
//! and where a part ends, depend neither on threads nor on checkpoints.

use super::column::Column;
use super::footer::Footer;
use super::group::{Group, MAGIC};
use super::ser::write_record;
use crate::Error;
use crate::format::parquet::{Parquet, guarded};
use crate::format::{Encode, Encoder};
use crate::sink::Specimen;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::VecDeque;
use std::panic::catch_unwind;
use std::sync::{Arc, OnceLock};
use std::{mem, thread};

const MAX_ROWS: usize = 128 << 10;
/// How much memory the records of a row group may take, and how little, even in small parts.
const MAX_SIZE: usize = 8 << 20;
const MIN_SIZE: usize = 16 << 10;
/// How many row groups wait to be appended.
const LAG: usize = 3;

#[derive(Default, Serialize, Deserialize)]
pub struct RowGroups {
    records: Column,
    /// How many of those are whole. An error or panic in `Serialize` leaves a part of one more.
    rows: usize,
    is_torn: bool,
    size: usize,
    /// Each with the size of its records.
    waiting: VecDeque<(usize, Pending)>,
    footer: Footer,
    #[serde(skip)]
    max_size: usize,
    #[serde(skip)]
    threads: usize,
    #[serde(skip)]
    foresight: Option<fn() -> Option<Column>>,
}

/// A row group that is or will be encoded. A checkpoint waits for it.
struct Pending(Arc<OnceLock<Result<Group, String>>>);

impl Serialize for Pending {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.wait().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Pending {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Result::deserialize(deserializer).map(|group| Self(Arc::new(group.into())))
    }
}

impl<R: Serialize> Encode<R> for Parquet {
    #[inline]
    fn encode(groups: &mut RowGroups, record: &R, out: &mut Vec<u8>) -> Result<(), Error> {
        groups.mend();
        groups.is_torn = true;
        groups.size += write_record(&mut groups.records, record).map_err(Error::new)?;
        (groups.rows, groups.is_torn) = (groups.rows + 1, false);
        if groups.rows == MAX_ROWS || groups.size >= groups.max_size { groups.cut(out) } else { Ok(()) }
    }
}

impl RowGroups {
    #[inline]
    fn mend(&mut self) {
        if mem::take(&mut self.is_torn) {
            self.records.truncate(self.rows);
        }
    }

    /// The records so far, and their size.
    fn take(&mut self, expects_more: bool) -> (Column, usize) {
        self.mend();
        self.rows = 0;
        let next = self.records.emptied(expects_more);
        (mem::replace(&mut self.records, next), mem::take(&mut self.size))
    }

    #[cold]
    fn cut(&mut self, out: &mut Vec<u8>) -> Result<(), Error> {
        let (records, size) = self.take(true);
        if let Some((_, earlier)) = self.waiting.iter().nth_back(self.threads.saturating_sub(1)) {
            earlier.0.wait();
        }
        self.append_until(LAG - 1, out)?;
        self.start(records, size, self.threads > 1 && size >= MAX_SIZE / 64)
    }

    fn start(&mut self, records: Column, size: usize, is_elsewhere: bool) -> Result<(), Error> {
        let group = Arc::new(OnceLock::new());
        let pending = Pending(Arc::clone(&group));
        let encode = move || _ = group.set(guarded(|| Group::encode(records)));
        if is_elsewhere {
            thread::Builder::new().name("streamflow-encode".to_owned()).spawn(encode).map_err(Error::new)?;
        } else {
            encode();
        }
        self.waiting.push_back((size, pending));
        Ok(())
    }

    fn append_until(&mut self, most_waiting: usize, out: &mut Vec<u8>) -> Result<(), Error> {
        while self.waiting.len() > most_waiting {
            // One that has failed stays, so that no footer is ever written without it.
            let group = self.waiting[0].1.0.wait().as_ref().map_err(|cause| Error::new(cause.clone()))?;
            self.footer.add(group.note.clone(), &group.pages, out);
            self.waiting.pop_front();
        }
        Ok(())
    }
}

impl Encoder for RowGroups {
    const HAS_FOOTER: bool = true;

    fn fit(&mut self, threads: usize, part_size: Option<u64>) {
        // A part overshoots its size by the row groups that wait.
        let share = part_size.map_or(u64::MAX, |size| size / LAG as u64);
        (self.threads, self.max_size) = (threads, share.clamp(MIN_SIZE as u64, MAX_SIZE as u64) as usize);
    }

    fn foresee<X: Specimen>(&mut self) {
        self.foresight = Some(columns_of::<X>);
    }

    #[inline]
    fn held(&self) -> usize {
        self.size + self.waiting.iter().map(|(size, _)| size).sum::<usize>()
    }

    fn release(&mut self, out: &mut Vec<u8>) -> Result<(), Error> {
        if self.rows > 0 {
            let (records, size) = self.take(false);
            self.start(records, size, false)?;
        }
        self.append_until(0, out)
    }

    fn repeat_header(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(MAGIC);
    }

    fn end_part(&mut self, out: &mut Vec<u8>) -> Result<(), Error> {
        let (mut records, size) = self.take(false);
        // Only for this part, since a made-up value may be of another type than a real one that is yet to come.
        if let Some(foreseen) = self.foresight.filter(|_| !records.is_known()).and_then(|foresee| foresee()) {
            records.complete_from(&foreseen);
        }
        self.start(records, size, false)?;
        self.append_until(0, out)?;
        guarded(|| mem::take(&mut self.footer).write(out)).map_err(Error::new)
    }
}

/// The user's code never expected a made-up value, so a panic only means that it shows nothing.
fn columns_of<X: Specimen>() -> Option<Column> {
    let learn = || {
        let mut columns = Column::default();
        write_record(&mut columns, &X::make()?).ok().map(|_| columns)
    };
    catch_unwind(learn).ok()?
}
