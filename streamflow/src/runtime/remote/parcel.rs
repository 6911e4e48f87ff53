//! What one lane sends on: a *run* of records for each later stage and each lane of the cluster.

use super::head::{Head, HeadWriter};
use super::routes::Routes;
use super::wire::{Put, unwritable};
use crate::blame;
use crate::checkpoint::codec::Encoder;
use crate::cluster::mesh::Run;
use crate::error::{Error, Flow};
use crate::operator::NO_TIME;
use crate::time::clock::Crest;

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

/// A run that is being written.
#[derive(Default)]
struct Outgoing {
    writers: Option<Box<(HeadWriter, Encoder)>>,
    /// Those of the heads and the values of the run before it. Room for as much spares it the copies of growing.
    last_sizes: [usize; 2],
}

/// Aligned so that no two threads share a cache line.
#[repr(align(128))]
pub struct Parcel {
    routes: Routes,
    /// Among those of the cluster, and among those of this process.
    pub(super) lane: usize,
    worker: usize,
    /// By stage and lane.
    runs: Vec<Outgoing>,
    position: u64,
    cause: u64,
    /// 1 in the first stage, where each record takes a position.
    stride: u64,
    /// Those of what has arrived, and what each further result of that adds to the branch.
    time: i64,
    branch: u64,
    branch_step: u64,
    /// The position and the time of the last result that was given a branch, and that branch.
    last_result: Option<((u64, i64), u64)>,
    dealt: usize,
    /// The records whose time is the highest of their morsel so far, each tagged with its clock.
    pub(crate) rises: Vec<Head>,
    /// The time and the cause of the first record of each entry of a draft, by its stamp.
    pub(crate) firsts: Vec<(i64, u64)>,
    /// How many of those entries have been sent.
    pub(crate) firsts_sent: usize,
    /// From sending a draft, where nothing could be returned.
    pub(crate) failure: Option<Error>,
}

impl Parcel {
    pub(super) fn new(routes: &Routes, stages: usize, lane: usize, worker: usize) -> Self {
        Self {
            routes: routes.clone(),
            lane,
            worker,
            runs: (0..stages * routes.lanes()).map(|_| Outgoing::default()).collect(),
            position: 0,
            cause: 0,
            stride: 0,
            time: NO_TIME,
            branch: 0,
            branch_step: 0,
            last_result: None,
            dealt: lane,
            rises: Vec::new(),
            firsts: Vec::new(),
            firsts_sent: 0,
            failure: None,
        }
    }

    pub(crate) fn worker(&self) -> usize {
        self.worker
    }

    pub(crate) fn begin_morsel(&mut self, id: u32) {
        (self.position, self.cause, self.stride) = (u64::from(id) << 32, u64::from(id) << 32, 1);
        (self.time, self.branch, self.branch_step) = (NO_TIME, 0, 0);
    }

    pub(super) fn begin_stage(&mut self) {
        (self.stride, self.last_result) = (0, None);
    }

    /// Makes what is sent next the result of something that has arrived.
    #[inline(always)]
    pub(super) fn follow(&mut self, Head { position, cause, branch, time, .. }: Head, branch_step: u64) {
        (self.position, self.cause, self.time) = (position, cause, time);
        (self.branch, self.branch_step) = (branch, branch_step);
    }

    /// What orders a result that has no time of its own.
    #[inline(always)]
    pub fn time_of_arrival(&self) -> i64 {
        self.time
    }

    #[inline(always)]
    pub(crate) fn cause(&self, offset: u32) -> u64 {
        self.cause + u64::from(offset)
    }

    #[inline(always)]
    fn head(&mut self, tag: u32, (time, cause): (i64, u64)) -> Head {
        self.position += self.stride;
        let (position, mut branch) = (self.position, self.branch);
        if self.branch_step > 0 {
            if let Some((_, last)) = self.last_result.filter(|last| last.0 == (position, time)) {
                branch = branch.max(last.saturating_add(self.branch_step));
            }
            self.last_result = Some(((position, time), branch));
        }
        Head { tag, hash: 0, position, branch, cause, time }
    }

    #[inline]
    pub fn note_rise(&mut self, crest: &Crest, time: i64, offset: u32) {
        let head = self.head(crest.clock as u32, (time, self.cause(offset)));
        self.rises.push(head);
    }

    /// As [`note_rise`](Self::note_rise), but of the rises between two things that are sent, it keeps the first and the last.
    #[inline]
    pub fn note_outer_rise(&mut self, crest: &Crest, time: i64, offset: u32) {
        let (tag, cause) = (crest.clock as u32, self.cause(offset));
        match &mut self.rises[..] {
            [.., first, last] if first.position + 1 == self.position && [first.tag, last.tag] == [tag; 2] => {
                (last.time, last.cause) = (time, cause);
            }
            _ => self.note_rise(crest, time, offset),
        }
    }

    #[inline(always)]
    pub fn send<T>(
        &mut self,
        address: Address,
        to: To,
        (time, offset): (i64, u32),
        wire: impl Put<T>,
        record: &T,
    ) -> Flow {
        self.send_with(
            address,
            to,
            (time, self.cause(offset)),
            #[inline(always)]
            |values| wire.put(record, values),
        )
    }

    #[inline(always)]
    pub(crate) fn send_with(
        &mut self,
        Address { step, stage, tag }: Address,
        to: To,
        time_and_cause: (i64, u64),
        put: impl Fn(&mut Encoder) -> Flow,
    ) -> Flow {
        let (mut head, lanes) = (self.head(tag, time_and_cause), self.routes.lanes());
        let (first, count) = match to {
            To::Key(hash) => {
                head.hash = hash as u32;
                (self.routes.lane_of(hash), 1)
            }
            To::Tail => (0, 1),
            To::Here => (self.lane, 1),
            To::All => (0, lanes),
            To::Next => {
                self.dealt = if self.dealt + 1 == lanes { 0 } else { self.dealt + 1 };
                (self.dealt, 1)
            }
        };
        for run in &mut self.runs[stage * lanes + first..][..count] {
            let (heads, values) = &mut **run.writers.get_or_insert_with(|| new_writers(run.last_sizes));
            blame::attempt(
                step,
                #[inline(always)]
                || put(values).map_err(unwritable),
            )?;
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
            let ((heads, values), lane) = (*run.writers.take()?, index % lanes);
            let (heads, values) = (heads.bytes, values.into_bytes());
            run.last_sizes = [heads.len(), values.len()];
            let run = Run { epoch, stage: index / lanes, lane, heads, values };
            Some((routes.process_with(lane), run))
        })
    }
}

#[cold]
fn new_writers(last_sizes: [usize; 2]) -> Box<(HeadWriter, Encoder)> {
    let [heads, values] = last_sizes.map(|size| size + size / 4);
    Box::new((HeadWriter::with_capacity(heads), Encoder::with_capacity(values)))
}

#[cold]
fn strayed(step: &'static str) -> Error {
    let problem = "a key has another hash here than where it was sent from. A key has to come from fields that are \
                   serialized, and its `Hash` must not depend on addresses or on the process";
    Error::new(problem).in_step(step)
}
