//! What passes from one stage to the next: records by partition, and the tides between them.
//!
//! Every record and tide has a *position*, its place in the order that a single loop would have
//! produced. A failure comes after all of them, so that whatever led up to it still happens.

use super::buffer::{Buffer, Pool};
use super::morsel::Cause;
use super::round::Round;
use super::scatter::Postmark;
use super::trail::Trail;
use crate::error::{Error, Flow};
use crate::time::clock::Tide;
use std::collections::VecDeque;

pub(super) struct Entry<E> {
    /// The position, counted from the start of the entry's bucket.
    pub(super) sequence: u32,
    /// The half of the key's hash that tables use. The other half has chosen the bucket.
    pub(super) hash: u32,
    pub(super) item: E,
}

/// Entries in order, from one morsel for one partition.
pub(super) struct Bucket<'pool, E> {
    pub(super) start: u64,
    pub(super) entries: Buffer<'pool, Entry<E>>,
}

pub(super) struct ScheduledTide {
    pub(super) position: u64,
    pub(super) tide: Tide,
}

/// The part of an exchange that all partitions share.
pub(super) struct Schedule<'pool> {
    pub(super) tides: Buffer<'pool, ScheduledTide>,
    pub(super) trail: Trail<'pool>,
    pub(super) failure: Option<Error>,
}

impl Schedule<'_> {
    /// Adds a tide among the entries that will be appended next.
    #[inline]
    pub(super) fn add_tide(&mut self, sequence: u32, tide: Tide) {
        self.tides.push(ScheduledTide { position: self.trail.positions() + u64::from(sequence), tide });
    }
}

/// The input of a stage.
pub struct Inbound<'pool, E> {
    pub(super) inboxes: Vec<VecDeque<Bucket<'pool, E>>>,
    pub(super) schedule: Schedule<'pool>,
}

/// What the tail is given.
pub enum Arrival<E> {
    Record(E),
    Tide(Tide),
}

impl<'pool, E> Inbound<'pool, E> {
    pub(super) fn new(pool: &'pool Pool, partitions: usize) -> Self {
        let schedule = Schedule { tides: pool.take(), trail: Trail::default(), failure: None };
        Self { inboxes: (0..partitions).map(|_| VecDeque::new()).collect(), schedule }
    }

    /// Adds a bucket to each partition. Together with their tides, they take up a position for each cause.
    pub(super) fn append(&mut self, buckets: Vec<Buffer<'pool, Entry<E>>>, causes: Buffer<'pool, Cause>) {
        for (inbox, entries) in self.inboxes.iter_mut().zip(buckets) {
            if entries.len() > 0 {
                inbox.push_back(Bucket { start: self.schedule.trail.positions(), entries });
            }
        }
        self.schedule.trail.extend(causes);
    }

    /// `None` after a morsel that failed.
    pub(crate) fn position_of(&self, Postmark { morsel, sequence }: Postmark) -> Option<u64> {
        Some(self.schedule.trail.start_of(morsel)? + u64::from(sequence))
    }

    pub(crate) fn positions(&self) -> u64 {
        self.schedule.trail.positions()
    }

    /// Gives everything to the tail, in a job with no keyed layer.
    #[inline(never)]
    pub fn replay(mut self, round: &Round, mut tail: impl FnMut(Arrival<E>) -> Flow) -> Flow {
        let Schedule { mut tides, mut trail, failure } = self.schedule;
        let mut buckets = self.inboxes.swap_remove(0);
        loop {
            let next_tide = tides.as_slice().first().map_or(u64::MAX, |tide| tide.position);
            let (position, arrival) =
                match buckets.front_mut().and_then(|bucket| bucket.pop_before(next_tide)) {
                    Some((position, item)) => (position, Arrival::Record(item)),
                    None if buckets.pop_front_if(|bucket| bucket.entries.len() == 0).is_some() => continue,
                    None => match tides.pop() {
                        Some(next) => (next.position, Arrival::Tide(next.tide)),
                        None => return failure.map_or(Ok(()), Err),
                    },
                };
            tail(arrival).map_err(|error| error.at(round.origin(trail.follow(position))))?;
        }
    }
}

impl<E> Bucket<'_, E> {
    #[inline(always)]
    fn pop_before(&mut self, limit: u64) -> Option<(u64, E)> {
        let position = self.start + u64::from(self.entries.as_slice().first()?.sequence);
        if position < limit { Some((position, self.entries.pop()?.item)) } else { None }
    }
}
