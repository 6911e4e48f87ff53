//! Each key's timers, and the order in which those of a partition come due.
//!
//! A key's own schedule is the truth. The agenda holds one valid alarm for each schedule that has
//! a timer, never later than its first. So deleting or postponing a timer touches only its key, and
//! an alarm that was overtaken is recognized by its ticket and dropped.

use super::keyed::{Attachment, KeyedState};
use super::ttl::Ttl;
use crate::key::Stored;
use crate::operator::{Domain, END, Rank, Stamp};
use crate::state::{Agenda, Alarm, TimeMap};

pub(super) const DOMAINS: [Domain; 2] = [Domain::Event, Domain::Processing];

/// One key's timers on one clock.
#[derive(Default)]
pub(super) struct Schedule {
    timers: TimeMap<Stamp, 1>,
    /// The `anchor` of the valid alarm.
    ticket: i64,
}

impl Schedule {
    /// Setting a timer again changes nothing, its place among equal times included.
    #[inline]
    pub(super) fn set(&mut self, time: i64, stamp: impl FnOnce() -> Stamp) {
        if self.timers.get(time).is_none() {
            self.timers.insert(time, stamp());
        }
    }

    #[inline]
    pub(super) fn delete(&mut self, time: i64) {
        self.timers.remove(time);
    }

    #[inline(always)]
    fn first(&self) -> Option<Rank> {
        self.timers.first().map(|(time, &stamp)| Rank { time, stamp })
    }
}

/// One key's timers.
#[derive(Default)]
pub struct Timers([Schedule; 2]);

/// The first timer on each clock that an alarm already stands for.
pub(super) type Covered = [Option<Rank>; 2];

impl Timers {
    #[inline(always)]
    pub(super) fn on(&mut self, domain: Domain) -> &mut Schedule {
        &mut self.0[domain as usize]
    }

    pub(super) fn len(&self) -> usize {
        self.0.iter().map(|schedule| schedule.timers.len()).sum()
    }

    #[inline(always)]
    pub(super) fn firsts(&self) -> Covered {
        [self.0[0].first(), self.0[1].first()]
    }
}

impl Attachment for Timers {
    #[inline(always)]
    fn is_empty(&self) -> bool {
        self.0.iter().all(|schedule| schedule.timers.is_empty())
    }
}

/// One key's timers on each clock, with their stamps, as a checkpoint holds them.
pub(super) type TimerList = [Vec<(i64, Stamp)>; 2];

/// [`Timers`], or `()` in a step that has no `on_timer`.
pub trait TimerSlot: Attachment + Send {
    const HAS_TIMERS: bool;

    fn timers(&mut self) -> Option<&mut Timers>;

    fn list(&self) -> TimerList {
        TimerList::default()
    }
}

impl TimerSlot for () {
    const HAS_TIMERS: bool = false;

    #[inline(always)]
    fn timers(&mut self) -> Option<&mut Timers> {
        None
    }
}

impl TimerSlot for Timers {
    const HAS_TIMERS: bool = true;

    #[inline(always)]
    fn timers(&mut self) -> Option<&mut Timers> {
        Some(self)
    }

    fn list(&self) -> TimerList {
        self.0.each_ref().map(|schedule| schedule.timers.iter().map(|(time, &stamp)| (time, stamp)).collect())
    }
}

/// A timer that is next to fire.
#[derive(Clone, Copy)]
pub(super) struct Due {
    pub(super) rank: Rank,
    pub(super) domain: Domain,
    pub(super) id: usize,
}

/// The alarms of one partition.
#[derive(Default)]
pub(super) struct Alarms {
    agendas: [Agenda; 2],
    tickets: i64,
}

impl Alarms {
    #[inline(always)]
    pub(super) fn deadline(&self, domain: Domain) -> i64 {
        self.agendas[domain as usize].earliest().unwrap_or(END)
    }

    /// Sets the alarms that a key needs, now that its timers may have changed.
    #[inline(always)]
    pub(super) fn cover<K: Stored, V, L: Ttl>(
        &mut self,
        keys: &mut KeyedState<K, V, L, impl TimerSlot>,
        id: usize,
        covered: Covered,
    ) {
        let Some(firsts) = keys.entry(id).1.attachment.timers().map(|timers| timers.firsts()) else { return };
        for domain in DOMAINS {
            if let Some(first) = firsts[domain as usize]
                && covered[domain as usize].is_none_or(|covered| first < covered)
            {
                self.set(keys, Due { rank: first, domain, id });
            }
        }
    }

    fn set<K: Stored, V, L: Ttl>(&mut self, keys: &mut KeyedState<K, V, L, impl TimerSlot>, first: Due) {
        let Due { rank: Rank { time, stamp }, domain, id } = first;
        let Some(timers) = keys.entry(id).1.attachment.timers() else { return };
        self.tickets += 1;
        timers.on(domain).ticket = self.tickets;
        let agenda = &mut self.agendas[domain as usize];
        agenda.set(Alarm { time, stamp, anchor: self.tickets, id });
        agenda.tidy(|alarm| review(keys, domain, alarm));
    }

    /// How many alarms take up memory, the overtaken ones included.
    #[cfg(test)]
    pub(super) fn stored(&self) -> usize {
        self.agendas.iter().map(Agenda::stored).sum()
    }

    /// Starts again, after the keys have been given new ids.
    pub(super) fn rebuild<K: Stored, V, L: Ttl>(&mut self, keys: &mut KeyedState<K, V, L, impl TimerSlot>) {
        self.agendas = Default::default();
        (0..keys.places()).for_each(|id| self.cover(keys, id, [None; 2]));
    }

    /// The first timer of `domain` that is due by `time`. It stays set.
    #[inline]
    pub(super) fn next_due<K: Stored, V, L: Ttl>(
        &mut self,
        keys: &mut KeyedState<K, V, L, impl TimerSlot>,
        domain: Domain,
        time: i64,
    ) -> Option<Due> {
        let alarm = self.agendas[domain as usize].next_due(time, |alarm| review(keys, domain, alarm))?;
        Some(Due { rank: alarm.rank(), domain, id: alarm.id })
    }

    /// Removes the timer that [`next_due`](Self::next_due) gave, and with it the alarm on its clock.
    #[inline]
    pub(super) fn take(&mut self, due: Due, timers: &mut Timers) -> Covered {
        self.agendas[due.domain as usize].dismiss();
        timers.on(due.domain).timers.pop_first();
        let mut covered = timers.firsts();
        covered[due.domain as usize] = None;
        covered
    }
}

#[inline]
fn review<K: Stored, V, L: Ttl>(
    keys: &mut KeyedState<K, V, L, impl TimerSlot>,
    domain: Domain,
    alarm: Alarm,
) -> Option<Alarm> {
    let schedule = keys.entry(alarm.id).1.attachment.timers()?.on(domain);
    let Rank { time, stamp } = schedule.first().filter(|_| schedule.ticket == alarm.anchor)?;
    Some(Alarm { time, stamp, ..alarm })
}
