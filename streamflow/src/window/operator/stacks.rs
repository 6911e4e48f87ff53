//! Each key's aggregate over a queue of panes, at a constant cost per key and pane.
//!
//! This is the two-stacks queue, kept for all keys at once. Panes join at the back, where each key
//! has a running total. When one must leave and the front is empty, all of them move there, and
//! each entry is replaced by the total of the panes after it: what remains once its own has left.

use crate::aggregate::fold::Fold;
use std::collections::{BTreeMap, VecDeque};

/// Key ids with their partial results. No id occurs twice.
pub(super) type Entries<S> = Vec<(u32, S)>;

/// What a key's value for a pane stands for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Extent {
    /// That pane and the key's later ones of this kind, which all come before those of the next kind.
    Onward,
    /// That pane alone.
    Own,
    /// The same, for a pane that came out of order.
    Straggler,
}

pub(super) struct Stacks<S> {
    /// With their starts, in order of those.
    panes: VecDeque<(i64, Entries<S>)>,
    /// How many of them are in the front.
    front: usize,
    /// By key id: its total in the front, and in the back.
    totals: Vec<(S, S)>,
    /// By key id and start: partial results that came after a later pane had joined.
    stragglers: BTreeMap<(u32, i64), S>,
    spare: Entries<S>,
}

impl<S> Stacks<S> {
    pub(super) fn new() -> Self {
        let (panes, totals, stragglers, spare) = Default::default();
        Self { panes, front: 0, totals, stragglers, spare }
    }

    /// An empty list, with the memory of the last pane to leave.
    pub(super) fn spare(&mut self) -> Entries<S> {
        std::mem::take(&mut self.spare)
    }

    /// Adds a pane whose ids are below `keys`.
    pub(super) fn push<T>(
        &mut self,
        fold: &impl Fold<T, State = S>,
        start: i64,
        entries: Entries<S>,
        keys: usize,
    ) {
        self.totals.resize_with(keys, || (fold.empty(), fold.empty()));
        if self.panes.back().is_some_and(|&(latest, _)| start < latest) {
            for (id, partial) in entries {
                fold.absorb(self.stragglers.entry((id, start)).or_insert_with(|| fold.empty()), &partial);
            }
        } else {
            let totals = &mut self.totals[..];
            entries.iter().for_each(|(id, partial)| fold.absorb(&mut totals[*id as usize].1, partial));
            self.panes.push_back((start, entries));
        }
    }

    #[inline(always)]
    pub(super) fn totals(&self) -> Totals<'_, S> {
        Totals { totals: &self.totals, stragglers: Some(&self.stragglers).filter(|all| !all.is_empty()) }
    }

    /// Removes the panes that start before `time`.
    pub(super) fn drop_before<T>(&mut self, fold: &impl Fold<T, State = S>, time: i64) {
        self.stragglers.retain(|&(_, start), _| start >= time);
        while self.panes.front().is_some_and(|&(start, _)| start < time) {
            if self.front == 0 {
                self.flip(fold);
            }
            self.front -= 1;
            (_, self.spare) = self.panes.pop_front().expect("it was just seen");
            let totals = &mut self.totals[..];
            self.spare.drain(..).for_each(|(id, rest)| totals[id as usize].0 = rest);
        }
    }

    /// Gives `visit` the key id, the start and the value of each entry.
    pub(super) fn try_each<E>(
        &self,
        mut visit: impl FnMut(u32, i64, Extent, &S) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut onward: Vec<_> = self.totals.iter().map(|(front, _)| front).collect();
        for (index, (start, entries)) in self.panes.iter().enumerate() {
            for (id, value) in entries {
                match index < self.front {
                    true => visit(
                        *id,
                        *start,
                        Extent::Onward,
                        std::mem::replace(&mut onward[*id as usize], value),
                    )?,
                    false => visit(*id, *start, Extent::Own, value)?,
                }
            }
        }
        self.stragglers
            .iter()
            .try_for_each(|(&(id, start), value)| visit(id, start, Extent::Straggler, value))
    }

    /// Fills new stacks with what [`try_each`](Self::try_each) gave, in any number of partitions. Their fronts
    /// ended at different panes, so all of it goes to the front.
    pub(super) fn restore<T>(
        &mut self,
        fold: &impl Fold<T, State = S>,
        mut all: Vec<(u32, i64, Extent, S)>,
        keys: usize,
    ) {
        self.totals.resize_with(keys, || (fold.empty(), fold.empty()));
        all.sort_by_key(|&(_, start, extent, _)| (start, extent));
        // Meanwhile a key's back total is that of its `Own` entries, which its `Onward` ones leave out.
        for (id, start, extent, mut value) in all.into_iter().rev() {
            let (front, back) = &mut self.totals[id as usize];
            match extent {
                Extent::Straggler => {
                    self.stragglers.insert((id, start), value);
                    continue;
                }
                Extent::Own => {
                    fold.absorb(back, &value);
                    fold.absorb(&mut value, front);
                }
                Extent::Onward => fold.absorb(&mut value, back),
            }
            if self.panes.front().is_none_or(|&(latest, _)| latest != start) {
                self.panes.push_front((start, Vec::new()));
            }
            self.panes[0].1.push((id, std::mem::replace(front, value)));
        }
        self.panes.iter_mut().for_each(|(_, entries)| entries.reverse());
        self.totals.iter_mut().for_each(|(_, back)| *back = fold.empty());
        self.front = self.panes.len();
    }

    fn flip<T>(&mut self, fold: &impl Fold<T, State = S>) {
        let totals = &mut self.totals[..];
        for (_, entries) in self.panes.iter_mut().rev() {
            for (id, partial) in entries {
                let (front, back) = &mut totals[*id as usize];
                *back = fold.empty();
                let mut total = std::mem::replace(partial, fold.empty());
                fold.absorb(&mut total, front);
                *partial = std::mem::replace(front, total);
            }
        }
        self.front = self.panes.len();
    }
}

/// What a firing reads of the stacks, in a form that stays in registers.
pub(super) struct Totals<'a, S> {
    totals: &'a [(S, S)],
    stragglers: Option<&'a BTreeMap<(u32, i64), S>>,
}

impl<S> Totals<'_, S> {
    /// The aggregate of one key over all the panes.
    #[inline(always)]
    pub(super) fn of<T>(&self, fold: &impl Fold<T, State = S>, id: u32) -> S {
        let (mut total, (front, back)) = (fold.empty(), &self.totals[id as usize]);
        fold.absorb(&mut total, front);
        fold.absorb(&mut total, back);
        if let Some(stragglers) = self.stragglers {
            std::hint::cold_path();
            let own = stragglers.range((id, i64::MIN)..=(id, i64::MAX));
            own.for_each(|(_, partial)| fold.absorb(&mut total, partial));
        }
        total
    }
}
