//! The sessions that end soonest, in order.
//!
//! Most sessions are extended many times, so an alarm for each would mostly be put off. Only those
//! that end by a *horizon* have one. When time passes that, a scan of all sessions lists the next
//! eighth or so. Each of those then fires or has had a record, which pays for its share of the scan.
//!
//! Alarms may move later, not earlier, and are reviewed as in an [`Agenda`].

use crate::operator::END;
use crate::state::{Agenda, Alarm};

/// A scan aims to list one session for this many keys.
const SHARE: usize = 8;
/// How many keys are looked at to choose a horizon.
const SAMPLES: usize = 64;

pub(super) struct Shortlist {
    /// `None` until the next scan, if the list has been given up.
    horizon: Option<i64>,
    agenda: Agenda,
    /// How many more may be set before a new scan is cheaper. This also bounds the obsolete ones.
    allowance: usize,
    scans: usize,
}

impl Shortlist {
    pub(super) fn new() -> Self {
        Self { horizon: Some(END), agenda: Agenda::default(), allowance: 0, scans: 0 }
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
            self.horizon = None;
            self.agenda.clear();
        } else {
            self.allowance -= 1;
            self.agenda.set(alarm);
        }
    }

    /// A time that no session ends before, or `None` if there is no session.
    #[inline(always)]
    pub(super) fn earliest(&self) -> Option<i64> {
        self.agenda
            .earliest()
            .or_else(|| self.horizon.map_or(Some(i64::MIN), |horizon| horizon.checked_add(1)))
    }

    /// The first alarm that is due by `time` and that `review` leaves as it is. It stays set.
    #[inline(always)]
    pub(super) fn next_due(
        &mut self,
        time: i64,
        mut review: impl FnMut(Alarm) -> Option<Alarm>,
    ) -> Option<Alarm> {
        let horizon = self.horizon?;
        self.agenda.next_due(time, |alarm| review(alarm).filter(|moved| moved.time <= horizon))
    }

    /// Removes the alarm that [`next_due`](Self::next_due) returned, and gives the key id of one that is soon next.
    #[inline(always)]
    pub(super) fn dismiss(&mut self) -> Option<usize> {
        self.agenda.dismiss();
        self.agenda.upcoming()
    }

    /// Whether every session that ends by `time` has an alarm.
    #[inline(always)]
    pub(super) fn covers(&self, time: i64) -> bool {
        Some(time) <= self.horizon
    }

    /// Moves the horizon on, once no alarm is left. `scan` adds those of all sessions that end by it.
    pub(super) fn refill(&mut self, horizon: i64, keys: usize, scan: impl FnOnce(&mut Vec<Alarm>)) {
        self.agenda.fill(horizon, scan);
        self.allowance = (keys + self.agenda.stored()) / SHARE;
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
                            list.dismiss();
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
