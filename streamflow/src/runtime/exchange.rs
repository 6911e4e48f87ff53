//! What passes from one stage to the next: records by partition, and the tides between them.
//!
//! Every record and tide has a *position*, its place in the order that a single loop would have
//! produced. A failure comes after all of them, so that whatever led up to it still happens.

use super::buffer::{Buffer, Pool};
use super::morsel::Cause;
use super::round::Round;
use super::scatter::Postmark;
use crate::error::{Error, Flow};
use crate::time::clock::Tide;
use std::collections::VecDeque;

pub(super) struct Entry<E> {
    /// The position, counted from the start of the entry's bucket.
    pub(super) sequence: u32,
    pub(super) cause: Cause,
    pub(super) item: E,
}

/// Entries in order, from one morsel for one partition.
pub(super) struct Bucket<'pool, E> {
    pub(super) start: u64,
    pub(super) entries: Buffer<'pool, Entry<E>>,
}

pub(super) struct ScheduledTide {
    pub(super) position: u64,
    pub(super) cause: Cause,
    pub(super) tide: Tide,
}

/// The part of an exchange that all partitions share.
pub(super) struct Schedule<'pool> {
    pub(super) tides: Buffer<'pool, ScheduledTide>,
    /// How many positions are in use.
    pub(super) positions: u64,
    pub(super) failure: Option<Error>,
}

impl Schedule<'_> {
    /// Adds a tide among the entries that will be appended next.
    #[inline]
    pub(super) fn add_tide(&mut self, sequence: u32, cause: Cause, tide: Tide) {
        self.tides.push(ScheduledTide { position: self.positions + u64::from(sequence), cause, tide });
    }
}

/// The input of a stage.
pub struct Inbound<'pool, E> {
    pub(super) inboxes: Vec<VecDeque<Bucket<'pool, E>>>,
    pub(super) schedule: Schedule<'pool>,
    /// The first position of each morsel, up to one that failed.
    starts: Vec<u64>,
}

/// What the tail is given.
pub enum Arrival<E> {
    Record(E),
    Tide(Tide),
}

impl<'pool, E> Inbound<'pool, E> {
    pub(super) fn new(pool: &'pool Pool, partitions: usize) -> Self {
        let schedule = Schedule { tides: pool.take(), positions: 0, failure: None };
        Self { inboxes: (0..partitions).map(|_| VecDeque::new()).collect(), schedule, starts: Vec::new() }
    }

    /// Adds a bucket to each partition. Together with their tides, they take up `positions`.
    pub(super) fn append(&mut self, buckets: Vec<Buffer<'pool, Entry<E>>>, positions: u32) {
        for (inbox, entries) in self.inboxes.iter_mut().zip(buckets) {
            if entries.len() > 0 {
                inbox.push_back(Bucket { start: self.schedule.positions, entries });
            }
        }
        self.starts.push(self.schedule.positions);
        self.schedule.positions += u64::from(positions);
    }

    pub(crate) fn position_of(&self, Postmark { morsel, sequence }: Postmark) -> Option<u64> {
        Some(self.starts.get(morsel)? + u64::from(sequence))
    }

    pub(crate) fn positions(&self) -> u64 {
        self.schedule.positions
    }

    /// Gives everything to the tail, in a job with no keyed layer.
    #[inline(never)]
    pub fn replay(mut self, round: &Round, mut tail: impl FnMut(Arrival<E>) -> Flow) -> Flow {
        let Schedule { mut tides, failure, .. } = self.schedule;
        let mut buckets = self.inboxes.swap_remove(0);
        loop {
            let next_tide = tides.as_slice().first().map_or(u64::MAX, |tide| tide.position);
            let (cause, arrival) = match buckets.front_mut().and_then(|bucket| bucket.pop_before(next_tide)) {
                Some(entry) => (entry.cause, Arrival::Record(entry.item)),
                None if buckets.pop_front_if(|bucket| bucket.entries.len() == 0).is_some() => continue,
                None => match tides.pop() {
                    Some(next) => (next.cause, Arrival::Tide(next.tide)),
                    None => return failure.map_or(Ok(()), Err),
                },
            };
            tail(arrival).map_err(|error| error.at(round.origin(cause)))?;
        }
    }
}

impl<E> Bucket<'_, E> {
    #[inline(always)]
    pub(super) fn pop_before(&mut self, position: u64) -> Option<Entry<E>> {
        let next = self.entries.as_slice().first()?;
        if self.start + u64::from(next.sequence) < position { self.entries.pop() } else { None }
    }
}
