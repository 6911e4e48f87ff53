//! The timers of one key in one window, and the alarms that stand for what it waits for.

use crate::operator::Domain;
use std::collections::BTreeSet;

/// Most panes have neither, and then it takes one word.
#[derive(Default)]
pub struct Reminders(Option<Box<[Reminder; 2]>>);

/// Those of one clock.
#[derive(Default)]
struct Reminder {
    timers: Timers,
    /// The time of the alarm that stands for the pane. Any other is obsolete.
    alarm: Option<i64>,
}

impl Reminders {
    /// With the timers that [`list`](Self::list) gave.
    pub(crate) fn of(listed: [Vec<i64>; 2]) -> Self {
        let mut reminders = Self::default();
        reminders.add(listed);
        reminders
    }

    fn add(&mut self, listed: [Vec<i64>; 2]) {
        for (domain, times) in [Domain::Event, Domain::Processing].into_iter().zip(listed) {
            times.into_iter().for_each(|time| self.insert(domain, time));
        }
    }

    /// The timers of each clock.
    pub(crate) fn list(&self) -> [Vec<i64>; 2] {
        self.0.as_ref().map(|both| both.each_ref().map(|reminder| reminder.timers.list())).unwrap_or_default()
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.add(other.list());
    }

    #[inline(always)]
    pub(crate) fn first(&self, domain: Domain) -> Option<i64> {
        self.0.as_ref()?[domain as usize].timers.first
    }

    pub(super) fn insert(&mut self, domain: Domain, time: i64) {
        self.0.get_or_insert_default()[domain as usize].timers.insert(time);
    }

    pub(crate) fn remove(&mut self, domain: Domain, time: i64) {
        self.0.iter_mut().for_each(|both| both[domain as usize].timers.remove(time));
    }

    #[inline(always)]
    pub(crate) fn alarm(&self, domain: Domain) -> Option<i64> {
        self.0.as_ref()?[domain as usize].alarm
    }

    #[inline]
    pub(crate) fn set_alarm(&mut self, domain: Domain, time: Option<i64>) {
        if time.is_some() || self.0.is_some() {
            self.0.get_or_insert_default()[domain as usize].alarm = time;
        }
    }
}

/// A time is held at most once.
#[derive(Default)]
struct Timers {
    first: Option<i64>,
    #[allow(clippy::box_collection, reason = "most windows never have a second timer")]
    later: Option<Box<BTreeSet<i64>>>,
}

impl Timers {
    fn insert(&mut self, time: i64) {
        let first = *self.first.get_or_insert(time);
        if first != time {
            self.first = Some(first.min(time));
            self.later.get_or_insert_default().insert(first.max(time));
        }
    }

    fn remove(&mut self, time: i64) {
        if self.first == Some(time) {
            self.first = self.later.as_mut().and_then(|later| later.pop_first());
        } else if let Some(later) = &mut self.later {
            later.remove(&time);
        }
    }

    fn list(&self) -> Vec<i64> {
        self.first.into_iter().chain(self.later.iter().flat_map(|later| later.iter().copied())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timers_are_a_set() {
        let (mut timers, mut model, mut random) =
            (Timers::default(), BTreeSet::new(), fastrand::Rng::with_seed(1));
        for _ in 0..2000 {
            let time = random.i64(0..5);
            if random.bool() {
                timers.insert(time);
                model.insert(time);
            } else {
                timers.remove(time);
                model.remove(&time);
            }
            assert_eq!(timers.first, model.first().copied());
        }
    }
}
