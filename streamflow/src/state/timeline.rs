//! Values for disjoint stretches of time, such as the open panes of a window.
//!
//! Only stretches that hold something exist. One is *current*, so that the usual record finds its
//! value at a fixed place, with two comparisons and no division. The one before it is kept at hand.

use crate::window::TimeWindow;
use std::collections::BTreeMap;

/// Emptied values that are kept for their memory.
const SPARES: usize = 4;

pub struct Timeline<V> {
    /// Either of these may be a stand-in, whose span is `TimeWindow::NONE`.
    current: Stretch<V>,
    previous: Stretch<V>,
    /// The rest, by start.
    parked: BTreeMap<i64, Stretch<V>>,
    /// The last millisecond of the first stretch.
    first_end: Option<i64>,
    spares: Vec<Box<V>>,
}

struct Stretch<V> {
    span: TimeWindow,
    value: Box<V>,
}

impl<V> Timeline<V> {
    pub(crate) fn new(make: impl Fn() -> V) -> Self {
        let [current, previous] =
            [(); 2].map(|()| Stretch { span: TimeWindow::NONE, value: Box::new(make()) });
        Self { current, previous, parked: BTreeMap::new(), first_end: None, spares: Vec::new() }
    }

    /// Makes the stretch of `time` current, if it is one of the two used last.
    #[inline(always)]
    pub(crate) fn recall(&mut self, time: i64) -> bool {
        if self.current.span.contains(time) {
            return true;
        }
        std::hint::cold_path();
        let is_previous = self.previous.span.contains(time);
        if is_previous {
            std::mem::swap(&mut self.current, &mut self.previous);
        }
        is_previous
    }

    /// The value for `time`, if it is one of the two used last. It does not branch on which.
    #[inline(always)]
    pub(crate) fn at_hand(&mut self, time: i64) -> Option<&mut V> {
        let TimeWindow { start, last } = self.current.span;
        let is_current = (start <= time) & (time <= last);
        let stretch = std::hint::select_unpredictable(is_current, &mut self.current, &mut self.previous);
        stretch.span.contains(time).then_some(&mut *stretch.value)
    }

    /// Makes the stretch `span` current. If it had no value, it gets a spare or a new one.
    pub(crate) fn open(&mut self, span: TimeWindow, make: impl FnOnce() -> V) {
        if self.recall(span.start) {
            return;
        }
        // A stand-in gives up its place first, and otherwise the stretch that was used earlier.
        if self.current.span != TimeWindow::NONE {
            std::mem::swap(&mut self.current, &mut self.previous);
        }
        self.first_end = Some(self.first_end.map_or(span.last, |end| end.min(span.last)));
        let opened = match self.parked.remove(&span.start) {
            Some(parked) => parked,
            None if self.current.span == TimeWindow::NONE => return self.current.span = span,
            None => Stretch { span, value: self.spare(make) },
        };
        match std::mem::replace(&mut self.current, opened) {
            Stretch { span: TimeWindow::NONE, value } => self.recycle(value),
            displaced => _ = self.parked.insert(displaced.span.start, displaced),
        }
    }

    fn spare(&mut self, make: impl FnOnce() -> V) -> Box<V> {
        self.spares.pop().unwrap_or_else(|| Box::new(make()))
    }

    #[inline(always)]
    pub(crate) fn current(&self) -> &V {
        &self.current.value
    }

    #[inline(always)]
    pub(crate) fn current_span(&self) -> TimeWindow {
        self.current.span
    }

    /// The stretch that starts at `start`. Which one is current stays as it is.
    #[inline]
    pub(crate) fn get(&mut self, start: i64) -> Option<(TimeWindow, &mut V)> {
        let at_hand = [&mut self.current, &mut self.previous].into_iter().find(|it| it.span.contains(start));
        at_hand.or_else(|| self.parked.get_mut(&start)).map(|stretch| (stretch.span, &mut *stretch.value))
    }

    #[inline(always)]
    pub(crate) fn current_mut(&mut self) -> &mut V {
        &mut self.current.value
    }

    /// The last millisecond of the earliest stretch.
    #[inline(always)]
    pub(crate) fn first_end(&self) -> Option<i64> {
        self.first_end
    }

    pub(crate) fn first(&self) -> Option<TimeWindow> {
        self.iter().take(3).map(|(span, _)| span).min_by_key(|span| span.start)
    }

    /// Every stretch with its value: the two at hand, and then the rest in order of time.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (TimeWindow, &V)> {
        let all = [&self.current, &self.previous].into_iter().chain(self.parked.values());
        all.filter(|stretch| stretch.span != TimeWindow::NONE).map(|stretch| (stretch.span, &*stretch.value))
    }

    pub(crate) fn values(&mut self) -> impl Iterator<Item = &mut V> {
        let all = [&mut self.current, &mut self.previous].into_iter().chain(self.parked.values_mut());
        all.filter(|stretch| stretch.span != TimeWindow::NONE).map(|stretch| &mut *stretch.value)
    }

    /// Removes the earliest stretch, if it ends by `time`. `make` may be asked for a stand-in.
    pub(crate) fn pop_ended_by(
        &mut self,
        time: i64,
        make: impl FnOnce() -> V,
    ) -> Option<(TimeWindow, Box<V>)> {
        self.first_end.filter(|&end| end <= time)?;
        let span = self.first()?;
        let popped = self.parked.remove(&span.start).unwrap_or_else(|| {
            let stand_in = Stretch { span: TimeWindow::NONE, value: self.spare(make) };
            let place = if self.current.span == span { &mut self.current } else { &mut self.previous };
            std::mem::replace(place, stand_in)
        });
        self.first_end = self.first().map(|first| first.last);
        Some((span, popped.value))
    }

    /// Takes back a value that has been emptied.
    pub(crate) fn recycle(&mut self, empty: Box<V>) {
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
            if !timeline.recall(time) {
                timeline.open(span, || -1);
            }
            assert!([-1, span.start].contains(timeline.current()));
            *timeline.current_mut() = span.start;
            while let Some((ended, start)) = timeline.pop_ended_by(step / 10 - 1, || -1) {
                assert_eq!(ended.start, *start);
            }
            assert!(timeline.first().is_some_and(|first| first.last >= step / 10));
        }
        assert!(timeline.iter().count() <= 6);
    }
}
