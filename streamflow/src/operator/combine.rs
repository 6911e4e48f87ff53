//! Spares the exchange most records of an exact aggregate, by combining them in their morsel.
//!
//! The first record of each key and window goes through the exchange as usual, so it alone decides
//! the key's place among the results and whether it is late. The others are added to a *draft* of
//! the step's state. That is posted to the lanes at the end of the morsel, or just before the
//! morsel's own records could close one of its windows, so each window of it is late as a whole or
//! not at all. Under `at_end` nothing closes early, so each thread keeps one draft until the end.

use super::{Domain, END, Moment, NO_TIME, Operator, Sweep};
use crate::error::Error;
use crate::key::{Probe, Seed, partition_of};
use crate::runtime::blame;
use crate::runtime::round::Round;
use crate::runtime::scatter::{Parcel, Postmark};
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How many records each one that is sent has to stand for.
const MIN_SHRINK: u64 = 4;
/// How many rounds go by before combining that did not pay is tried again: at first, and at most.
const PAUSES: RangeInclusive<u32> = 16..=1 << 15;

/// A kept draft with more keys misses the cache, so its records are delayed and prefetched.
const MAX_CACHED_KEYS: u64 = 1 << 12;
/// With more keys than this, a copy of them for each thread takes too much memory.
const MAX_KEPT_KEYS: u64 = 1 << 18;

/// Windows that close every few records would otherwise fill memory with drafts.
const MAX_LETTERS: usize = 1024;

/// A draft on its way to every partition, and how many have yet to absorb it.
pub(super) type Letter<S> = Arc<Mutex<(S, usize)>>;

/// The part of a draft that one partition absorbs.
#[derive(Clone, Copy)]
pub struct Share {
    pub(super) partition: usize,
    pub(super) partitions: usize,
    pub(crate) is_last: bool,
    /// The clocks at the draft's place in the round.
    pub(crate) reached: Sweep,
}

impl Share {
    #[inline]
    pub(crate) fn owns(&self, hash: u64) -> bool {
        partition_of(hash, self.partitions) == self.partition
    }
}

/// Where the morsels of a round get empty drafts and leave full ones.
pub struct Post<S> {
    boxes: Mutex<Boxes<S>>,
    pause: u32,
    next_pause: u32,
}

struct Boxes<S> {
    letters: Vec<(Postmark, S)>,
    blanks: Vec<S>,
    /// By thread, each with its number of keys.
    kept: Vec<(Option<S>, u64)>,
    /// The round's records, and what it cost to combine them, in records sent.
    taken: u64,
    cost: u64,
}

impl<S> Post<S> {
    pub(super) fn new() -> Self {
        Self {
            boxes: Mutex::new(Boxes {
                letters: Vec::new(),
                blanks: Vec::new(),
                kept: Vec::new(),
                taken: 0,
                cost: 0,
            }),
            pause: 0,
            next_pause: *PAUSES.start(),
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.pause == 0
    }

    /// Whether the last staged round combined, and the next will.
    pub(super) fn is_in_use(&mut self) -> bool {
        self.is_open() && !self.boxes.get_mut().unwrap_or_else(PoisonError::into_inner).blanks.is_empty()
    }

    fn boxes(&self) -> MutexGuard<'_, Boxes<S>> {
        self.boxes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives `deliver` the round's letters, the last first, and decides whether the next round combines.
    pub(super) fn empty(&mut self, round: &Round, deliver: impl FnMut((Postmark, S))) {
        let boxes = self.boxes.get_mut().unwrap_or_else(PoisonError::into_inner);
        boxes.letters.sort_unstable_by_key(|letter| letter.0);
        boxes.letters.drain(..).rev().for_each(deliver);
        self.pause = self.pause.saturating_sub(1);
        let (cost, taken) = (std::mem::take(&mut boxes.cost), std::mem::take(&mut boxes.taken));
        // In a small morsel few keys come twice, which says nothing of a large one.
        if cost * MIN_SHRINK > taken && round.has_long_morsels {
            (self.pause, self.next_pause) = (self.next_pause, (self.next_pause * 8).min(*PAUSES.end()));
        } else if cost * MIN_SHRINK < taken {
            self.next_pause = *PAUSES.start();
        }
    }

    pub(super) fn take_kept(&mut self) -> impl Iterator<Item = S> {
        let boxes = self.boxes.get_mut().unwrap_or_else(PoisonError::into_inner);
        boxes.kept.drain(..).filter_map(|(draft, _)| draft)
    }

    pub(super) fn restock(&mut self, blanks: &mut Vec<S>) {
        let boxes = self.boxes.get_mut().unwrap_or_else(PoisonError::into_inner);
        if self.pause == 0 {
            boxes.blanks.append(blanks);
        } else {
            blanks.clear();
            boxes.blanks.clear();
        }
    }
}

/// What the morsels of a round need to combine for one step.
pub struct Terms<'a, O: Operator> {
    operator: &'a O,
    /// `None` if this round does not combine.
    post: Option<&'a Post<O::State>>,
    /// Whether a thread keeps its draft from morsel to morsel.
    is_at_end: bool,
    partitions: usize,
    seed: Seed,
    now: i64,
}

impl<'a, O: Operator> Terms<'a, O> {
    pub(super) fn new(operator: &'a O, post: &'a Post<O::State>, is_at_end: bool, round: &Round) -> Self {
        let post = (O::COMBINES && post.is_open()).then_some(post);
        Self { operator, post, is_at_end, partitions: round.partitions, seed: round.seed(), now: round.now }
    }

    #[inline]
    pub fn drafts<E>(&self, parcel: &Parcel<'_, E>) -> Drafts<'_, O> {
        let mut drafts = Drafts {
            terms: self,
            state: None,
            watermark: NO_TIME,
            due: END,
            taken: 0,
            sent: 0,
            is_large: false,
        };
        if O::COMBINES {
            drafts.restock(parcel);
        }
        drafts
    }
}

/// One morsel's drafts, one after the other.
pub struct Drafts<'a, O: Operator> {
    terms: &'a Terms<'a, O>,
    /// `None` if the round does not combine.
    state: Option<O::State>,
    /// As far as the morsel's own records could have moved it.
    watermark: i64,
    due: i64,
    taken: u64,
    sent: u64,
    is_large: bool,
}

impl<O: Operator> Drafts<'_, O> {
    /// Whether records should go through a [`DelayLine`](super::delay::DelayLine). It holds for the whole morsel.
    #[inline(always)]
    pub fn wants_delay(&self) -> bool {
        O::COMBINES && self.is_large
    }

    #[inline(always)]
    pub fn prefetch(&self, sooner: u64, later: u64) {
        if let Some(state) = &self.state {
            self.terms.operator.prefetch(state, sooner, later);
        }
    }

    /// Where the record can be added, unless it has to be sent.
    #[inline(always)]
    pub fn locate(
        &mut self,
        step: &'static str,
        key: impl Probe<Stored = O::Key>,
        hash: u64,
        time: i64,
    ) -> Option<O::Slot> {
        if !O::COMBINES {
            return None;
        }
        let (state, Terms { operator, now, .. }) = (self.state.as_mut()?, self.terms);
        let mut moment = Moment::new(time, self.watermark, *now, 0);
        let slot = blame::watch(
            step,
            #[inline(always)]
            || operator.locate(state, key, hash, &mut moment),
        );
        self.taken += 1;
        if moment.is_stamped {
            self.due = self.due.min(operator.deadline(state, Domain::Event));
            self.sent += 1;
            return None;
        }
        Some(slot)
    }

    /// Returns the record if it has to be sent.
    #[inline(always)]
    pub fn add(
        &mut self,
        step: &'static str,
        place: Option<O::Slot>,
        record: O::Input,
        time: i64,
    ) -> Result<Option<O::Input>, Error> {
        let (Some(slot), Some(state)) = (place, &mut self.state) else { return Ok(Some(record)) };
        let Terms { operator, now, .. } = self.terms;
        let mut moment = Moment::new(time, self.watermark, *now, 0);
        blame::attempt(
            step,
            #[inline(always)]
            || operator.apply(state, slot, record, &mut moment, |_, _| Ok(())),
        )
    }

    /// Comes before a record moves the morsel's own watermark to `watermark`.
    #[inline(always)]
    pub fn pass<E>(&mut self, watermark: i64, parcel: &Parcel<'_, E>) {
        if O::COMBINES {
            self.watermark = self.watermark.max(watermark);
            if watermark >= self.due {
                self.post(parcel);
                self.restock(parcel);
            }
        }
    }

    #[inline(never)]
    pub fn post<E>(&mut self, parcel: &Parcel<'_, E>) {
        let Some(mut boxes) = self.terms.post.map(Post::boxes) else { return };
        if self.terms.is_at_end {
            if let Some(draft) = self.state.take() {
                let (kept, keys) = &mut boxes.kept[parcel.worker()];
                (*kept, *keys) = (Some(draft), *keys + self.sent);
            }
            return;
        }
        boxes.letters.extend(self.state.take().map(|draft| (parcel.postmark(), draft)));
        boxes.taken += std::mem::take(&mut self.taken);
        // Every partition looks at every entry, at about a tenth of the cost of sending it.
        boxes.cost += (std::mem::take(&mut self.sent) + 16) * (self.terms.partitions as u64 + 10) / 10;
        self.due = END;
    }

    #[inline(never)]
    fn restock<E>(&mut self, parcel: &Parcel<'_, E>) {
        let Terms { operator, post, seed, .. } = self.terms;
        let Some(mut boxes) = post.map(Post::boxes) else { return };
        if self.terms.is_at_end {
            boxes.kept.resize_with(self.terms.partitions, Default::default);
            if let (kept, keys @ ..MAX_KEPT_KEYS) = &mut boxes.kept[parcel.worker()] {
                self.is_large = *keys > MAX_CACHED_KEYS;
                self.state = Some(kept.take().unwrap_or_else(|| operator.state(seed)));
            }
        } else if boxes.letters.len() < MAX_LETTERS {
            self.state = Some(boxes.blanks.pop().unwrap_or_else(|| operator.state(seed)));
        }
    }
}
