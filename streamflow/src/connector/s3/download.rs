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
use std::sync::{Arc, Weak};

/// How far all the downloads of a source read ahead together.
const MAX_AHEAD: u64 = 64 << 20;
const MIN_RANGE_SIZE: u64 = 256 << 10;
const MAX_RANGE_SIZE: u64 = 8 << 20;
/// How many bytes are read ahead for each that has been read in order, if an object has one lane.
const SOLE_GROWTH: u64 = 8;
const MAX_LANES: usize = 64;

/// Each lane of a source holds a weak reference, and so they are counted.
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
    /// The one that was read last is at the back.
    lanes: VecDeque<Lane>,
    offset: u64,
    version: Version,
    client: Client,
    crowd: Crowd,
}

/// A stretch that is being read in order. A reader of columns takes turns with one for each.
struct Lane {
    /// What follows `frames`, with no gap.
    ahead: VecDeque<Fetch>,
    frames: VecDeque<Bytes>,
    /// Where `frames` starts, and where `ahead` ends.
    span: Range<u64>,
    /// How much has been read from it.
    streak: u64,
    /// Where the last buffer ends, and how far it had been decided to read ahead when that was first given.
    goal: u64,
    lead: u64,
    _member: Weak<()>,
}

impl Download {
    pub(super) fn new(client: &Client, version: Version, first: Option<Fetch>, crowd: &Crowd) -> Self {
        let lanes = first.map(|first| Lane {
            span: first.range.clone(),
            ahead: [first].into(),
            ..Lane::at(0, crowd)
        });
        Self {
            lanes: lanes.into_iter().collect(),
            offset: 0,
            version,
            client: client.clone(),
            crowd: crowd.clone(),
        }
    }

    fn take_lane(&mut self) -> Lane {
        let (lanes, offset) = (&mut self.lanes, self.offset);
        let found = lanes.iter().rposition(|lane| lane.span.start == offset);
        let found = found.or_else(|| lanes.iter().rposition(|lane| lane.span.contains(&offset)));
        found.and_then(|index| lanes.remove(index)).unwrap_or_else(|| {
            lanes.drain(..lanes.len().saturating_sub(MAX_LANES - 1));
            Lane::at(offset, &self.crowd)
        })
    }

    fn read_ahead(&self, lane: &mut Lane, wanted: u64) {
        let (goal, growth) = (self.offset + wanted, if self.lanes.is_empty() { SOLE_GROWTH } else { 1 });
        // A caller that is still filling one buffer has not shown that it will go on after that.
        if std::mem::replace(&mut lane.goal, goal) != goal {
            lane.lead = lane.streak * growth;
        }
        let share = (MAX_AHEAD / Arc::weak_count(&self.crowd) as u64).max(2 * MIN_RANGE_SIZE);
        while lane.span.end < self.version.length.min(self.offset + lane.lead.max(wanted).min(share)) {
            let (start, asked) = (lane.span.end, lane.streak + lane.span.end - self.offset);
            let size = (asked * growth).max(wanted).clamp(MIN_RANGE_SIZE, MAX_RANGE_SIZE.min(share / 2));
            let end = match lane.lead {
                0 => (start + size).min(goal.max(start + MIN_RANGE_SIZE)),
                // A range that straddles two parts of an upload costs the server both.
                _ => (start + 1).next_multiple_of(1 << size.ilog2()),
            };
            lane.span.end = end.min(self.version.length);
            lane.ahead.push_back(Fetch::start(&self.client, &self.version, start..lane.span.end));
        }
    }
}

impl Lane {
    fn at(offset: u64, crowd: &Crowd) -> Self {
        let (ahead, frames) = Default::default();
        Self {
            ahead,
            frames,
            span: offset..offset,
            streak: 0,
            goal: 0,
            lead: 0,
            _member: Arc::downgrade(crowd),
        }
    }

    /// `offset` is within its span, and `buffer` is not empty.
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let Some(frame) = self.frames.front_mut() else {
                self.frames = self.ahead.pop_front().expect("the offset has been asked for").wait()?;
                continue;
            };
            let skipped = (offset - self.span.start).min(frame.len() as u64) as usize;
            let size = (frame.len() - skipped).min(buffer.len());
            buffer[..size].copy_from_slice(&frame[skipped..][..size]);
            frame.advance(skipped + size);
            self.frames.pop_front_if(|frame| frame.is_empty());
            self.span.start += (skipped + size) as u64;
            if size > 0 {
                self.streak += size as u64;
                return Ok(size);
            }
        }
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.offset >= self.version.length || buffer.is_empty() {
            return Ok(0);
        }
        let mut lane = self.take_lane();
        self.read_ahead(&mut lane, buffer.len() as u64);
        let size = lane.read_at(self.offset, buffer)?;
        self.offset += size as u64;
        self.lanes.extend((self.offset < self.version.length).then_some(lane));
        Ok(size)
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
