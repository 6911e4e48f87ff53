//! Decides which file is read next, and keeps few of them open.
//!
//! The file that is furthest behind in event time goes first, and on a tie the one that was found first. So without
//! a watermark, files are read in order. With one, a little of each is read to learn where it starts, and the rest
//! when time gets there.
//!
//! Files that have not had a turn need no splits of their own, since the first of them holds time back for all.

use super::Recipe;
use super::split_pool::SplitPool;
use super::track::{Doubt, Id, Memo, Phase, Track};
use crate::Error;
use crate::connector::handle::{End, Handle};
use crate::connector::listing::Listing;
use crate::connector::passage::{Halt, Passage};
use crate::connector::tickets::{Ticket, Tickets};
use crate::format::Framing;
use crate::source::Splits;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::sync::Arc;

const MAX_OPEN: usize = 32;
const PREFETCHED: usize = 16;
/// How much is read to learn where a file starts in event time. It doubles until that is known.
const PEEK_SIZE: usize = 256;
/// Smaller tickets would not pay for opening a file again, or for checking that it has not been truncated.
const MIN_REOPENED_SIZE: usize = 4 << 10;
const MIN_WATCHED_SIZE: usize = 512;

/// A file that has tickets in the current round.
struct Flight {
    id: Id,
    tickets: usize,
    /// The most that it is to give, if this is a first look at it.
    peek: Option<usize>,
    least: usize,
    /// If it has to be decoded, the event time up to which other files are decoded beside it.
    horizon: Option<i64>,
}

pub(super) struct Shelf<F> {
    pub(super) listing: Arc<dyn Listing>,
    pub(super) tracks: BTreeMap<Id, Track<F>>,
    pub(super) pool: SplitPool,
    /// How many stored bytes have been read in all.
    pub(super) read: u64,
    /// Whether a file has halted since this was last cleared.
    pub(super) has_halted: bool,
    recipe: Recipe<F>,
    is_watched: bool,
    next_id: Id,
    /// The files whose splits and place in the queue have yet to follow their phase.
    stirred: Vec<Id>,
    /// The files that are due and have no split, and the one before them that has.
    waiting: VecDeque<Id>,
    herald: Option<Id>,
    queue: BinaryHeap<Reverse<(i64, Id)>>,
    flights: Vec<Flight>,
    open: VecDeque<Id>,
}

impl<F: Framing> Shelf<F> {
    pub(super) fn new(listing: Arc<dyn Listing>, recipe: Recipe<F>, is_watched: bool) -> Self {
        Self {
            is_watched: is_watched && listing.can_grow(),
            listing,
            tracks: BTreeMap::new(),
            pool: SplitPool::default(),
            read: 0,
            has_halted: false,
            recipe,
            next_id: 0,
            stirred: Vec::new(),
            waiting: VecDeque::new(),
            herald: None,
            queue: BinaryHeap::new(),
            flights: Vec::new(),
            open: VecDeque::new(),
        }
    }

    pub(super) fn add(&mut self, memo: Memo) -> &mut Track<F> {
        let (id, track) = (self.next_id, Track::new(memo));
        self.next_id += 1;
        self.read += track.extent;
        self.stirred.push(id);
        self.tracks.entry(id).or_insert(track)
    }

    /// A track, for a change of its phase or of whether it can be read.
    pub(super) fn stir(&mut self, id: Id) -> &mut Track<F> {
        self.stirred.push(id);
        self.tracks.get_mut(&id).expect("the track is on the shelf")
    }

    pub(super) fn forget(&mut self, id: Id, splits: &mut Splits) {
        if let Some(split) = self.tracks.remove(&id).and_then(|track| track.split()) {
            self.pool.finish(split, splits);
        }
        self.herald.take_if(|herald| *herald == id);
    }

    pub(super) fn is_in_a_round(&self) -> bool {
        !self.flights.is_empty()
    }

    /// Notes what became of the tickets of the last round, if that is over.
    pub(super) fn land(&mut self) -> Result<(), Error> {
        let is_over =
            |flight: &Flight| self.tracks[&flight.id].tickets.as_ref().is_none_or(Tickets::are_all_redeemed);
        if !self.flights.iter().all(is_over) {
            return Ok(());
        }
        while let Some(Flight { id, .. }) = self.flights.pop() {
            self.stirred.push(id);
            let Some(track) = self.tracks.get_mut(&id) else { continue };
            let Some(mut passage) = track.tickets.as_ref().map(Tickets::passage) else { continue };
            let (halt, extent) = (passage.halt.take(), passage.handle().extent());
            if self.is_watched || halt.is_some() {
                track.memo.mark = passage.bookmark().map_err(|cause| passage.cannot_read(&cause))?;
            }
            drop(passage);
            let extent =
                track.memo.mark.as_ref().filter(|_| self.is_watched).map_or(extent, |mark| mark.extent);
            self.read += extent.saturating_sub(std::mem::replace(&mut track.extent, extent));
            self.has_halted |= halt.is_some();
            match halt {
                None => continue,
                Some(Halt::Dry) => {
                    track.memo.phase = Phase::Dry;
                    continue;
                }
                Some(Halt::Lost) => track.doubt = Some(Doubt::Changed),
                Some(Halt::Ended) if self.is_watched && track.has_fragment() => {
                    track.memo.phase = Phase::Torn
                }
                Some(Halt::Ended) => track.memo.phase = Phase::Done,
            }
            if self.is_watched && track.memo.object.length > extent {
                // It has grown while it was being ended.
                track.doubt = Some(Doubt::Changed);
            }
            if let Some(mark) = track.memo.mark.as_mut().filter(|_| !self.is_watched) {
                mark.seam = None;
            }
            (track.tickets, track.is_ending) = (None, false);
            self.open.retain(|&open| open != id);
        }
        Ok(())
    }

    /// Makes the splits and the queue follow what has happened to the files.
    pub(super) fn arrange(&mut self, splits: &mut Splits) {
        for index in 0..self.stirred.len() {
            let id = self.stirred[index];
            let Some(track) = self.tracks.get_mut(&id) else { continue };
            if track.memo.phase == Phase::Due && track.memo.split.is_none() && track.memo.lineage.is_some() {
                // It may have to wait for an older file, and holds time back meanwhile.
                track.memo.split = Some(self.pool.take(self.listing.name(&track.memo.object.key), splits).0);
            }
            match (track.memo.phase, track.split()) {
                (Phase::Due, Some(split)) => {
                    splits.select(split);
                    if !std::mem::replace(&mut track.is_queued, true) {
                        self.queue.push(Reverse((splits.all[split.index()].progress, id)));
                    }
                }
                (Phase::Due, None) if !std::mem::replace(&mut track.is_queued, true) => {
                    if self.waiting.len() < PREFETCHED {
                        self.listing.prefetch(&track.memo.object);
                    }
                    self.waiting.push_back(id);
                }
                (Phase::Dry, Some(split)) => splits.caught_up(split),
                (_, Some(split)) => {
                    track.memo.split = None;
                    self.pool.finish(split, splits);
                }
                (_, None) => {}
            }
        }
        self.stirred.clear();
        self.call_herald(splits);
    }

    fn call_herald(&mut self, splits: &mut Splits) {
        while self.herald.is_none()
            && let Some(id) = self.waiting.pop_front()
        {
            if let Some(soon) = self.waiting.get(PREFETCHED - 1).and_then(|soon| self.tracks.get(soon)) {
                self.listing.prefetch(&soon.memo.object);
            }
            let Some(track) = self.tracks.get_mut(&id) else { continue };
            track.memo.split = Some(self.pool.take(self.listing.name(&track.memo.object.key), splits).0);
            self.queue.push(Reverse((i64::MIN, id)));
            self.herald = Some(id);
        }
    }

    /// A ticket for about `size` bytes, whose split is selected, unless this round has had all that it can.
    pub(super) fn issue(&mut self, size: usize, splits: &mut Splits) -> Result<Option<Ticket<F>>, Error> {
        let Some(index) = self.choose(size, splits)? else { return Ok(None) };
        let flight = &mut self.flights[index];
        let track = self.tracks.get_mut(&flight.id).expect("nothing is forgotten during a round");
        flight.tickets += 1;
        splits.select(track.split().expect("a file in the queue has a split"));
        Ok(track.tickets.as_mut().map(|tickets| tickets.issue(flight.peek.unwrap_or(size.max(flight.least)))))
    }

    fn choose(&mut self, size: usize, splits: &mut Splits) -> Result<Option<usize>, Error> {
        if let Some(Flight { id, peek: None, .. }) = self.flights.last()
            && self.tracks[id].tickets.as_ref().and_then(Tickets::unclaimed).is_some_and(|left| left > 0)
        {
            return Ok(Some(self.flights.len() - 1));
        }
        // One thread at a time can decode a file, so the others get files of their own.
        let horizons = || self.flights.iter().filter_map(|flight| flight.horizon);
        let has_room = self.flights.len() < MAX_OPEN && horizons().count() < self.recipe.parallelism;
        let horizon = horizons().min().unwrap_or(i64::MAX);
        while let Some(&Reverse((progress, id))) =
            self.queue.peek().filter(|next| has_room && next.0.0 <= horizon)
        {
            self.queue.pop();
            if self.herald.take_if(|herald| *herald == id).is_some() {
                self.call_herald(splits);
            }
            let Some(track) = self.tracks.get_mut(&id) else { continue };
            track.is_queued = false;
            if track.can_be_read() {
                let peek = PEEK_SIZE << track.turns.min(16);
                let is_a_peek = splits.is_timed && progress == i64::MIN && peek < size;
                self.take_off(id, progress, is_a_peek.then_some(peek))?;
                return Ok(Some(self.flights.len() - 1));
            }
        }
        let decoding = self.flights.iter().enumerate().filter(|(_, flight)| flight.horizon.is_some());
        Ok(decoding.min_by_key(|(_, flight)| flight.tickets).map(|(index, _)| index))
    }

    fn take_off(&mut self, id: Id, progress: i64, peek: Option<usize>) -> Result<(), Error> {
        let is_reopened = self.tracks[&id].turns > 0 && !self.open.contains(&id);
        let least =
            if is_reopened { MIN_REOPENED_SIZE } else { MIN_WATCHED_SIZE * usize::from(self.is_watched) };
        self.make_room_for(id)?;
        let track = self.tracks.get_mut(&id).expect("it has just been chosen");
        let object = &track.memo.object;
        let tickets = match &mut track.tickets {
            Some(tickets) => tickets,
            none => {
                let end = if self.is_watched { End::Growing } else { End::At(object.length) };
                let cutter = (self.recipe.cutter)(&self.listing.name(&object.key));
                let handle = Handle::to(&self.listing, object, end);
                let mut passage =
                    Passage::new(cutter, handle, self.recipe.declared, self.recipe.has_checkpoints);
                track.memo.mark.clone().map_or(Ok(()), |mark| passage.resume(mark))?;
                if let Some(lineage) = track.memo.lineage.as_ref().filter(|lineage| lineage.head.is_plain) {
                    passage.expect_start(&lineage.head.bytes);
                }
                none.insert(Tickets::new(passage))
            }
        };
        if track.is_ending {
            tickets.passage().end_here();
        }
        tickets.expect(object.length);
        let earlier = std::mem::replace(&mut track.earlier_progress, progress);
        let pace = if earlier == i64::MIN { 0 } else { progress.saturating_sub(earlier) };
        let is_decoded = tickets.unclaimed().is_none() && peek.is_none();
        track.turns = track.turns.saturating_add(1);
        self.flights.push(Flight {
            id,
            tickets: 0,
            peek,
            least,
            horizon: is_decoded.then(|| progress.saturating_add(pace)),
        });
        Ok(())
    }

    fn make_room_for(&mut self, id: Id) -> Result<(), Error> {
        self.open.retain(|&open| open != id);
        let is_idle = |open: &Id| self.flights.iter().all(|flight| flight.id != *open);
        if self.open.len() >= MAX_OPEN
            && let Some(oldest) = self.open.iter().position(is_idle).and_then(|index| self.open.remove(index))
            && let Some(tickets) = self.tracks.get(&oldest).and_then(|track| track.tickets.as_ref())
        {
            tickets.passage().rest()?;
        }
        self.open.push_back(id);
        Ok(())
    }

    /// Whether nothing is due.
    pub(super) fn is_idle(&self) -> bool {
        self.flights.is_empty() && self.queue.is_empty()
    }
}
