//! What one lane sends on: a *run* of records for each later stage and each lane of the cluster.

use super::head::{Head, HeadWriter};
use super::routes::Routes;
use super::wire::{Put, unwritable};
use crate::checkpoint::codec::Encoder;
use crate::error::{Error, Flow};
use crate::runtime::blame;
use crate::time::clock::Crest;
use serde::{Deserialize, Serialize};

/// Records in order of position.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Run {
    /// Among the epochs of its tick.
    pub(crate) epoch: usize,
    pub(crate) stage: usize,
    pub(super) lane: usize,
    #[serde(with = "serde_bytes")]
    pub(super) heads: Vec<u8>,
    #[serde(with = "serde_bytes")]
    pub(super) values: Vec<u8>,
}

/// One input of a step.
#[derive(Clone, Copy)]
pub struct Address {
    pub step: &'static str,
    pub stage: usize,
    pub tag: u32,
}

/// Which lanes get a record.
#[derive(Clone, Copy)]
pub enum To {
    /// The owner of this hash.
    Key(u64),
    Tail,
    /// Each in turn.
    Next,
    Here,
    All,
}

/// Aligned so that no two threads share a cache line.
#[repr(align(128))]
pub struct Parcel {
    routes: Routes,
    /// Among those of the cluster, and among those of this process.
    pub(super) lane: usize,
    worker: usize,
    /// By stage and lane.
    runs: Vec<Option<Box<(HeadWriter, Encoder)>>>,
    position: u64,
    cause: u64,
    /// 1 in the first stage, where each record takes a position.
    stride: u64,
    dealt: usize,
    /// The records whose time is the highest of their morsel so far, each tagged with its clock.
    pub(crate) rises: Vec<Head>,
    /// The time and the cause of the first record of each entry of a draft, by its stamp.
    pub(crate) firsts: Vec<(i64, u64)>,
    /// From sending a draft, where nothing could be returned.
    pub(crate) failure: Option<Error>,
}

impl Parcel {
    pub(super) fn new(routes: &Routes, stages: usize, lane: usize, worker: usize) -> Self {
        Self {
            routes: routes.clone(),
            lane,
            worker,
            runs: (0..stages * routes.lanes()).map(|_| None).collect(),
            position: 0,
            cause: 0,
            stride: 0,
            dealt: lane,
            rises: Vec::new(),
            firsts: Vec::new(),
            failure: None,
        }
    }

    pub(crate) fn worker(&self) -> usize {
        self.worker
    }

    pub(crate) fn begin_morsel(&mut self, id: u32) {
        (self.position, self.cause, self.stride) = (u64::from(id) << 32, u64::from(id) << 32, 1);
    }

    /// Makes what is sent next the result of something that has arrived.
    #[inline(always)]
    pub(super) fn follow(&mut self, position: u64, cause: u64) {
        (self.position, self.cause, self.stride) = (position, cause, 0);
    }

    #[inline(always)]
    pub(crate) fn cause(&self, offset: u32) -> u64 {
        self.cause + u64::from(offset)
    }

    #[inline(always)]
    fn head(&mut self, tag: u32, (time, cause): (i64, u64)) -> Head {
        self.position += self.stride;
        Head { tag, position: self.position, cause, time }
    }

    #[inline]
    pub fn note_rise(&mut self, crest: &Crest, time: i64, offset: u32) {
        let head = self.head(crest.clock as u32, (time, self.cause(offset)));
        self.rises.push(head);
    }

    #[inline]
    pub fn send<T>(
        &mut self,
        address: Address,
        to: To,
        (time, offset): (i64, u32),
        wire: impl Put<T>,
        record: &T,
    ) -> Flow {
        self.send_with(address, to, (time, self.cause(offset)), |values| wire.put(record, values))
    }

    #[inline]
    pub(crate) fn send_with(
        &mut self,
        Address { step, stage, tag }: Address,
        to: To,
        time_and_cause: (i64, u64),
        put: impl Fn(&mut Encoder) -> Flow,
    ) -> Flow {
        let (head, lanes) = (self.head(tag, time_and_cause), self.routes.lanes());
        let (first, count) = match to {
            To::Key(hash) => (self.routes.lane_of(hash), 1),
            To::Tail => (0, 1),
            To::Here => (self.lane, 1),
            To::All => (0, lanes),
            To::Next => {
                self.dealt = if self.dealt + 1 == lanes { 0 } else { self.dealt + 1 };
                (self.dealt, 1)
            }
        };
        for run in &mut self.runs[stage * lanes + first..][..count] {
            let (heads, values) = &mut **run.get_or_insert_with(new_run);
            blame::attempt(step, || put(values).map_err(unwritable))?;
            heads.put(head);
        }
        Ok(())
    }

    /// Returns `hash`, unless the key that has arrived is another lane's.
    #[inline(always)]
    pub fn own(&self, step: &'static str, hash: u64) -> Result<u64, Error> {
        if self.routes.lane_of(hash) == self.lane { Ok(hash) } else { Err(strayed(step)) }
    }

    /// Gives up its runs, each with the process that it is for.
    pub(super) fn empty(&mut self, epoch: usize) -> impl Iterator<Item = (usize, Run)> {
        let (routes, lanes) = (&self.routes, self.routes.lanes());
        self.runs.iter_mut().enumerate().filter_map(move |(index, run)| {
            let ((heads, values), lane) = (*run.take()?, index % lanes);
            let run =
                Run { epoch, stage: index / lanes, lane, heads: heads.bytes, values: values.into_bytes() };
            Some((routes.process_with(lane), run))
        })
    }
}

#[cold]
fn new_run() -> Box<(HeadWriter, Encoder)> {
    Box::new((HeadWriter::default(), Encoder::new()))
}

#[cold]
fn strayed(step: &'static str) -> Error {
    let problem = "a key has another hash here than where it was sent from. A key has to come from fields that are \
                   serialized, and its `Hash` must not depend on addresses or on the process";
    Error::new(problem).in_step(step)
}
