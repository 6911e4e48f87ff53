//! The alarms of sessions, most of which are put off several times before they ring.
//!
//! A ring of buckets covers the next few gaps, where setting an alarm is one push. A bucket is
//! reviewed as it comes up, and what still belongs in it is sorted once. Only alarms that the ring
//! does not cover go to an [`Agenda`], whose contract this shares. They may move later, not earlier.

use crate::state::{Agenda, Alarm};
use std::cmp::Reverse;

const BUCKETS: u32 = u64::BITS;
/// The first session's gap spans 2^4 to 2^5 buckets.
const GAP_BITS: u32 = 4;

pub(super) struct Wheel {
    ring: Ring,
    /// The alarms of the buckets that have come up, last first.
    near: Vec<Alarm>,
    others: Agenda,
    /// No alarm is earlier than this.
    earliest: Option<i64>,
}

struct Ring {
    /// By bucket, modulo their number. They are those after `opened`.
    buckets: Box<[Vec<Alarm>; BUCKETS as usize]>,
    /// The memory of emptied buckets, which is likelier to be in the cache than one a turn old.
    spares: Vec<Vec<Alarm>>,
    /// A bit for each bucket that holds an alarm.
    occupied: u64,
    opened: i64,
    /// A bucket spans 2^`bits` milliseconds.
    bits: u32,
}

impl Ring {
    /// Gives the alarm back if its bucket is not in the ring.
    #[inline(always)]
    fn offer(&mut self, alarm: Alarm) -> Option<Alarm> {
        let bucket = alarm.time >> self.bits;
        if bucket <= self.opened || bucket.abs_diff(self.opened) > BUCKETS.into() {
            return Some(alarm);
        }
        let index = bucket as u32 % BUCKETS;
        if self.occupied & 1 << index == 0 {
            self.occupy(index);
        }
        self.buckets[index as usize].push(alarm);
        None
    }

    #[cold]
    fn occupy(&mut self, index: u32) {
        self.occupied |= 1 << index;
        self.buckets[index as usize] = self.spares.pop().unwrap_or_default();
    }

    /// The first bucket that holds an alarm.
    #[inline]
    fn first(&self) -> Option<i64> {
        let skipped = self.occupied.rotate_right((self.opened as u32).wrapping_add(1)).trailing_zeros();
        (self.occupied != 0).then(|| self.opened + 1 + i64::from(skipped))
    }
}

impl Wheel {
    pub(super) fn new() -> Self {
        let buckets = Box::new([const { Vec::new() }; BUCKETS as usize]);
        let ring = Ring { buckets, spares: Vec::new(), occupied: 0, opened: i64::MIN, bits: 0 };
        Self { ring, near: Vec::new(), others: Agenda::default(), earliest: None }
    }

    /// Sets the alarm of a new session, whose `anchor` is its start.
    #[inline]
    pub(super) fn set(&mut self, alarm: Alarm) {
        if self.earliest.is_none() {
            self.ring.bits = (alarm.time.abs_diff(alarm.anchor) + 1).ilog2().saturating_sub(GAP_BITS);
            self.ring.opened = i64::MIN;
        }
        self.earliest = Some(self.earliest.map_or(alarm.time, |time| time.min(alarm.time)));
        self.place(alarm);
    }

    #[inline(always)]
    fn place(&mut self, alarm: Alarm) {
        if let Some(alarm) = self.ring.offer(alarm) {
            self.others.set(alarm);
        }
    }

    /// A time that no alarm precedes, or `None` if there is no alarm.
    #[inline(always)]
    pub(super) fn earliest(&self) -> Option<i64> {
        self.earliest
    }

    /// The first alarm that is due by `time` and that `review` leaves as it is. It stays set.
    #[inline]
    pub(super) fn next_due(
        &mut self,
        time: i64,
        mut review: impl FnMut(Alarm) -> Option<Alarm>,
    ) -> Option<Alarm> {
        if time >> self.ring.bits > self.ring.opened {
            self.open_until(time >> self.ring.bits, &mut review);
        }
        while let Some(&alarm) = self.near.last().filter(|alarm| alarm.time <= time)
            && let reviewed = review(alarm)
            && reviewed != Some(alarm)
        {
            self.near.pop();
            reviewed.into_iter().for_each(|moved| self.place(moved));
        }
        let mut due = self.near.last().copied().filter(|alarm| alarm.time <= time);
        if self.others.earliest().is_some_and(|earliest| earliest <= time) {
            let other = self.others.next_due(time, |alarm| self.ring.offer(review(alarm)?));
            due = due.into_iter().chain(other).min();
        }
        if due.is_none() {
            let near = self.near.last().map(|alarm| alarm.time);
            let ring = near.or_else(|| self.ring.first().map(|bucket| bucket << self.ring.bits));
            self.earliest = ring.into_iter().chain(self.others.earliest()).min();
        }
        due
    }

    #[inline(never)]
    fn open_until(&mut self, last: i64, review: &mut impl FnMut(Alarm) -> Option<Alarm>) {
        while let Some(bucket) = self.ring.first().filter(|&bucket| bucket <= last) {
            let index = bucket as u32 % BUCKETS;
            let mut alarms = std::mem::take(&mut self.ring.buckets[index as usize]);
            self.ring.occupied &= !(1 << index);
            self.ring.opened = bucket - 1;
            for alarm in alarms.drain(..).filter_map(&mut *review) {
                if alarm.time >> self.ring.bits <= last { self.near.push(alarm) } else { self.place(alarm) }
            }
            self.ring.spares.push(alarms);
        }
        self.ring.opened = last;
        self.near
            .sort_unstable_by_key(|alarm| Reverse(i128::from(alarm.time) << 64 | i128::from(alarm.stamp)));
    }

    /// Removes the alarm that [`next_due`](Self::next_due) returned, before any other is set.
    #[inline]
    pub(super) fn dismiss(&mut self, alarm: Alarm) {
        if self.near.pop_if(|near| near.stamp == alarm.stamp).is_none() {
            self.others.dismiss();
        }
    }

    /// Drops obsolete alarms beyond the ring, once they may outnumber the others there.
    #[inline(always)]
    pub(super) fn tidy(&mut self, review: impl FnMut(Alarm) -> Option<Alarm>) {
        self.others.tidy(review);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rings_in_order_at_any_scale_and_pace() {
        let mut random = fastrand::Rng::with_seed(1);
        for gap in [1, 7, 100, 5000] {
            let (mut wheel, mut alarms, mut now) = (Wheel::new(), [None::<Alarm>; 50], -20_000);
            for stamp in 0..20_000 {
                now +=
                    if random.u8(..) == 0 { random.i64(0..gap * 20) } else { random.i64(0..=gap / 20 + 1) };
                let (id, reach) =
                    (random.usize(..alarms.len()), if random.u8(..20) == 0 { gap * 30 } else { gap });
                let time = now + random.i64(1..=reach);
                match &mut alarms[id] {
                    Some(_) if random.u8(..10) == 0 => alarms[id] = None,
                    Some(alarm) => alarm.time = alarm.time.max(time),
                    vacant => wheel.set(*vacant.insert(Alarm { time, stamp, anchor: time - gap + 1, id })),
                }
                while let Some(first) = alarms.iter().flatten().copied().min() {
                    assert!(wheel.earliest().is_some_and(|earliest| earliest <= first.time));
                    let due =
                        wheel.next_due(now, |old| alarms[old.id].filter(|alarm| alarm.stamp == old.stamp));
                    assert_eq!(due, (first.time <= now).then_some(first));
                    let Some(alarm) = due else { break };
                    wheel.dismiss(alarm);
                    alarms[alarm.id] = None;
                }
            }
        }
    }
}
