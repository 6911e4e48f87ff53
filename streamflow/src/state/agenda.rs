//! Which key needs attention next, for deadlines that mostly move before they are reached.
//!
//! An alarm is a promise to look again no later than its time. Its owner never cancels or postpones
//! one; it is asked, through a `review` function, what the alarm should be now. Far alarms wait
//! unsorted in buckets and are reviewed once as their bucket comes up, so only those that are
//! really about to ring pay for being put in order.

use super::queue::Queue;
use crate::operator::{Rank, Stamp};
use std::collections::BTreeMap;

/// A bucket spans 2^9 milliseconds.
const BUCKET_BITS: u32 = 9;
const SPARE_BUCKETS: usize = 8;

/// Alarms ring in the order of their fields. No two keys share a stamp, so `id` decides nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Alarm {
    pub(crate) time: i64,
    pub(crate) stamp: Stamp,
    /// Which of the key's windows this is about.
    pub(crate) anchor: i64,
    /// The key's id in its table.
    pub(crate) id: usize,
}

impl Alarm {
    #[inline]
    pub(crate) fn rank(self) -> Rank {
        Rank { time: self.time, stamp: self.stamp }
    }
}

pub struct Agenda {
    /// The alarms of every bucket up to `opened`.
    near: Queue,
    opened: i64,
    far: BTreeMap<i64, Vec<Alarm>>,
    spares: Vec<Vec<Alarm>>,
    /// No alarm is earlier than this.
    earliest: Option<i64>,
    len: usize,
    tidy_at: usize,
}

impl Default for Agenda {
    fn default() -> Self {
        let (near, far, spares) = Default::default();
        Self { near, opened: i64::MIN, far, spares, earliest: None, len: 0, tidy_at: 1024 }
    }
}

impl Agenda {
    pub(crate) fn set(&mut self, alarm: Alarm) {
        self.earliest = Some(self.earliest.map_or(alarm.time, |time| time.min(alarm.time)));
        self.len += 1;
        let bucket = alarm.time >> BUCKET_BITS;
        if bucket <= self.opened {
            self.near.push(alarm);
        } else {
            self.far.entry(bucket).or_insert_with(|| self.spares.pop().unwrap_or_default()).push(alarm);
        }
    }

    /// How many alarms it holds, the obsolete ones included.
    pub(crate) fn stored(&self) -> usize {
        self.len
    }

    /// A time that no alarm precedes, or `None` if there is no alarm.
    #[inline(always)]
    pub(crate) fn earliest(&self) -> Option<i64> {
        self.earliest
    }

    /// The first alarm that is due by `time` and that `review` leaves as it is. It stays set.
    #[inline]
    pub(crate) fn next_due(
        &mut self,
        time: i64,
        mut review: impl FnMut(Alarm) -> Option<Alarm>,
    ) -> Option<Alarm> {
        loop {
            if let Some(alarm) = self.near.first() {
                self.earliest = Some(alarm.time);
                if alarm.time > time {
                    return None;
                }
                match review(alarm) {
                    Some(same) if same == alarm => return Some(alarm),
                    changed => {
                        self.dismiss();
                        changed.into_iter().for_each(|changed| self.set(changed));
                    }
                }
            } else {
                self.earliest = self.far.first_key_value().map(|(bucket, _)| bucket << BUCKET_BITS);
                self.earliest.filter(|&earliest| earliest <= time)?;
                let (bucket, alarms) = self.far.pop_first()?;
                self.open(bucket, alarms, &mut review);
            }
        }
    }

    #[inline(never)]
    fn open(&mut self, bucket: i64, mut alarms: Vec<Alarm>, review: &mut impl FnMut(Alarm) -> Option<Alarm>) {
        self.len -= alarms.len();
        alarms.retain_mut(|alarm| {
            let Some(reviewed) = review(*alarm) else { return false };
            let stays = reviewed.time >> BUCKET_BITS <= bucket;
            if stays {
                *alarm = reviewed
            } else {
                self.set(reviewed)
            }
            stays
        });
        self.load(bucket, alarms);
    }

    /// Gives an empty agenda all the alarms that `list` adds, which are no later than `time`.
    pub(crate) fn fill(&mut self, time: i64, list: impl FnOnce(&mut Vec<Alarm>)) {
        let mut alarms = self.spares.pop().unwrap_or_default();
        list(&mut alarms);
        self.load(time >> BUCKET_BITS, alarms);
        self.earliest = self.near.first().map(|first| first.time);
    }

    fn load(&mut self, opened: i64, mut alarms: Vec<Alarm>) {
        (self.opened, self.len) = (opened, self.len + alarms.len());
        self.near.load(&mut alarms);
        if self.spares.len() < SPARE_BUCKETS {
            self.spares.push(alarms);
        }
    }

    /// The key id of an alarm that comes up soon, for a prefetch.
    #[inline(always)]
    pub(crate) fn upcoming(&self) -> Option<usize> {
        self.near.upcoming().map(|alarm| alarm.id)
    }

    /// Removes the alarm that [`next_due`](Self::next_due) returned, before any other is set.
    #[inline]
    pub(crate) fn dismiss(&mut self) {
        self.near.remove_first();
        self.len -= 1;
    }

    /// Drops every alarm.
    pub(crate) fn clear(&mut self) {
        self.near.clear();
        self.far.clear();
        (self.earliest, self.len) = (None, 0);
    }

    /// Drops obsolete alarms once they may outnumber the others.
    #[inline(always)]
    pub(crate) fn tidy(&mut self, review: impl FnMut(Alarm) -> Option<Alarm>) {
        if self.len >= self.tidy_at {
            self.tidy_now(review);
        }
    }

    #[cold]
    fn tidy_now(&mut self, mut review: impl FnMut(Alarm) -> Option<Alarm>) {
        let near = self.near.take_all();
        self.len = 0;
        let all = std::mem::take(&mut self.far).into_values().flatten().chain(near);
        all.filter_map(&mut review).for_each(|alarm| self.set(alarm));
        self.tidy_at = self.len * 2 + 1024;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rings_in_order_while_deadlines_move_both_ways() {
        let mut random = fastrand::Rng::with_seed(4);
        // Per key: the real deadline, and the time of the alarm that stands for it.
        let mut keys = [None::<(i64, i64)>; 200];
        let mut agenda = Agenda::default();
        let alarm = |id: usize, time| Alarm { time, stamp: id as Stamp, anchor: 0, id };
        let review = |keys: &mut [Option<(i64, i64)>], old: Alarm| {
            let (deadline, set) = keys[old.id].as_mut().filter(|(_, set)| *set == old.time)?;
            *set = *deadline;
            Some(alarm(old.id, *deadline))
        };
        for now in (0..100_000).step_by(3) {
            let (id, deadline) = (random.usize(..keys.len()), now + random.i64(-50..3000));
            let set = keys[id].map(|(_, set)| set).filter(|&set| set <= deadline);
            keys[id] = Some((deadline, set.unwrap_or(deadline)));
            if set.is_none() {
                agenda.set(alarm(id, deadline));
                agenda.tidy(|old| review(&mut keys, old));
            }
            loop {
                let deadlines =
                    keys.iter().enumerate().filter_map(|(id, key)| Some(alarm(id, key.as_ref()?.0)));
                let expected = deadlines.min().filter(|first| first.time <= now);
                assert!(
                    expected.is_none_or(|first| agenda.earliest().is_some_and(|time| time <= first.time))
                );
                assert_eq!(agenda.next_due(now, |old| review(&mut keys, old)), expected);
                let Some(rung) = expected else { break };
                agenda.dismiss();
                keys[rung.id] = None;
            }
        }
    }
}
