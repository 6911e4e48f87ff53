//! Values for disjoint stretches of time, such as the open panes of a window.
//!
//! Only stretches that hold something exist. Records mostly fall into one of the two used last,
//! whose values lie in place and are told apart without a division.

use crate::window::TimeWindow;
use std::collections::BTreeMap;

/// Emptied values that are kept for their memory.
const SPARES: usize = 4;

pub struct Timeline<V> {
    /// In order of time, with an unused one first.
    recent: [Place; 2],
    /// The values of `recent`. Each has changed places with a stand-in, which `parked` holds for it.
    at_hand: [V; 2],
    by_start: BTreeMap<i64, Place>,
    /// The last millisecond of the first stretch.
    first_end: Option<i64>,
    parked: Vec<Option<V>>,
    vacant: Vec<usize>,
    spares: Vec<V>,
}

#[derive(Clone, Copy, PartialEq)]
struct Place {
    span: TimeWindow,
    index: usize,
}

const NOWHERE: Place = Place { span: TimeWindow::NONE, index: 0 };

/// One of the two stretches used last. It is valid until a stretch is opened or removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recent {
    is_later: bool,
}

impl<V> Timeline<V> {
    pub(crate) fn new(stand_in: impl Fn() -> V) -> Self {
        Self {
            recent: [NOWHERE; 2],
            at_hand: [stand_in(), stand_in()],
            by_start: BTreeMap::new(),
            first_end: None,
            parked: Vec::new(),
            vacant: Vec::new(),
            spares: Vec::new(),
        }
    }

    /// The stretch of `time`, if it is one of the two used last.
    #[inline(always)]
    pub(crate) fn recent(&self, time: i64) -> Option<Recent> {
        // A branch is rarely wrong here, and unlike a select, it does not hold up the lookup that follows.
        if self.recent[1].span.contains(time) {
            return Some(Recent { is_later: true });
        }
        std::hint::cold_path();
        self.recent[0].span.contains(time).then_some(Recent { is_later: false })
    }

    /// The stretch `span`, whose value is a spare or newly made if it had none.
    pub(crate) fn open(&mut self, span: TimeWindow, make: impl FnOnce() -> V) -> Recent {
        let place = *self.by_start.entry(span.start).or_insert_with(|| {
            let index = self.vacant.pop().unwrap_or_else(|| {
                self.parked.push(None);
                self.parked.len() - 1
            });
            self.parked[index] = Some(self.spares.pop().unwrap_or_else(make));
            self.first_end = Some(self.first_end.map_or(span.last, |end| end.min(span.last)));
            Place { span, index }
        });
        let [earlier, later] = self.recent;
        if place != earlier && place != later {
            let is_later = later == NOWHERE || later.span.last < span.start;
            // The nearer of the two stays.
            if is_later || (earlier != NOWHERE && span.last < earlier.span.start) {
                self.recent.swap(0, 1);
                self.at_hand.swap(0, 1);
            }
            self.bring(usize::from(is_later), place);
        }
        Recent { is_later: place == self.recent[1] }
    }

    /// Parks one of the values at hand, and brings that of `place` instead.
    fn bring(&mut self, side: usize, place: Place) {
        for moved in [std::mem::replace(&mut self.recent[side], place), place] {
            if let Some(Some(parked)) = self.parked.get_mut(moved.index).filter(|_| moved != NOWHERE) {
                std::mem::swap(parked, &mut self.at_hand[side]);
            }
        }
    }

    #[inline(always)]
    pub(crate) fn get(&mut self, stretch: Recent) -> &mut V {
        &mut self.at_hand[usize::from(stretch.is_later)]
    }

    /// The value of the later of the two stretches used last, which the next records likely need.
    #[inline(always)]
    pub(crate) fn likely(&self) -> &V {
        &self.at_hand[1]
    }

    /// The last millisecond of the earliest stretch.
    #[inline(always)]
    pub(crate) fn first_end(&self) -> Option<i64> {
        self.first_end
    }

    pub(crate) fn first(&self) -> Option<TimeWindow> {
        self.by_start.first_key_value().map(|(_, place)| place.span)
    }

    /// Every stretch with its value, in order of time.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (TimeWindow, &V)> {
        self.by_start.values().filter_map(|place| {
            match self.recent.iter().position(|recent| recent == place) {
                Some(side) => Some((place.span, &self.at_hand[side])),
                None => Some((place.span, self.parked[place.index].as_ref()?)),
            }
        })
    }

    /// Removes the earliest stretch, if it ends by `time`.
    pub(crate) fn pop_ended_by(&mut self, time: i64) -> Option<(TimeWindow, V)> {
        self.first_end.filter(|&end| end <= time)?;
        let (_, place) = self.by_start.pop_first()?;
        self.first_end = self.first().map(|first| first.last);
        if let Some(side) = self.recent.iter().position(|&recent| recent == place) {
            self.bring(side, NOWHERE);
        }
        self.vacant.push(place.index);
        Some((place.span, self.parked[place.index].take()?))
    }

    /// Takes back a value that has been emptied.
    pub(crate) fn recycle(&mut self, empty: V) {
        if self.spares.len() < SPARES {
            self.spares.push(empty);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_time_its_own_stretch_in_any_order() {
        let (mut timeline, mut random) = (Timeline::new(|| -1), fastrand::Rng::with_seed(2));
        for step in 0..5000 {
            let time = step / 10 + random.i64(0..40);
            let span = TimeWindow { start: time / 10 * 10, last: time / 10 * 10 + 9 };
            let stretch = timeline.recent(time).unwrap_or_else(|| timeline.open(span, || span.start));
            assert_eq!(*timeline.get(stretch), span.start);
            assert_eq!(timeline.recent(time), Some(stretch));
            while let Some((ended, start)) = timeline.pop_ended_by(step / 10 - 1) {
                assert_eq!(ended.start, start);
            }
        }
        assert!(timeline.parked.len() <= 6);
    }
}
