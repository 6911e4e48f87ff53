//! Values for disjoint stretches of time, such as the open panes of a window.
//!
//! Only stretches that hold something exist. Records mostly fall into one of the two used last,
//! which are told apart without a branch or a division.

use crate::window::TimeWindow;
use std::collections::BTreeMap;

/// Emptied values that are kept for their memory.
const SPARES: usize = 4;

pub struct Timeline<V> {
    /// In order of time.
    recent: [Place; 2],
    by_start: BTreeMap<i64, Place>,
    /// The last millisecond of the first stretch.
    first_end: Option<i64>,
    values: Vec<Option<V>>,
    vacant: Vec<usize>,
    spares: Vec<V>,
}

#[derive(Clone, Copy)]
struct Place {
    span: TimeWindow,
    index: usize,
}

const NOWHERE: Place = Place { span: TimeWindow { start: i64::MAX, last: i64::MIN }, index: 0 };

impl<V> Timeline<V> {
    pub(crate) fn new() -> Self {
        Self {
            recent: [NOWHERE; 2],
            by_start: BTreeMap::new(),
            first_end: None,
            values: Vec::new(),
            vacant: Vec::new(),
            spares: Vec::new(),
        }
    }

    /// The index of the value for `time`, if it is one of the two used last.
    #[inline(always)]
    pub(crate) fn recent(&self, time: i64) -> Option<usize> {
        let Place { span, index } = self.recent[usize::from(time >= self.recent[1].span.start)];
        (span.start <= time && time <= span.last).then_some(index)
    }

    /// The index of the value for `span`, which is a spare or newly made if there was none.
    pub(crate) fn open(&mut self, span: TimeWindow, make: impl FnOnce() -> V) -> usize {
        let place = *self.by_start.entry(span.start).or_insert_with(|| {
            let index = self.vacant.pop().unwrap_or_else(|| {
                self.values.push(None);
                self.values.len() - 1
            });
            self.values[index] = Some(self.spares.pop().unwrap_or_else(make));
            self.first_end = Some(self.first_end.map_or(span.last, |end| end.min(span.last)));
            Place { span, index }
        });
        let [earlier, later] = self.recent;
        self.recent = if later.span.start == span.start && later.span.last == span.last {
            [earlier, place]
        } else if later.span.last < span.start {
            [later, place]
        } else if earlier.span.start > span.last && earlier.span.start <= earlier.span.last {
            [place, earlier]
        } else {
            [place, later]
        };
        place.index
    }

    #[inline(always)]
    pub(crate) fn get(&mut self, index: usize) -> &mut V {
        self.values[index].as_mut().expect("an index is used only while its stretch is open")
    }

    /// The value of the later of the two stretches used last, which the next records likely need.
    #[inline(always)]
    pub(crate) fn likely(&self) -> Option<&V> {
        self.values.get(self.recent[1].index)?.as_ref()
    }

    /// The last millisecond of the earliest stretch.
    #[inline(always)]
    pub(crate) fn first_end(&self) -> Option<i64> {
        self.first_end
    }

    pub(crate) fn first(&self) -> Option<TimeWindow> {
        self.by_start.first_key_value().map(|(_, place)| place.span)
    }

    pub(crate) fn last(&self) -> Option<TimeWindow> {
        self.by_start.last_key_value().map(|(_, place)| place.span)
    }

    /// Removes the earliest stretch, if it ends by `time`.
    pub(crate) fn pop_ended_by(&mut self, time: i64) -> Option<(TimeWindow, V)> {
        self.first_end.filter(|&end| end <= time)?;
        let (_, Place { span, index }) = self.by_start.pop_first()?;
        self.first_end = self.first().map(|first| first.last);
        self.recent = [NOWHERE; 2];
        self.vacant.push(index);
        Some((span, self.values[index].take()?))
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
        let (mut timeline, mut random) = (Timeline::new(), fastrand::Rng::with_seed(2));
        for step in 0..5000 {
            let time = step / 10 + random.i64(0..40);
            let span = TimeWindow { start: time / 10 * 10, last: time / 10 * 10 + 9 };
            let index = timeline.recent(time).unwrap_or_else(|| timeline.open(span, || span.start));
            assert_eq!(*timeline.get(index), span.start);
            assert_eq!(timeline.recent(time), Some(index));
            while let Some((ended, start)) = timeline.pop_ended_by(step / 10 - 1) {
                assert_eq!(ended.start, start);
            }
        }
        assert!(timeline.values.len() <= 6);
    }
}
