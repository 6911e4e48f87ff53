//! The life of a connector's sink: a [`Stream`] for each folder, from the opening to the last commit.

use super::dispatch::Dispatch;
use super::shelf::{Errand, Shelf};
use super::stream::Stream;
use crate::Error;
use crate::checkpoint::Saved;
use crate::connector::place::{Layout, Output, cannot, changed, other_output};
use crate::connector::pledge::FolderPledge;
use crate::connector::roll::Part;
use crate::format::Encoder;
use crate::sink::{JobInfo, Prepared, Sheet, Specimen};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How much memory the records of all folders may take.
const MAX_BUFFERED: usize = 16 << 20;
/// How long a folder of an endless job may go without a record before its part is ended.
const MAX_QUIET: Duration = Duration::from_secs(600);

pub(in crate::connector) struct Writer<E> {
    streams: Vec<Stream<E>>,
    pub(super) out: Dispatch,
    /// The streams that have had a record since the last flush.
    busy: Vec<usize>,
    /// What the job has told us of its records, for each new encoder to learn.
    foresee: fn(&mut E),
    /// The rest is for partitions.
    by_folder: foldhash::HashMap<Arc<str>, usize>,
    /// No less than the size of all streams.
    buffered: usize,
    reviewed_at: Instant,
}

/// What a checkpoint keeps of a [`Writer`].
#[derive(Serialize, Deserialize)]
struct Kept<S, E> {
    place: S,
    layout: Layout,
    is_bounded: bool,
    /// Whether the job has written its last record.
    is_last: bool,
    streams: Vec<(S, E, Option<Part>)>,
    folders: Vec<FolderPledge>,
}

impl<E: Encoder> Writer<E> {
    /// `sole` is the encoder of an output that is not partitioned.
    pub(in crate::connector) fn open(
        place: &dyn Output,
        job: &JobInfo,
        sole: Option<E>,
        saved: Option<Saved>,
    ) -> Result<Self, Error> {
        let mut writer = Self {
            out: Dispatch::open(place, job, sole.is_none(), E::HAS_FOOTER)?,
            streams: Vec::from_iter(sole.map(|encoder| Stream::new("".into(), encoder, None))),
            busy: Vec::new(),
            foresee: |_| {},
            by_folder: Default::default(),
            buffered: 0,
            reviewed_at: Instant::now(),
        };
        match (saved, writer.out.layout) {
            (Some(saved), _) => writer.resume(saved.get()?)?,
            (None, Layout { is_partitioned: true, .. }) => {}
            (None, Layout { is_numbered: true, .. }) => drop(writer.out.settle(|shelf| shelf.add(""))?),
            (None, _) => drop(writer.streams[0].begin(&mut writer.out)?),
        }
        Ok(writer)
    }

    fn resume(&mut self, kept: Kept<String, E>) -> Result<(), Error> {
        let Kept { place, layout, is_bounded, is_last, streams, folders } = kept;
        let is_same =
            self.out.is_staged && (layout, is_bounded) == (self.out.layout, self.out.job.is_bounded);
        self.out
            .settle(|shelf| if is_same { shelf.resume(folders, is_last) } else { Err(other_output()) })?;
        // A finished output may have been moved, but one that is sent elsewhere would silently never appear.
        if is_last && place != self.out.name {
            let elsewhere = || changed(format!("the job had finished, and written {place}"));
            self.out.settle(|shelf| if shelf.has_output()? { Ok(()) } else { Err(elsewhere()) })?;
        }
        self.out.has_finished = is_last;
        self.streams =
            Vec::from_iter(streams.into_iter().map(|(name, it, part)| Stream::new(name.into(), it, part)));
        self.index_streams();
        Ok(())
    }

    fn index_streams(&mut self) {
        self.by_folder = self.streams.iter().map(|stream| Arc::clone(&stream.folder)).zip(0..).collect();
    }

    pub(in crate::connector) fn foresee<X: Specimen>(&mut self) {
        self.foresee = E::foresee::<X>;
        self.streams.iter_mut().for_each(|stream| stream.encoder.foresee::<X>());
    }

    /// A copy of the sole encoder, for another thread.
    pub(super) fn fork(&self) -> Option<E> {
        self.streams.first()?.encoder.fork()
    }

    #[inline]
    pub(super) fn write(
        &mut self,
        index: usize,
        encode: impl FnOnce(&mut E, &mut Vec<u8>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.streams[index].is_full() {
            self.make_room(index)?;
        }
        self.streams[index].append(&self.out, encode)
    }

    /// Writes `count` records that another thread has encoded for the sole stream.
    #[inline]
    pub(super) fn write_encoded(&mut self, sheet: &mut Sheet, mut count: usize) -> Result<(), Error> {
        while count > 0 {
            if self.streams[0].is_full() {
                self.make_room(0)?;
            }
            count -= self.streams[0].take(&self.out, sheet, count);
        }
        Ok(())
    }

    /// Writes a record of a partitioned output. `encoder` makes one for a new folder.
    #[inline]
    pub(in crate::connector) fn write_into(
        &mut self,
        folder: &str,
        encoder: impl FnOnce() -> E,
        encode: impl FnOnce(&mut E, &mut Vec<u8>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let index = self.by_folder.get(folder).copied().unwrap_or_else(|| self.add_stream(folder, encoder()));
        let before = self.streams[index].size();
        self.write(index, encode)?;
        self.buffered += self.streams[index].size().saturating_sub(before);
        if self.buffered > MAX_BUFFERED { self.shed() } else { Ok(()) }
    }

    #[cold]
    fn add_stream(&mut self, folder: &str, mut encoder: E) -> usize {
        (self.foresee)(&mut encoder);
        let (folder, index) = (Arc::from(folder), self.streams.len());
        self.by_folder.insert(Arc::clone(&folder), index);
        self.streams.push(Stream::new(folder, encoder, None));
        index
    }

    #[cold]
    fn make_room(&mut self, index: usize) -> Result<(), Error> {
        let stream = &mut self.streams[index];
        if !std::mem::replace(&mut stream.is_busy, true) {
            stream.used_at = self.out.layout.is_partitioned.then(Instant::now);
            self.busy.push(index);
        }
        stream.make_room(&mut self.out)
    }

    /// Gets the memory of all folders down to half of what they may take.
    #[cold]
    fn shed(&mut self) -> Result<(), Error> {
        for releases in [false, true] {
            if self.streams.iter().map(Stream::size).sum::<usize>() <= MAX_BUFFERED / 2 {
                break;
            }
            for stream in &mut self.streams {
                if releases {
                    stream.append(&self.out, E::release)?;
                }
                stream.ship(&mut self.out, false)?;
            }
        }
        self.buffered = self.streams.iter().map(Stream::size).sum();
        Ok(())
    }

    pub(in crate::connector) fn flush(&mut self) -> Result<(), Error> {
        // Nobody can see staged output yet, or read a part that lacks its footer, so there is no hurry.
        let is_awaited = !self.out.is_staged && !E::HAS_FOOTER;
        if self.busy.is_empty() || self.out.has_failed() || !(is_awaited || self.is_timed()) {
            return Ok(());
        }
        for index in self.busy.drain(..) {
            let stream = &mut self.streams[index];
            stream.pause();
            if is_awaited {
                stream.append(&self.out, E::release)?;
                stream.ship(&mut self.out, true)?;
            }
        }
        self.retire_quiet_folders()?;
        if is_awaited { self.out.settle(|_| Ok(())).map(drop) } else { Ok(()) }
    }

    /// Whether the clock can end a part.
    fn is_timed(&self) -> bool {
        self.out.roll.age.is_some() || self.retires()
    }

    fn retires(&self) -> bool {
        self.out.layout.is_partitioned && !self.out.job.is_bounded
    }

    /// Keeps an endless job's memory and checkpoints to the keys that are in use. No stream is busy.
    fn retire_quiet_folders(&mut self) -> Result<(), Error> {
        let age = self.out.roll.age.map(|age| Duration::from_millis(age.as_millis().unsigned_abs()));
        let most = age.map_or(MAX_QUIET, |age| age.min(MAX_QUIET));
        if !self.retires() || self.reviewed_at.elapsed() < most / 4 {
            return Ok(());
        }
        let now = Instant::now();
        let is_quiet = |stream: &mut Stream<E>| now - *stream.used_at.get_or_insert(now) >= most;
        let quiet: Vec<_> = self.streams.extract_if(.., is_quiet).collect();
        self.reviewed_at = now;
        self.index_streams();
        for mut stream in quiet {
            stream.complete(&mut self.out)?;
            self.out.send(&stream.folder, Errand::End)?;
            self.out.send(&stream.folder, Errand::Retire)?;
        }
        Ok(())
    }

    fn end_parts(&mut self) -> Result<(), Error> {
        self.streams.iter_mut().try_for_each(|stream| stream.complete(&mut self.out))?;
        self.out.settle(Shelf::end_all).map(drop)
    }

    pub(in crate::connector) fn finish(&mut self) -> Result<(), Error> {
        self.out.has_finished = true;
        self.end_parts()
    }

    pub(in crate::connector) fn prepare(&mut self) -> Result<Prepared, Error> {
        let (is_bounded, is_last) = (self.out.job.is_bounded, self.out.has_finished);
        if self.out.ends_parts_at_checkpoints {
            self.end_parts()?;
        }
        for stream in self.streams.iter_mut().filter(|stream| stream.part.is_some()) {
            // In a bounded job, rows that wait for their header go on waiting, or a checkpoint could change it.
            if !(is_bounded && self.out.is_staged) {
                stream.append(&self.out, E::release)?;
            }
            stream.ship(&mut self.out, true)?;
        }
        let is_staged = self.out.is_staged;
        let prepared = self.out.settle(|shelf| is_staged.then(|| shelf.prepare(is_last)).transpose())?;
        let Some((folders, chores)) = prepared.flatten() else { return Ok(Prepared::default()) };
        let streams =
            self.streams.iter().map(|stream| (&*stream.folder, &stream.encoder, stream.part)).collect();
        let name = self.out.name.clone();
        let prepared = Prepared::keeping(&Kept {
            place: &*name,
            layout: self.out.layout,
            is_bounded,
            is_last,
            streams,
            folders,
        })?
        .with_sync(move || chores().map_err(|cause| cannot("write", &name, &cause)));
        Ok(if is_bounded && !is_last { prepared.withheld() } else { prepared })
    }

    /// Commits the sink whose writer is in `slot`.
    pub(in crate::connector) fn commit(slot: &mut Option<Self>) -> Result<(), Error> {
        let committed = slot.as_mut().map_or(Ok(()), |writer| writer.out.settle(Shelf::commit).map(drop));
        // This closes a pipe, whose reader may be waiting for that.
        slot.take_if(|writer| !writer.out.job.has_checkpoints);
        committed
    }
}
