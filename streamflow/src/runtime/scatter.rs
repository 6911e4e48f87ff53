//! The first stage of a staged round: morsels in parallel, up to the first step with state.
//!
//! Each morsel fills a parcel of its own, and numbers what it puts there. Those numbers are all that
//! later stages need to restore the order of a single loop.

use super::buffer::Buffer;
use super::exchange::{Entry, Inbound};
use super::morsel::{Cause, Morsels, Records};
use super::round::{Pools, Round, Task};
use crate::blame;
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
    /// One for each item and rise, whose number is its index here.
    causes: Buffer<'pool, Cause>,
    start: Cause,
    worker: usize,
}

impl<'pool, E> Parcel<'pool, E> {
    fn new(pools: &'pool Pools, morsel: usize, buckets: usize, worker: usize) -> Self {
        let pool = &pools.0[worker];
        let buckets = (0..buckets).map(|_| pool.take_or_borrow(pools.each())).collect();
        Self { buckets, rises: pool.take(), causes: pool.take(), start: Cause::start_of(morsel), worker }
    }

    /// The number of the next item or rise.
    #[inline(always)]
    fn sequence(&self) -> u32 {
        self.causes.written() as u32
    }

    #[inline(always)]
    fn put(&mut self, bucket: usize, offset: u32, hash: u32, item: E) {
        let sequence = self.sequence();
        self.buckets[bucket].push(Entry { sequence, hash, item });
        self.causes.push(self.start.plus(offset));
    }

    #[cold]
    #[inline(never)]
    fn grow_and_put(&mut self, bucket: usize, offset: u32, hash: u32, item: E) {
        self.put(bucket, offset, hash, item);
    }

    /// Sends an item to the tail.
    #[inline(always)]
    pub fn pass(&mut self, offset: u32, item: E) {
        self.route(offset, 0, item);
    }

    /// Sends an item to the partition that owns `hash`.
    #[inline(always)]
    pub fn route(&mut self, offset: u32, hash: u64, item: E) {
        let bucket = partition_of(hash, self.buckets.len());
        // The usual path then has no call in it, across which its values would have to be saved.
        if self.buckets[bucket].is_full() || self.causes.is_full() {
            self.grow_and_put(bucket, offset, hash as u32, item);
        } else {
            self.put(bucket, offset, hash as u32, item);
        }
    }

    /// Notes that the record at `offset` has raised `crest`.
    #[inline]
    pub fn note_rise(&mut self, crest: &Crest, time: i64, offset: u32) {
        self.rises.push(Rise { clock: crest.clock, time, sequence: self.sequence(), offset });
        self.causes.push(self.start.plus(offset));
    }

    /// Which of the round's threads fills it.
    pub(crate) fn worker(&self) -> usize {
        self.worker
    }

    pub(crate) fn postmark(&self) -> Postmark {
        Postmark { morsel: self.start.morsel(), sequence: self.sequence() }
    }
}

/// A morsel that a worker has claimed.
pub struct Claim<'a, 'round, B, As> {
    step: &'static str,
    batch: &'round mut B,
    first: &'a mut Origin,
    parsing: PhantomData<fn() -> As>,
}

impl<'a, 'round, B, As> Claim<'a, 'round, B, As> {
    #[inline(always)]
    pub(super) fn new(step: &'static str, batch: &'round mut B, first: &'a mut Origin) -> Self {
        Self { step, batch, first, parsing: PhantomData }
    }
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
            let mut parcel = Parcel::new(pools, index, buckets, worker);
            let claim = Claim::new(step, batch, &mut morsel.first);
            let flow = blame::catch(|| fill(&mut parcel, claim, &body));
            *result = Some((parcel, flow));
        }
    });

    let mut inbound = Inbound::new(&pools.0[0], buckets);
    for (mut parcel, flow) in results.into_iter().flatten() {
        settle_rises(&mut parcel.rises, parcel.start, round, &mut inbound.schedule);
        inbound.append(parcel.buckets, parcel.causes);
        if let Err(failure) = flow {
            inbound.schedule.failure = Some(failure);
            break;
        }
    }
    let last = if let Task::Stage { tide: Some(tide), .. } = round.task { tide } else { Tide::SLACK };
    inbound.schedule.add_tide(0, last);
    let mut uncaused = pools.0[0].take();
    uncaused.push(Cause::NONE);
    inbound.schedule.trail.extend(uncaused);
    round.yielded += inbound.positions();
    inbound
}

/// As a parameter, the parcel is known to overlap nothing, so its fields can stay in registers.
#[inline(never)]
fn fill<P, C>(parcel: &mut P, claim: C, body: &impl Fn(C, &mut P) -> Flow) -> Flow {
    body(claim, parcel)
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
            schedule.add_tide(sequence, tide);
        }
    }
    gauges.into_iter().for_each(|gauge| round.keep(gauge));
}
