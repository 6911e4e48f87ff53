//! The sessions that end soonest, in order.
//!
//! Most sessions are extended many times, so an alarm for each would mostly be put off. Only those
//! that end by a *horizon* have one. When time passes that, a scan of all sessions lists the next
//! eighth or so. Each of those then fires or has had a record, which pays for its share of the scan.
//!
//! Alarms may move later, not earlier, and are reviewed as in an [`Agenda`].

use super::radix;
use crate::operator::END;
use crate::state::{Agenda, Alarm};

/// A scan aims to list one session for this many keys.
const SHARE: usize = 8;
/// How many keys are looked at to choose a horizon.
const SAMPLES: usize = 64;

pub(super) struct Shortlist {
    /// `None` until the next scan, if the list has been given up.
    horizon: Option<i64>,
    /// What the last scan found, last first.
    sorted: Vec<Alarm>,
    /// The alarms that have been set or moved since.
    others: Agenda,
    /// How many more may be set before a new scan is cheaper. This also bounds the obsolete ones.
    allowance: usize,
    /// No session ends before this.
    earliest: Option<i64>,
    scans: usize,
    spare: Vec<Alarm>,
}

impl Shortlist {
    pub(super) fn new() -> Self {
        let (sorted, others, spare) = Default::default();
        Self { horizon: Some(END), sorted, others, allowance: 0, earliest: None, scans: 0, spare }
    }

    /// Takes note of a new session.
    #[inline(always)]
    pub(super) fn set(&mut self, alarm: Alarm) {
        if Some(alarm.time) <= self.horizon {
            self.add(alarm);
        }
    }

    #[cold]
    fn add(&mut self, alarm: Alarm) {
        if self.allowance == 0 {
            self.sorted.clear();
            (self.horizon, self.others, self.earliest) = (None, Agenda::default(), Some(i64::MIN));
        } else {
            self.allowance -= 1;
            self.others.set(alarm);
            self.earliest = self.earliest.into_iter().chain([alarm.time]).min();
        }
    }

    /// A time that no session ends before, or `None` if there is no session.
    #[inline(always)]
    pub(super) fn earliest(&self) -> Option<i64> {
        self.earliest
    }

    /// The first alarm that is due by `time` and that `review` leaves as it is. It stays set.
    #[inline(always)]
    pub(super) fn next_due(
        &mut self,
        time: i64,
        mut review: impl FnMut(Alarm) -> Option<Alarm>,
    ) -> Option<Alarm> {
        let horizon = self.horizon?;
        let mut review = |alarm| review(alarm).filter(|moved| moved.time <= horizon);
        while let Some(&alarm) = self.sorted.last().filter(|alarm| alarm.time <= time)
            && let reviewed = review(alarm)
            && reviewed != Some(alarm)
        {
            self.sorted.pop();
            reviewed.into_iter().for_each(|moved| self.others.set(moved));
        }
        let mut due = self.sorted.last().copied().filter(|alarm| alarm.time <= time);
        if self.others.earliest().is_some_and(|earliest| earliest <= time) {
            due = due.into_iter().chain(self.others.next_due(time, review)).min();
        }
        if due.is_none() {
            let listed = self.sorted.last().map(|alarm| alarm.time).or(horizon.checked_add(1));
            self.earliest = listed.into_iter().chain(self.others.earliest()).min();
        }
        due
    }

    /// The key id of an alarm that comes up soon.
    #[inline(always)]
    pub(super) fn upcoming(&self) -> Option<usize> {
        Some(self.sorted.get(self.sorted.len().wrapping_sub(8))?.id)
    }

    /// Removes the alarm that [`next_due`](Self::next_due) returned, before any other is set.
    #[inline(always)]
    pub(super) fn dismiss(&mut self, alarm: Alarm) {
        if self.sorted.pop_if(|first| first.stamp == alarm.stamp).is_none() {
            self.others.dismiss();
        }
    }

    /// Whether every session that ends by `time` has an alarm.
    #[inline(always)]
    pub(super) fn covers(&self, time: i64) -> bool {
        Some(time) <= self.horizon
    }

    /// Moves the horizon on, once no alarm is left. `scan` adds those of all sessions that end by it.
    pub(super) fn refill(&mut self, horizon: i64, keys: usize, scan: impl FnOnce(&mut Vec<Alarm>)) {
        scan(&mut self.sorted);
        if self.sorted.len() < radix::WORTHWHILE {
            self.sorted.sort_unstable_by(|this, other| other.cmp(this));
        } else {
            radix::sort(&mut self.sorted, &mut self.spare, |alarm| !alarm.stamp);
            radix::sort(&mut self.sorted, &mut self.spare, |alarm| horizon.abs_diff(alarm.time));
        }
        self.allowance = (keys + self.sorted.len()) / SHARE;
        self.horizon = Some(horizon);
    }

    /// Chooses from a sample of the `keys`, for each of which `end_of` gives the end of a session.
    ///
    /// If too few have one to pay for scans, the horizon is the end of time.
    pub(super) fn next_horizon(&mut self, keys: usize, end_of: impl FnMut(usize) -> Option<i64>) -> i64 {
        self.scans += 1;
        let stride = keys.div_ceil(SAMPLES).max(1);
        let (mut ends, mut count) = ([0; SAMPLES], 0);
        // Other keys each time, so that no few of them can keep every list short.
        for end in (self.scans % stride..keys).step_by(stride).filter_map(end_of) {
            ends[count] = end;
            count += 1;
        }
        if count == 0 { END } else { *ends[..count].select_nth_unstable((count / 2).min(SAMPLES / SHARE)).1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rings_in_order_at_any_scale_and_pace() {
        let mut random = fastrand::Rng::with_seed(1);
        for (gap, keys, pace) in [(1, 50, 1), (7, 1000, 1), (100, 50, 6), (2000, 1000, 1), (5000, 3, 250)] {
            let (mut list, mut alarms, mut now) = (Shortlist::new(), vec![None::<Alarm>; keys], -20_000);
            for stamp in 0..8000 {
                now += if random.u32(..2000) == 0 { random.i64(0..gap * 20) } else { random.i64(0..=pace) };
                let (id, reach) = (random.usize(..keys), if random.u8(..20) == 0 { gap * 30 } else { gap });
                let time = now + random.i64(1..=reach);
                match &mut alarms[id] {
                    Some(_) if random.u8(..10) == 0 => alarms[id] = None,
                    Some(alarm) => alarm.time = alarm.time.max(time),
                    vacant => list.set(*vacant.insert(Alarm { time, stamp, anchor: 0, id })),
                }
                while let Some(first) = alarms.iter().flatten().copied().min() {
                    assert!(list.earliest().is_some_and(|earliest| earliest <= first.time));
                    match list.next_due(now, |old| alarms[old.id].filter(|alarm| alarm.stamp == old.stamp)) {
                        Some(alarm) => {
                            assert!(alarm == first && alarm.time <= now);
                            list.dismiss(alarm);
                            alarms[alarm.id] = None;
                        }
                        None if list.covers(now) => {
                            assert!(first.time > now);
                            break;
                        }
                        None => {
                            let horizon = list.next_horizon(keys, |id| alarms[id].map(|alarm| alarm.time));
                            let due = alarms.iter().flatten().filter(|alarm| alarm.time <= horizon);
                            list.refill(horizon, keys, |found| found.extend(due));
                        }
                    }
                }
            }
        }
    }
}
