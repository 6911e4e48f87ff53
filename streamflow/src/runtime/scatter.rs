//! The first stage of a staged round: morsels in parallel, up to the first step with state.
//!
//! Each morsel fills a parcel of its own, and numbers what it puts there. Those numbers are all that
//! later stages need to restore the order of a single loop.

use super::blame;
use super::buffer::{Buffer, Pool};
use super::exchange::{Entry, Inbound};
use super::morsel::{Cause, Morsels, Records};
use super::round::{Pools, Round, Task};
use crate::error::{Error, Flow};
use crate::key::partition_of;
use crate::source::feed::Lend;
use crate::source::{Origin, Row};
use crate::time::clock::{Crest, Gauge, Tide};
use smallvec::SmallVec;
use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

/// The place in a round before which a morsel has made a draft.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Postmark {
    pub(super) morsel: usize,
    pub(super) sequence: u32,
}

/// A record whose time is the highest of its morsel so far.
pub(super) struct Rise {
    clock: usize,
    time: i64,
    sequence: u32,
    offset: u32,
}

/// What one morsel sends on: a bucket for each partition, or a single one for the tail.
pub struct Parcel<'pool, E> {
    buckets: Vec<Buffer<'pool, Entry<E>>>,
    rises: Buffer<'pool, Rise>,
    start: Cause,
    sent: u32,
    worker: usize,
}

impl<'pool, E> Parcel<'pool, E> {
    fn new(pool: &'pool Pool, morsel: usize, buckets: usize, worker: usize) -> Self {
        let buckets = (0..buckets).map(|_| pool.take()).collect();
        Self { buckets, rises: pool.take(), start: Cause::start_of(morsel), sent: 0, worker }
    }

    #[inline(always)]
    fn put(&mut self, bucket: usize, offset: u32, item: E) {
        let (sequence, cause) = (self.sent, self.start.plus(offset));
        self.sent += 1;
        self.buckets[bucket].send(Entry { sequence, cause, item });
    }

    /// Sends an item to the tail.
    #[inline(always)]
    pub fn pass(&mut self, offset: u32, item: E) {
        self.put(0, offset, item);
    }

    /// Notes that the record at `offset` has raised `crest`.
    #[inline(always)]
    pub fn note_rise(&mut self, crest: &Crest, time: i64, offset: u32) {
        self.rises.push(Rise { clock: crest.clock, time, sequence: self.sent, offset });
        self.sent += 1;
    }

    /// Which of the round's threads fills it.
    pub(crate) fn worker(&self) -> usize {
        self.worker
    }

    pub(crate) fn postmark(&self) -> Postmark {
        Postmark { morsel: self.start.morsel(), sequence: self.sent }
    }
}

impl<E> Parcel<'_, (u64, E)> {
    /// Sends an item to the partition that owns `hash`.
    #[inline(always)]
    pub fn route(&mut self, offset: u32, hash: u64, item: E) {
        self.put(partition_of(hash, self.buckets.len()), offset, (hash, item));
    }
}

/// A morsel that a worker has claimed.
pub struct Claim<'a, 'round, B, As> {
    step: &'static str,
    batch: &'round mut B,
    first: &'a mut Origin,
    parsing: PhantomData<fn() -> As>,
}

impl<'round, B: Lend<'round, As>, As> Claim<'_, 'round, B, As> {
    #[inline(always)]
    pub fn open(self) -> Result<Records<impl Iterator<Item = Row<B::Record>> + use<'round, B, As>>, Error> {
        Records::lend(self.step, self.batch, self.first)
    }
}

/// Runs `body` on each morsel.
pub fn scatter<'round, 'pool, B: Send, As, E: Send>(
    morsels: Morsels<'round, B, As>,
    (round, pools): (&mut Round, &'pool Pools),
    is_keyed: bool,
    body: impl Fn(Claim<'_, 'round, B, As>, &mut Parcel<'pool, E>) -> Flow + Sync,
) -> Inbound<'pool, E> {
    let buckets = if is_keyed { round.partitions } else { 1 };
    let threads = round.threads().min(round.morsels.len()).max(1);
    let mut results: Vec<_> = round.morsels.iter().map(|_| None).collect();
    let step = morsels.step;
    let queue = Mutex::new(morsels.batches.iter_mut().zip(&mut round.morsels).zip(&mut results).enumerate());
    round.crew.share(threads, &|worker| {
        let claim = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        while let Some((index, ((batch, morsel), result))) = claim() {
            let mut parcel = Parcel::new(&pools.0[worker], index, buckets, worker);
            let claim = Claim { step, batch, first: &mut morsel.first, parsing: PhantomData };
            let flow = blame::catch(|| body(claim, &mut parcel));
            *result = Some((parcel, flow));
        }
    });

    let mut inbound = Inbound::new(&pools.0[0], buckets);
    for (mut parcel, flow) in results.into_iter().flatten() {
        settle_rises(&mut parcel.rises, parcel.start, round, &mut inbound.schedule);
        inbound.append(parcel.buckets, parcel.sent);
        if let Err(failure) = flow {
            inbound.schedule.failure = Some(failure);
            break;
        }
    }
    let last = if let Task::Stage { tide: Some(tide), .. } = round.task { tide } else { Tide::SLACK };
    inbound.schedule.add_tide(0, Cause::NONE, last);
    inbound.schedule.positions += 1;
    round.yielded += inbound.schedule.positions;
    inbound
}

/// The arm of a match for the sources that the plan calls serial.
pub fn serial_source() -> ! {
    unreachable!("the rounds of a serial source are fused")
}

/// Keeps the rises that still move a watermark, now that the morsels before them are known.
fn settle_rises(
    rises: &mut Buffer<'_, Rise>,
    start: Cause,
    round: &mut Round,
    schedule: &mut super::exchange::Schedule<'_>,
) {
    let mut gauges = SmallVec::<[Gauge; 2]>::new();
    while let Some(Rise { clock, time, sequence, offset }) = rises.pop() {
        let index = gauges.iter().position(|gauge| gauge.clock() == clock).unwrap_or_else(|| {
            gauges.push(round.gauge(clock, start.morsel()));
            gauges.len() - 1
        });
        if let Some(tide) = gauges[index].observe(time, offset) {
            schedule.add_tide(sequence, start.plus(offset), tide);
        }
    }
    gauges.into_iter().for_each(|gauge| round.keep(gauge));
}
