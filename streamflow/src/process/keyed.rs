//! One optional value for each key, which may expire.
//!
//! Expiry is lazy: a record that finds an expired value drops it. Keys that never come back give
//! their places to new keys. An occasional pass drops the remaining values and shrinks the table;
//! it is timed so that each value it visits is paid for by a record.

use super::ttl::Ttl;
use crate::error::Flow;
use crate::key::{Moved, Probe, Seed, Stored};
use crate::operator::{Census, Domain, END, Moment, Sweep};
use crate::state::{Listing, Marks, Row, Stock, Table};
use arrayvec::ArrayVec;

/// The shortest time between passes, in milliseconds.
const PAUSE: i64 = 1000;
/// A table of this many places is not worth shrinking.
const SMALL: usize = 64;
/// How many expiries are sampled to time the next pass.
const SAMPLE: usize = 31;

/// What a key holds besides its value. Until it is empty, the key stays and its value does not expire.
pub trait Attachment: Default {
    fn is_empty(&self) -> bool;
}

impl Attachment for () {
    #[inline(always)]
    fn is_empty(&self) -> bool {
        true
    }
}

pub struct Entry<V, L: Ttl, A> {
    pub(super) value: Option<V>,
    pub(super) expiry: L::Expiry,
    pub(super) attachment: A,
}

impl<V, L: Ttl, A: Attachment> Entry<V, L, A> {
    #[inline(always)]
    fn is_dead(&self, horizon: i64) -> bool {
        (self.value.is_none() || L::has_expired(self.expiry, horizon)) && self.attachment.is_empty()
    }
}

/// The state of an operator that takes a `ttl`. Its `FIRES`, `AWAITS_WATERMARK` and `check` are those
/// of the [`Ttl`]; its `deadline` and `fire` are [`deadline`](Self::deadline) and [`reclaim`](Self::reclaim).
pub struct KeyedState<K, V, L: Ttl, A = ()> {
    table: Table<K, Entry<V, L, A>>,
    seed: Seed,
    next_pass: i64,
    last_pass: i64,
    /// How many more renewals it takes to pay for a pass.
    unpaid: usize,
}

impl<K: Stored, V, L: Ttl, A: Attachment> KeyedState<K, V, L, A> {
    pub(crate) fn new(seed: &Seed) -> Self {
        Self { table: Table::new(seed), seed: seed.clone(), next_pass: END, last_pass: i64::MIN, unpaid: 0 }
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, sooner: u64, later: u64) {
        self.table.prefetch(sooner, later);
    }

    /// The id of the record's key. Its value is dropped if it has expired, and else lives on from now.
    #[inline(always)]
    pub(crate) fn locate(
        &mut self,
        ttl: L,
        key: impl Probe<Stored = K>,
        hash: u64,
        moment: &Moment,
    ) -> usize {
        let (time, horizon) = (L::time_of(moment), L::horizon(moment.watermark, moment.now));
        let make = || Entry { value: None, expiry: ttl.expiry(time), attachment: A::default() };
        let id = self.table.find_or_add(key, hash, make, |entry| entry.is_dead(horizon));
        // Whether a dead entry is still there depends on other keys, so nothing of it may be kept.
        if L::EXPIRES && self.table.value(id).is_dead(time) {
            *self.table.value(id) = make();
        }
        self.renew(ttl, id, time);
        id
    }

    /// Lets the key's value live on from `time`.
    #[inline(always)]
    pub(super) fn renew(&mut self, ttl: L, id: usize, time: i64) {
        if !L::EXPIRES {
            return;
        }
        let entry = self.table.value(id);
        let expiry = entry.expiry.max(ttl.expiry(time));
        entry.expiry = expiry;
        self.unpaid = self.unpaid.saturating_sub(1);
        if self.unpaid == 0 {
            self.next_pass = self.next_pass.min(self.pass_after(L::last_alive(expiry)));
        }
    }

    /// The key and its value. Leaving `None` there forgets the key.
    #[inline(always)]
    pub(crate) fn get(&mut self, id: usize) -> (&K, &mut Option<V>) {
        let (key, entry) = self.table.entry(id);
        (key, &mut entry.value)
    }

    #[inline(always)]
    pub(super) fn entry(&mut self, id: usize) -> (&K, &mut Entry<V, L, A>) {
        self.table.entry(id)
    }

    /// The key's value, unless it has none or that has expired.
    pub(crate) fn peek(&self, key: &K, hash: u64, reached: Sweep) -> Option<&V> {
        let entry = &self.table.entries()[self.table.find(key, hash)?].1;
        entry.value.as_ref().filter(|_| !entry.is_dead(L::horizon(reached.watermark, reached.now)))
    }

    pub(crate) fn census(&mut self, reached: Sweep, timers: impl Fn(&mut A) -> usize) -> Census {
        let horizon = L::horizon(reached.watermark, reached.now);
        Census::of(
            self.table
                .values()
                .filter(|entry| !entry.is_dead(horizon))
                .map(|entry| timers(&mut entry.attachment)),
        )
    }

    pub(super) fn marks_mut(&mut self) -> &mut Marks {
        &mut self.table.marks
    }

    /// Gives `row` each key that has changed, with its entry unless that is empty.
    pub(super) fn each_changed(&self, mut row: impl FnMut(&K, Option<&Entry<V, L, A>>) -> Flow) -> Flow {
        let is_empty = |entry: &Entry<V, L, A>| entry.value.is_none() && entry.attachment.is_empty();
        self.table
            .changed()
            .try_for_each(|(_, key, entry)| row(key, Some(entry).filter(|entry| !is_empty(entry))))
    }

    /// Adds a new key, unless it has expired.
    pub(super) fn restore_entry(&mut self, (key, hash): (K, u64), entry: Entry<V, L, A>, reached: Sweep) {
        if !entry.is_dead(L::horizon(reached.watermark, reached.now)) {
            self.next_pass = self.next_pass.min(self.pass_after(L::last_alive(entry.expiry)));
            self.table.find_or_add(Moved(key), hash, || entry, |_| false);
        }
    }

    /// One more than the greatest id.
    pub(crate) fn places(&self) -> usize {
        self.table.len()
    }

    #[inline(always)]
    pub(crate) fn deadline(&self, domain: Domain) -> i64 {
        if L::DOMAIN == Some(domain) { self.next_pass } else { END }
    }

    /// Frees what has expired, if a pass is due. Returns whether that changed the ids.
    pub(crate) fn reclaim(&mut self, sweep: Sweep) -> bool {
        if !L::EXPIRES || sweep.watermark == END {
            self.next_pass = END;
            return false;
        }
        let horizon = L::horizon(sweep.watermark, sweep.now);
        if horizon < self.deadline(sweep.domain) {
            return false;
        }
        let mut keys = 0;
        for entry in self.table.values() {
            if entry.is_dead(horizon) {
                entry.value = None;
            } else {
                keys += 1;
            }
        }
        (self.last_pass, self.unpaid) = (horizon, keys);
        let median = self.median_expiry(keys);
        self.next_pass = self.pass_after(median);
        let shrinks = self.places() > SMALL.max(keys * 4);
        if shrinks {
            self.shrink(horizon);
        }
        shrinks
    }

    #[inline(always)]
    fn pass_after(&self, last_alive: i64) -> i64 {
        last_alive.saturating_add(1).max(self.last_pass.saturating_add(PAUSE))
    }

    /// The time by which about half of the `keys` that the last pass left have expired or been renewed.
    fn median_expiry(&mut self, keys: usize) -> i64 {
        let alive = self.table.values().filter(|entry| !entry.is_dead(self.last_pass));
        let last_alive =
            alive.map(|entry| if entry.attachment.is_empty() { L::last_alive(entry.expiry) } else { END });
        let mut sample: ArrayVec<_, SAMPLE> = last_alive.step_by(keys / SAMPLE + 1).collect();
        sample.sort_unstable();
        sample.get(sample.len() / 2).copied().unwrap_or(END)
    }

    fn shrink(&mut self, horizon: i64) {
        let entries = std::mem::replace(&mut self.table, Table::new(&self.seed)).take_entries();
        for (key, entry) in entries.into_iter().filter(|(_, entry)| !entry.is_dead(horizon)) {
            let hash = key.hash(&self.seed);
            self.table.find_or_add(Moved(key), hash, || entry, |_| false);
        }
    }
}

impl<K: Stored, V: Send, L: Ttl> Stock for KeyedState<K, V, L> {
    type Key = K;
    type Note = L::Expiry;
    type Value = V;
    type Other = ();

    fn marks(&mut self) -> impl Iterator<Item = &mut Marks> {
        [self.marks_mut()].into_iter()
    }

    fn list(&self, out: &mut impl Listing<Self>) -> Flow {
        self.each_changed(|key, entry| match entry {
            Some(entry) => out.row(key, &entry.expiry, entry.value.as_ref(), None),
            None => out.gone(key),
        })
    }
}

impl<K: Stored, V: Send, L: Ttl> KeyedState<K, V, L> {
    pub(crate) fn restore(&mut self, rows: Vec<Row<Self>>, reached: Sweep) {
        for Row { key, hash, note, value, .. } in rows {
            self.restore_entry((key, hash), Entry { value, expiry: note, attachment: () }, reached);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::key::{ByValue, Found, Part};
    use crate::operator::{Timed, Untimed};
    use crate::process::build::{no_ttl, ttl};
    use crate::process::ttl::Forever;
    use crate::time::millis;
    use std::collections::HashMap;
    use std::rc::Rc;

    fn value<K: Stored, V, L: Ttl>(
        state: &mut KeyedState<K, V, L>,
        ttl: L,
        key: impl Probe<Stored = K>,
        moment: Moment,
    ) -> &mut Option<V> {
        let hash = key.hash(&state.seed);
        let id = state.locate(ttl, key, hash, &moment);
        state.get(id).1
    }

    fn probe(key: i64) -> impl Probe {
        Found::new(key).part().probe()
    }

    #[test]
    fn reclaiming_never_changes_what_a_record_finds() {
        let (ttl, mut random) = (ttl(Timed, &millis(700)), fastrand::Rng::with_seed(1));
        let (mut state, mut model) = (KeyedState::new(&Seed::random()), HashMap::new());
        let (mut watermark, mut shrunk) = (0, 0);
        for step in 0..100_000 {
            let (key, time) = (step / 20 + random.i64(0..600), watermark + random.i64(-900..900));
            let at = time.max(watermark);
            let alive = model.remove(&key).filter(|&(_, touched)| at < touched + 700);
            let (count, touched) = alive.unwrap_or((0, at));
            let found = value(&mut state, ttl, probe(key), Moment::new(time, watermark, 0, 0));
            assert_eq!(found.take().unwrap_or(0), count);
            if random.u8(..10) > 0 {
                *found = Some(count + 1);
                model.insert(key, (count + 1, touched.max(at)));
            }
            watermark += if random.u32(..5000) == 0 { 1500 } else { random.i64(0..2) };
            shrunk += u32::from(state.reclaim(Sweep { domain: Domain::Event, watermark, now: 0 }));
        }
        assert!(shrunk > 0 && state.places() <= 2048);
    }

    #[test]
    fn a_burst_is_freed_without_another_record() {
        let (ttl, held) = (ttl(Untimed, &millis(50)), Rc::new(()));
        let mut state = KeyedState::new(&Seed::random());
        for key in 0..10_000 {
            *value(&mut state, ttl, probe(key), Moment::new(0, 0, key / 1000, 0)) = Some(held.clone());
        }
        assert_eq!(state.deadline(Domain::Event), END);
        while state.deadline(Domain::Processing) < END {
            let now = state.deadline(Domain::Processing);
            state.reclaim(Sweep { domain: Domain::Processing, watermark: 0, now });
        }
        assert_eq!((Rc::strong_count(&held), state.places()), (1, 0));
    }

    #[test]
    fn one_value_far_ahead_does_not_put_off_reclaiming() {
        let (ttl, mut state) = (ttl(Timed, &millis(50)), KeyedState::new(&Seed::random()));
        *value(&mut state, ttl, probe(0), Moment::new(i64::MAX, i64::MIN, 0, 0)) = Some(());
        *value(&mut state, ttl, probe(1), Moment::new(i64::MIN, i64::MIN, 0, 0)) = Some(());
        state.reclaim(Sweep { domain: Domain::Event, watermark: 0, now: 0 });
        *value(&mut state, ttl, probe(2), Moment::new(5000, 0, 0, 0)) = Some(());
        assert_eq!(state.deadline(Domain::Event), 5050);
        assert!(value(&mut state, ttl, probe(0), Moment::new(i64::MAX, 0, 0, 0)).is_some());
    }

    #[test]
    fn without_a_ttl_nothing_is_stored_or_due() {
        let mut state = KeyedState::new(&Seed::random());
        *value(&mut state, no_ttl(), probe(0), Moment::new(0, 0, 0, 0)) = Some(7u8);
        assert_eq!(*value(&mut state, no_ttl(), probe(0), Moment::new(END, END, END, 0)), Some(7));
        assert_eq!([Domain::Event, Domain::Processing].map(|domain| state.deadline(domain)), [END; 2]);
        assert_eq!(size_of::<Entry<u8, Forever, ()>>(), size_of::<Option<u8>>());
    }
}
