//! The files of a Parquet source, each a split, and which of them is read next.
//!
//! Without a watermark, they are read in order of name. With one, a few rows of each show where it starts, and then
//! the one that is furthest behind goes first.

use crate::Error;
use crate::checkpoint::Saved;
use crate::connector::fingerprint::Fingerprint;
use crate::connector::input::{Seekable, Stream};
use crate::connector::listing::{Listed, Listing, Object, Scope};
use crate::connector::place::{cannot, changed};
use crate::format::{Parquet, Portion, Table};
use crate::source::{Request, Split, Splits, Status, share};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, VecDeque};
use std::io::{self, SeekFrom};
use std::sync::Arc;

/// Each holds a page of every column that is read.
const MAX_OPEN: usize = 16;
const PREFETCHED: usize = 16;
/// How many rows are read to learn where a file starts in event time. That doubles until it is known.
const PEEK_ROWS: u64 = 16;
/// How many rows a file gives once it has been opened again, which means decoding its way back into a page.
const STINT_ROWS: u64 = 32 << 10;

/// What a checkpoint keeps of a file.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Memo {
    pub(super) object: Object,
    read: u64,
    /// Once it has been opened: how many rows it has, and what it is known by unless it has a tag.
    seen: Option<(u64, Option<Fingerprint>)>,
}

impl Memo {
    fn is_done(&self) -> bool {
        self.seen.is_some_and(|(rows, _)| self.read == rows)
    }

    /// What the file is known by. It is refused if that has changed.
    fn identify(&self, bytes: &mut Box<dyn Seekable>, now: &Object) -> io::Result<Option<Fingerprint>> {
        let print = now.tag.is_none().then(|| Fingerprint::of(bytes, 0..now.length)).transpose()?;
        match self.seen {
            Some((_, known)) if (known, &self.object.tag) != (print, &now.tag) => {
                Err(changed("it has been replaced or edited"))
            }
            _ => Ok(print),
        }
    }
}

#[derive(Default)]
pub(in crate::connector) struct Tables {
    format: Parquet,
    name: String,
    listing: Option<Arc<dyn Listing>>,
    /// The file of a place that is one file, until it is opened.
    sole: Option<Box<dyn Seekable>>,
    /// By the index of their splits.
    files: Vec<Memo>,
    /// The first that is not done.
    first: usize,
    /// The least recently read comes first.
    open: VecDeque<(usize, Table)>,
    /// The file that is read on whatever the time, and up to which row.
    stint: Option<(usize, u64)>,
}

impl Tables {
    pub(super) fn open(
        name: &str,
        format: Parquet,
        stream: Stream,
        restored: Option<Vec<Memo>>,
        splits: &mut Splits,
    ) -> Result<Self, Error> {
        let mut tables =
            Self { format, name: name.to_owned(), files: restored.unwrap_or_default(), ..Self::default() };
        let refuse = |problem| Err(Error::setup(format!("cannot read {name} as Parquet: {problem}")));
        let objects = match stream {
            Stream::Stored { mut bytes, .. } => {
                let length = bytes.seek(SeekFrom::End(0)).map_err(|cause| cannot("read", name, &cause))?;
                tables.sole = Some(bytes);
                vec![Object { length, ..Object::default() }]
            }
            Stream::Listed(Listed { listing, scope: Scope::Fixed(objects) }) => {
                tables.listing = Some(listing);
                objects
            }
            Stream::Listed(_) => return refuse("`watch` and `follow` are for text formats"),
            _ => {
                return refuse(
                    "it cannot seek, and a Parquet file is read from its end; save it to a file first",
                );
            }
        };
        if objects.is_empty() && tables.files.is_empty() {
            let problem = "no file is there or matches, other than hidden and temporary ones";
            return Err(cannot("read", name, &io::Error::new(io::ErrorKind::NotFound, problem)));
        }
        tables.stock(objects)?;
        match tables.listing {
            Some(_) => drop(splits.redeclare()),
            None => splits.add_sole(name),
        }
        (splits.all.len()..tables.files.len()).for_each(|index| _ = splits.add(tables.name_of(index)));
        let done = tables.files.iter().zip(0..).filter(|(file, _)| file.is_done());
        done.for_each(|(_, index)| splits.finish(Split(index)));
        (0..PREFETCHED).for_each(|index| tables.prefetch(index));
        // What is wrong with the first file is most likely wrong with all, so it is said before any sink is open.
        if let Some(index) = tables.first_undone() {
            tables.table(index).map(drop).map_err(|cause| cannot("read", &tables.name_of(index), &cause))?;
            if tables.files[index].is_done() {
                tables.close(index, splits);
            }
        }
        Ok(tables)
    }

    /// Checks the `objects` against the files of a checkpoint, and adds the others in order of name.
    fn stock(&mut self, objects: Vec<Object>) -> Result<(), Error> {
        let mut listed: BTreeMap<_, _> = objects.into_iter().map(|it| (it.key.clone(), it)).collect();
        if self.files.iter().any(|file| file.object.key.is_empty() != self.listing.is_none()) {
            let problem = changed("whether it is one file has changed since the checkpoint");
            return Err(cannot("resume reading", &self.name, &problem));
        }
        for index in 0..self.files.len() {
            self.recognize(index, listed.remove(&self.files[index].object.key))
                .map_err(|cause| cannot("resume reading", &self.name_of(index), &cause))?;
        }
        self.files.extend(listed.into_values().map(|object| Memo { object, ..Memo::default() }));
        Ok(())
    }

    fn recognize(&mut self, index: usize, found: Option<Object>) -> io::Result<()> {
        let file = &mut self.files[index];
        let Some(object) = found else {
            return if file.is_done() { Ok(()) } else { Err(changed("it is gone")) };
        };
        if file.read == 0 {
            file.seen = None;
        } else if let Some(bytes) = &mut self.sole {
            file.identify(bytes, &object)?;
        } else if let Some(listing) = self.listing.as_ref().filter(|_| !object.is_as(&file.object)) {
            file.identify(&mut listing.open(&object)?, &object)?;
        }
        file.object = object;
        Ok(())
    }

    fn name_of(&self, index: usize) -> String {
        self.listing.as_ref().map_or_else(|| self.name.clone(), |it| it.name(&self.files[index].object.key))
    }

    fn prefetch(&self, index: usize) {
        if let Some((listing, file)) =
            self.listing.as_ref().zip(self.files.get(index).filter(|it| !it.is_done()))
        {
            listing.prefetch(&file.object);
        }
    }

    fn first_undone(&mut self) -> Option<usize> {
        self.first += self.files[self.first..].iter().take_while(|file| file.is_done()).count();
        (self.first < self.files.len()).then_some(self.first)
    }

    /// Opens a file, unless it is open.
    fn table(&mut self, index: usize) -> io::Result<&mut Table> {
        let place = self.open.iter().rposition(|(open, _)| *open == index);
        let table = match place.and_then(|place| self.open.remove(place)) {
            Some((_, table)) => table,
            None => {
                self.open.drain(..(self.open.len() + 1).saturating_sub(MAX_OPEN));
                self.prefetch(index + PREFETCHED);
                let (name, file) = (self.name_of(index), &mut self.files[index]);
                let mut bytes = match &self.listing {
                    Some(listing) => listing.open(&file.object)?,
                    None => self.sole.take().expect("the only file stays open until it is done"),
                };
                let print = file.identify(&mut bytes, &file.object)?;
                let table = Table::open(&self.format, name, bytes, file.object.length)?;
                file.seen = Some((table.rows(), print));
                self.stint = (file.read > 0).then_some((index, file.read + STINT_ROWS));
                table
            }
        };
        Ok(&mut self.open.push_back_mut((index, table)).1)
    }

    fn close(&mut self, index: usize, splits: &mut Splits) {
        splits.finish(Split(index as u32));
        self.open.retain(|(open, _)| *open != index);
    }

    pub(super) fn read(&mut self, batch: &mut Portion, request: &mut Request<'_>) -> Result<Status, Error> {
        *batch = Portion::default();
        let splits = &mut *request.splits;
        let Some(first) = self.first_undone() else { return Ok(Status::End) };
        let stint =
            self.stint.filter(|&(index, end)| self.files[index].read < end && !self.files[index].is_done());
        let index = match stint {
            _ if !splits.is_timed => first,
            Some((index, _)) => index,
            None => splits.furthest_behind().map_or(first, Split::index),
        };
        let row = self.files[index].read;
        let is_a_peek = splits.is_timed && self.files.len() > 1 && splits.all[index].progress == i64::MIN;
        let most = if is_a_peek { request.limit.min(row.max(PEEK_ROWS) as usize) } else { request.limit };
        let dealt = self
            .table(index)
            .and_then(|table| (row < table.rows()).then(|| table.deal(row, most)).transpose());
        if let Some(portion) = dealt.map_err(|cause| cannot("read", &self.name_of(index), &cause))? {
            self.files[index].read += portion.size() as u64;
            *batch = portion;
            splits.select(Split(index as u32));
        }
        if self.files[index].is_done() {
            self.close(index, splits);
        }
        Ok(if self.first_undone().is_some() { Status::More } else { Status::End })
    }

    pub(super) fn position(&self) -> Result<Saved, Error> {
        Saved::of(&self.files)
    }

    pub(super) fn progress(&self) -> f64 {
        let (read, left) = self.files.iter().fold((0.0, 0.0), |(read, left), file| {
            let part = file.seen.map_or(0.0, |(rows, _)| share(file.read as f64, (rows - file.read) as f64));
            (read + part * file.object.length as f64, left + (1.0 - part) * file.object.length as f64)
        });
        share(read, left)
    }
}
