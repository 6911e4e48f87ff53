//! A thread's draft for the length of a morsel, whether its entries then go to other threads or to other processes.

use crate::blame;
use crate::error::Error;
use crate::key::Probe;
use crate::operator::{Domain, END, Moment, NO_TIME, Operator, Stamp};

/// A draft with more entries misses the cache.
const MAX_CACHED_ENTRIES: u64 = 1 << 12;

/// `Way` is what it needs to get its entries to their partitions.
pub struct Draft<'a, O: Operator, Way> {
    operator: &'a O,
    now: i64,
    /// `None` if the morsel does not combine.
    pub(super) state: Option<O::State>,
    /// As far as the morsel's own records could have moved it.
    pub(super) watermark: i64,
    /// The watermark that closes its first window.
    pub(super) due: i64,
    is_large: bool,
    pub(super) way: Way,
}

impl<'a, O: Operator, Way> Draft<'a, O, Way> {
    /// `issued` has the number of its entries.
    #[inline(always)]
    pub(super) fn new(operator: &'a O, now: i64, issued: Option<(O::State, u64)>, way: Way) -> Self {
        let is_large = issued.as_ref().is_some_and(|(_, entries)| *entries > MAX_CACHED_ENTRIES);
        Self {
            operator,
            now,
            state: issued.map(|(state, _)| state),
            watermark: NO_TIME,
            due: END,
            is_large,
            way,
        }
    }

    /// Whether records should go through a [`DelayLine`](super::DelayLine). It holds for the whole morsel.
    #[inline(always)]
    pub fn wants_delay(&self) -> bool {
        O::COMBINES && self.is_large
    }

    #[inline(always)]
    pub fn prefetch(&self, sooner: u64, later: u64) {
        if let Some(state) = &self.state {
            self.operator.prefetch(state, sooner, later);
        }
    }

    /// The entry of `key` and whether that is new, unless the morsel does not combine.
    #[inline(always)]
    pub(super) fn find(
        &mut self,
        step: &'static str,
        (key, hash): (impl Probe<Stored = O::Key>, u64),
        (time, stamp): (i64, Stamp),
    ) -> Option<(O::Slot, bool)> {
        let (state, operator) = (self.state.as_mut().filter(|_| O::COMBINES)?, self.operator);
        let mut moment = Moment::new(time, self.watermark, self.now, stamp);
        let slot = blame::watch(
            step,
            #[inline(always)]
            || operator.locate(state, key, hash, &mut moment),
        );
        if moment.is_stamped {
            self.due = self.due.min(operator.deadline(state, Domain::Event));
        }
        Some((slot, moment.is_stamped))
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
        let (operator, mut moment) = (self.operator, Moment::new(time, self.watermark, self.now, 0));
        blame::attempt(
            step,
            #[inline(always)]
            || operator.apply(state, slot, record, &mut moment, |_, _| Ok(())),
        )
    }

    /// Whether a window would be closed by `watermark`.
    #[inline(always)]
    pub fn is_due(&self, watermark: i64) -> bool {
        O::COMBINES && watermark >= self.due
    }

    /// Raises its watermark, and says whether that [is due](Self::is_due).
    #[inline(always)]
    pub(super) fn reach(&mut self, watermark: i64) -> bool {
        if O::COMBINES {
            self.watermark = self.watermark.max(watermark);
        }
        self.is_due(watermark)
    }
}
