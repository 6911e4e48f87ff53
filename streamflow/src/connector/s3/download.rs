//! Reads one version of an object, with several ranges on their way at once.
//!
//! It reads further ahead the longer it is read in order, so a glance at a header or a footer costs little.

use super::client::{Client, Pending};
use bytes::{Buf, Bytes};
use futures_util::{TryStreamExt, future};
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectMeta};
use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

/// How far all the downloads of a source read ahead together.
const MAX_AHEAD: u64 = 64 << 20;
const MIN_RANGE_SIZE: u64 = 256 << 10;
const MAX_RANGE_SIZE: u64 = 8 << 20;
/// How many bytes are read ahead for each that has been read in order.
const GROWTH: u64 = 8;

/// Each download that is open holds a clone, and so they are counted.
pub(super) type Crowd = Arc<()>;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Version {
    pub(super) key: Key,
    pub(super) tag: Option<String>,
    pub(super) length: u64,
}

impl From<ObjectMeta> for Version {
    fn from(found: ObjectMeta) -> Self {
        Self { key: found.location, tag: found.e_tag, length: found.size }
    }
}

pub(super) struct Fetch {
    range: Range<u64>,
    bytes: Pending<VecDeque<Bytes>>,
}

impl Fetch {
    pub(super) fn start(client: &Client, version: &Version, range: Range<u64>) -> Self {
        let bytes = client.start(0, (version.clone(), range.clone()), |call, (version, range)| async move {
            let options =
                GetOptions { if_match: version.tag, range: Some(range.into()), ..Default::default() };
            let frames = call.store.get_opts(&version.key, options).await?.into_stream();
            frames
                .inspect_ok(|_| call.progress())
                .try_filter(|it| future::ready(!it.is_empty()))
                .try_collect()
                .await
        });
        Self { range, bytes }
    }

    fn wait(self) -> io::Result<VecDeque<Bytes>> {
        let frames = self.bytes.wait().map_err(|cause| match cause.kind() {
            ErrorKind::AlreadyExists => {
                io::Error::new(ErrorKind::NotFound, "it has been replaced since it was listed")
            }
            _ => cause,
        })?;
        let (got, wanted) =
            (frames.iter().map(|it| it.len() as u64).sum::<u64>(), self.range.end - self.range.start);
        if got == wanted {
            Ok(frames)
        } else {
            Err(io::Error::other(format!("{got} bytes came, not {wanted}")))
        }
    }
}

pub(super) struct Download {
    /// What follows `frames`, with no gap.
    ahead: VecDeque<Fetch>,
    frames: VecDeque<Bytes>,
    /// Where `frames` starts, and where `ahead` ends.
    span: Range<u64>,
    offset: u64,
    /// How much has been read since the last jump.
    streak: u64,
    /// Where the last buffer ends, and how far it had been decided to read ahead when that was first given.
    goal: u64,
    lead: u64,
    version: Version,
    client: Client,
    crowd: Crowd,
}

impl Download {
    pub(super) fn new(client: &Client, version: Version, first: Option<Fetch>, crowd: &Crowd) -> Self {
        Self {
            span: first.as_ref().map_or(0..0, |first| first.range.clone()),
            ahead: first.into_iter().collect(),
            frames: VecDeque::new(),
            offset: 0,
            streak: 0,
            goal: 0,
            lead: 0,
            version,
            client: client.clone(),
            crowd: Arc::clone(crowd),
        }
    }

    fn read_ahead(&mut self, wanted: u64) {
        let goal = self.offset + wanted;
        // A caller that is still filling one buffer has not shown that it will go on after that.
        if std::mem::replace(&mut self.goal, goal) != goal {
            self.lead = self.streak * GROWTH;
        }
        let share = (MAX_AHEAD / (Arc::strong_count(&self.crowd) as u64 - 1).max(1)).max(2 * MIN_RANGE_SIZE);
        while self.span.end < self.version.length.min(self.offset + self.lead.max(wanted).min(share)) {
            let (start, asked) = (self.span.end, self.streak + self.span.end - self.offset);
            let size = (asked * GROWTH).max(wanted).clamp(MIN_RANGE_SIZE, MAX_RANGE_SIZE.min(share / 2));
            // A range that straddles two parts of an upload costs the server both.
            let end = (start + 1).next_multiple_of(1 << size.ilog2());
            let end = if self.lead == 0 { end.min(goal.max(start + MIN_RANGE_SIZE)) } else { end };
            self.span.end = end.min(self.version.length);
            self.ahead.push_back(Fetch::start(&self.client, &self.version, start..self.span.end));
        }
    }

    fn forget(&mut self) {
        self.ahead.clear();
        self.frames.clear();
        (self.span, self.streak, self.lead) = (self.offset..self.offset, 0, 0);
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.offset >= self.version.length || buffer.is_empty() {
            return Ok(0);
        }
        if !(self.span.start..=self.span.end).contains(&self.offset) {
            self.forget();
        }
        self.read_ahead(buffer.len() as u64);
        loop {
            let Some(frame) = self.frames.front_mut() else {
                let next = self.ahead.pop_front().expect("the offset is within what has been asked for");
                self.frames = next.wait().inspect_err(|_| self.forget())?;
                continue;
            };
            let skipped = (self.offset - self.span.start).min(frame.len() as u64) as usize;
            let size = (frame.len() - skipped).min(buffer.len());
            buffer[..size].copy_from_slice(&frame[skipped..][..size]);
            frame.advance(skipped + size);
            self.frames.pop_front_if(|frame| frame.is_empty());
            self.span.start += (skipped + size) as u64;
            if size > 0 {
                (self.offset, self.streak) = (self.offset + size as u64, self.streak + size as u64);
                return Ok(size);
            }
        }
    }
}

impl Seek for Download {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(step) => self.version.length.checked_add_signed(step),
            SeekFrom::Current(step) => self.offset.checked_add_signed(step),
        };
        self.offset = offset.ok_or(ErrorKind::InvalidInput)?;
        Ok(self.offset)
    }
}
