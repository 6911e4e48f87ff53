//! One partition's share of a keyed layer: its records in order, and every tide.
//!
//! Each output is labelled with its [`Place`] in the order of a single loop. A lane pauses when it
//! holds [`QUOTA`] outputs, so that a firing or a join of any size needs no more memory.

use super::buffer::{Buffer, Pool, SHARED_AHEAD};
use super::exchange::{Bucket, Entry, ScheduledTide};
use crate::cpu;
use crate::error::{Error, Flow};
use crate::operator::{Rank, Type};
use crate::time::clock::Tide;
use std::collections::VecDeque;

const QUOTA: usize = 1 << 15;
/// How many records ahead a key's entry is fetched. Its slot is fetched twice as far ahead.
const LOOKAHEAD: usize = 16;

/// A position, and below it which of the layer's steps is firing. 0 there is a record's own output.
pub(super) type Order = u64;
const STEP_BITS: u32 = 16;
/// Outputs go by order, and those of one firing step by the highest rank so far.
pub(super) type Place = (Order, Rank);
pub(super) const LAST_PLACE: Place = (Order::MAX, Rank::LAST);

#[inline(always)]
pub(super) fn is_firing(order: Order) -> bool {
    order & ((1 << STEP_BITS) - 1) != 0
}

#[inline(always)]
pub(super) fn position_of(order: Order) -> u64 {
    order >> STEP_BITS
}

/// After all that happens at `position`.
#[inline(always)]
pub(super) fn order_after(position: u64) -> Order {
    ((position + 1) << STEP_BITS) - 1
}

pub(super) struct Outgoing<E> {
    pub(super) order: Order,
    pub(super) item: E,
}

/// A lane's outputs that have not been merged yet.
pub struct Outflow<'pool, E> {
    pub(super) items: Buffer<'pool, Outgoing<E>>,
    /// One for each item that a firing made.
    pub(super) ranks: Buffer<'pool, Rank>,
    /// Where the lane has come to. Nothing that it makes later goes before this.
    pub(super) place: Place,
    /// The sequence number to stop before: that of the next tide, or 0 once the quota is reached.
    stop: u32,
}

impl<E> Outflow<'_, E> {
    #[inline(always)]
    pub fn push(&mut self, item: E) {
        let (order, rank) = self.place;
        if is_firing(order) {
            self.ranks.push(rank);
        }
        self.items.send(Outgoing { order, item });
        if self.is_full() {
            self.stop = 0;
        }
    }

    #[inline(always)]
    pub(crate) fn position(&self) -> u64 {
        position_of(self.place.0)
    }

    /// Starts or resumes the firing of the layer's `step`th step, from 1.
    #[inline]
    pub(crate) fn begin_firing(&mut self, step: u16) {
        let order = self.position() << STEP_BITS | Order::from(step);
        if order > self.place.0 {
            self.place = (order, Rank::FIRST);
        }
    }

    #[inline(always)]
    pub(crate) fn admit(&mut self, rank: Rank) -> bool {
        if rank.precedes(self.place.1) {
            std::hint::cold_path();
        } else {
            self.place.1 = rank;
        }
        !self.is_full()
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.items.len() >= QUOTA
    }
}

/// A record in its lane.
pub struct Routed<E> {
    pub hash: u64,
    pub position: u64,
    pub item: E,
}

pub struct Lane<'a, 'pool, E, F> {
    inbox: VecDeque<Bucket<'pool, E>>,
    /// Whether the first lookups of the first bucket have been prefetched.
    is_primed: bool,
    tides: &'a [ScheduledTide],
    pub(super) outflow: Outflow<'pool, F>,
    pub(super) failure: Option<Error>,
}

impl<'a, 'pool, E, F> Lane<'a, 'pool, E, F> {
    pub(super) fn new(
        pool: &'pool Pool,
        mut inbox: VecDeque<Bucket<'pool, E>>,
        tides: &'a [ScheduledTide],
    ) -> Self {
        // The lane takes what it reads from other caches, so its thread can write there next at no cost.
        inbox.iter_mut().for_each(|bucket| bucket.entries.move_to(pool));
        let outflow = Outflow { items: pool.take(), ranks: pool.take(), place: (0, Rank::FIRST), stop: 0 };
        Self { inbox, is_primed: false, tides, outflow, failure: None }
    }

    pub(super) fn can_run(&self) -> bool {
        self.failure.is_none() && self.outflow.place != LAST_PLACE && !self.outflow.is_full()
    }

    /// Works until the lane is done or full. `on_tide` says whether it has fired all that is due.
    #[inline(always)]
    pub fn drain<C>(
        &mut self,
        context: &mut C,
        prefetch: impl Fn(&C, &E, u64, u64),
        on_record: impl Fn(&mut C, Routed<E>, &mut Outflow<'pool, F>) -> Flow,
        on_tide: impl Fn(&mut C, &Tide, &mut Outflow<'pool, F>) -> Result<bool, Error>,
    ) -> Flow {
        let out = &mut self.outflow;
        let look_ahead = |context: &C, sooner: &Entry<E>, later: &Entry<E>| {
            prefetch(context, &sooner.item, sooner.hash.into(), later.hash.into())
        };
        out.items.compact();
        out.ranks.compact();
        loop {
            let next_tide = self.tides.first().map_or(u64::MAX, |tide| tide.position);
            while let Some(bucket) = self.inbox.front_mut() {
                if !std::mem::replace(&mut self.is_primed, true) {
                    prime(bucket.entries.as_slice(), |sooner, later| look_ahead(context, sooner, later));
                }
                let start = bucket.start;
                out.stop = u32::try_from(next_tide.saturating_sub(start)).unwrap_or(u32::MAX);
                bucket.entries.pop_while(
                    out,
                    |out, entry| entry.sequence < out.stop,
                    #[inline(always)]
                    |out, Entry { sequence, hash, item }, coming| {
                        cpu::prefetch_for_writing::<SHARED_AHEAD>(coming.as_ptr().cast());
                        if let Some(later) = coming.get(2 * LOOKAHEAD - 1) {
                            look_ahead(context, &coming[LOOKAHEAD - 1], later);
                        } else if let Some(sooner) = coming.get(LOOKAHEAD - 1) {
                            std::hint::cold_path();
                            look_ahead(context, sooner, sooner);
                        }
                        let position = start + u64::from(sequence);
                        out.place.0 = position << STEP_BITS;
                        on_record(context, Routed { hash: hash.into(), position, item }, out)
                    },
                )?;
                if out.is_full() {
                    return Ok(());
                }
                if bucket.entries.len() > 0 {
                    break;
                }
                self.inbox.pop_front();
                self.is_primed = false;
            }
            let Some((next, later)) = self.tides.split_first() else {
                out.place = LAST_PLACE;
                return Ok(());
            };
            out.place.0 = out.place.0.max(next.position << STEP_BITS);
            if !on_tide(context, &next.tide, out)? {
                return Ok(());
            }
            self.tides = later;
        }
    }
}

/// Catches up on the prefetches that records before these would have made.
#[inline]
fn prime<E>(entries: &[Entry<E>], prefetch: impl Fn(&Entry<E>, &Entry<E>)) {
    (0..SHARED_AHEAD)
        .step_by(64)
        .for_each(|bytes| cpu::prefetch_for_writing::<0>(entries.as_ptr().wrapping_byte_add(bytes).cast()));
    entries.iter().take(2 * LOOKAHEAD).for_each(|later| prefetch(&entries[0], later));
    entries.iter().take(LOOKAHEAD).for_each(|sooner| prefetch(sooner, sooner));
}

/// Method resolution prefetches what a record refers to, if it is a reference, and otherwise nothing.
pub struct Referent<'a, T>(&'a T);

impl<'a, T> Referent<'a, T> {
    #[inline(always)]
    pub fn of(_: Type<T>, record: &'a T) -> Self {
        Self(record)
    }
}

impl<T: ?Sized> Referent<'_, &T> {
    #[inline(always)]
    pub fn prefetch(self) {
        cpu::prefetch_past(*self.0, 0);
    }
}

pub trait NoReferent {
    #[inline(always)]
    fn prefetch(&self) {}
}

impl<T> NoReferent for Referent<'_, T> {}
