//! A keyed layer: its lanes run in parallel, and their outputs are merged back into one order.
//!
//! Outputs are merged only as far as the lane that is furthest behind. A failure is reported when
//! the merge reaches it, so it is the one that a single loop would have met first.

use super::exchange::{Arrival, Entry, Inbound, Schedule, ScheduledTide};
use super::lane::{LAST_PLACE, Lane, Order, Outflow, Outgoing, Place, is_firing, order_after, position_of};
use super::round::{Pools, Round};
use super::trail::Trail;
use crate::blame;
use crate::error::Flow;
use crate::key::partition_of;
use crate::operator::Rank;
use crossbeam::utils::CachePadded;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

/// Runs `body` on each lane with its own part of `states`, and gives the outputs to `next` in pieces.
///
/// Unless `forwards_every_tide`, only the tides that end a clock are among those outputs.
pub fn layer<'pool, W: Send, E: Send, F: Send>(
    inbound: Inbound<'pool, E>,
    (round, pools): (&Round, &'pool Pools),
    forwards_every_tide: bool,
    states: impl Iterator<Item = W>,
    body: impl Fn(&mut Lane<'_, 'pool, E, F>, &mut W) -> Flow + Sync,
    mut next: impl FnMut(Merge<'_, 'pool, F>) -> Flow,
) -> Flow {
    let Inbound { inboxes, schedule: Schedule { tides, mut trail, failure } } = inbound;
    let tides = tides.as_slice();
    let has_work = round.is_closing() || inboxes.iter().any(|inbox| !inbox.is_empty());
    let threads = if has_work { round.threads() } else { 1 };
    let lanes = inboxes.into_iter().zip(&pools.0).map(|(inbox, pool)| Lane::new(pool, inbox, tides));
    let mut lanes: Vec<_> =
        lanes.zip(states).map(|lane| CachePadded::new((AtomicBool::new(false), Mutex::new(lane)))).collect();
    let ends = tides.iter().rev().take_while(|next| next.tide.is_end()).count();
    let mut forwarded = if forwards_every_tide { tides } else { &tides[tides.len() - ends..] };
    loop {
        round.crew.share(threads, &|worker| {
            // Each worker starts with the same lane every time, whose state is then in its cache.
            let (others, own) = lanes.split_at(worker * lanes.len() / threads);
            for (_, lane) in
                own.iter().chain(others).map(|lane| &**lane).filter(|lane| !lane.0.swap(true, Relaxed))
            {
                let (lane, state) = &mut *lane.lock().unwrap_or_else(PoisonError::into_inner);
                if lane.can_run() {
                    lane.failure = blame::catch(|| body(lane, state)).err();
                }
            }
        });
        let mut paused: Vec<_> = (lanes.iter_mut().map(|lane| &mut **lane))
            .map(|(is_claimed, lane)| {
                *is_claimed.get_mut() = false;
                &mut lane.get_mut().unwrap_or_else(PoisonError::into_inner).0
            })
            .collect();
        let slowest = (0..paused.len()).min_by_key(|&lane| paused[lane].outflow.place).unwrap_or(0);
        let frontier = paused[slowest].outflow.place;
        let lane_failure = paused[slowest].failure.take();
        let outflows = paused.into_iter().map(|lane| &mut lane.outflow).collect();
        next(Merge { outflows, tides: &mut forwarded, trail: &mut trail, frontier })?;
        if let Some(failure) = lane_failure {
            return Err(failure.at(round.origin(trail.follow(position_of(frontier.0)))));
        }
        if frontier == LAST_PLACE {
            return failure.map_or(Ok(()), Err);
        }
    }
}

/// The outputs of a layer that are ready, up to and including `frontier`.
pub struct Merge<'a, 'pool, E> {
    outflows: Vec<&'a mut Outflow<'pool, E>>,
    tides: &'a mut dyn Tides,
    trail: &'a mut Trail<'pool>,
    frontier: Place,
}

/// The tides that are still to be forwarded. It hides their lifetime from the job's closures.
trait Tides {
    fn remaining(&self) -> &[ScheduledTide];
    fn consume(&mut self, count: usize);
}

impl Tides for &[ScheduledTide] {
    fn remaining(&self) -> &[ScheduledTide] {
        self
    }

    fn consume(&mut self, count: usize) {
        *self = &self[count..];
    }
}

impl<E> Merge<'_, '_, E> {
    /// Gives everything to the tail.
    #[inline(never)]
    pub fn replay(self, round: &Round, mut tail: impl FnMut(Arrival<E>) -> Flow) -> Flow {
        self.each(|arrival, position, trail| {
            tail(arrival).map_err(|error| error.at(round.origin(trail.follow(position))))
        })
    }

    #[inline(always)]
    fn each(mut self, mut visit: impl FnMut(Arrival<E>, u64, &mut Trail<'_>) -> Flow) -> Flow {
        let head =
            |outflow: &Outflow<'_, E>| outflow.items.as_slice().first().map_or(Order::MAX, |o| o.order);
        let mut heads: Vec<Order> = self.outflows.iter().map(|outflow| head(outflow)).collect();
        let (tides, mut forwarded) = (self.tides.remaining(), 0);
        loop {
            let (mut lane, mut order) = (0, Order::MAX);
            for (index, &head) in heads.iter().enumerate() {
                // Which lane is next is a coin toss, so a branch would often be mispredicted.
                (lane, order) = std::hint::select_unpredictable(head < order, (index, head), (lane, order));
            }
            let mut rank = Rank::FIRST;
            if order != Order::MAX && is_firing(order) {
                let tied =
                    self.outflows.iter().zip(&heads).enumerate().filter(|(_, (_, head))| **head == order);
                let ranked = tied.map(|(index, (outflow, _))| (outflow.ranks.as_slice()[0], index));
                (rank, lane) = ranked.min().unwrap_or((rank, lane));
            }
            let (position, arrival) = match tides.get(forwarded) {
                Some(next) if order_after(next.position) < order.min(self.frontier.0) => {
                    forwarded += 1;
                    (next.position, Arrival::Tide(next.tide))
                }
                _ if (order, rank) <= self.frontier
                    && let Some(Outgoing { item, .. }) = self.outflows[lane].items.pop() =>
                {
                    if is_firing(order) {
                        self.outflows[lane].ranks.pop();
                    }
                    heads[lane] = head(self.outflows[lane]);
                    (position_of(order), Arrival::Record(item))
                }
                _ => break,
            };
            visit(arrival, position, self.trail)?;
        }
        self.tides.consume(forwarded);
        Ok(())
    }
}

impl<'pool, E> Merge<'_, 'pool, (u64, E)> {
    /// Shares everything out again, for the next layer.
    pub fn exchange(self, pools: &'pool Pools) -> Inbound<'pool, E> {
        let (pool, partitions) = (&pools.0[0], self.outflows.len());
        let mut inbound = Inbound::new(pool, partitions);
        let mut buckets: Vec<_> = (0..partitions).map(|_| pool.take_or_borrow(pools.each())).collect();
        let mut causes = pool.take();
        let flow = self.each(|arrival, position, trail| {
            let sequence = causes.written() as u32;
            causes.push(trail.follow(position));
            match arrival {
                Arrival::Record((hash, item)) => {
                    buckets[partition_of(hash, partitions)].push(Entry { sequence, hash: hash as u32, item });
                }
                Arrival::Tide(tide) => inbound.schedule.add_tide(sequence, tide),
            }
            Ok(())
        });
        inbound.append(buckets, causes);
        inbound.schedule.failure = flow.err();
        inbound
    }
}
