//! The watermark of one `watermark` step: the lowest of a running maximum for each split.
//!
//! A split starts holding time back before its records are run ([`Clock::hold`]), and stops only
//! after they have been ([`Clock::review`]).

#[cfg(feature = "cluster")]
mod remote;

use super::Timestamp;
use super::tracks::Tracks;
use super::watermark::{Late, Watermark};
use crate::metrics::Hold;
use crate::operator::{END, NO_TIME};
use crate::runtime::plan::WatermarkPlan;
use crate::source::{Origin, Splits};

/// How often a quiet source that follows the wall clock moves on.
const QUIET_STEP_MILLIS: i64 = 100;
/// How long a watermark stands still before that is logged.
const STALL_MILLIS: i64 = 5 * 60 * 1000;

/// A watermark, and the record that put it there. Number 0 is no record.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub(crate) at: i64,
    pub(crate) mover: Origin,
}

impl Mark {
    pub(crate) const START: Self = Self::unmoved(NO_TIME);
    const END: Self = Self::unmoved(END);

    pub(crate) const fn unmoved(at: i64) -> Self {
        Self { at, mover: Origin::NONE }
    }

    #[inline(always)]
    pub(crate) fn min(self, other: Self) -> Self {
        if other.at < self.at { other } else { self }
    }
}

/// A rise of one of the job's clocks.
#[derive(Clone, Copy, Debug)]
pub struct Tide {
    pub(crate) clock: usize,
    pub(crate) mark: Mark,
}

impl Tide {
    /// Processing time has moved.
    pub(crate) const TICK: Self = Self { clock: usize::MAX, mark: Mark::START };

    /// Nothing has moved. It ends a staged round, so that every draft has a tide after it.
    pub(crate) const SLACK: Self = Self { clock: usize::MAX - 1, mark: Mark::START };

    pub(crate) fn end(clock: usize) -> Self {
        Self { clock, mark: Mark::END }
    }

    #[inline]
    pub(crate) fn is_end(&self) -> bool {
        self.mark.at == END
    }

    #[inline]
    pub(crate) fn is_tick(&self) -> bool {
        self.clock == Self::TICK.clock
    }
}

/// The highest time so far that is not too far in the future.
#[derive(Clone, Copy)]
pub struct Crest {
    pub(crate) clock: usize,
    highest: i64,
    ceiling: i64,
    /// `max_ahead`, if the ceiling was worked out from a clock that may be behind.
    headroom: Option<i64>,
    lag: i64,
}

#[cold]
fn is_within(headroom: i64, time: i64) -> bool {
    time <= Timestamp::now().as_millis().saturating_add(headroom)
}

impl Crest {
    /// The watermark that `time` would give by itself, if it is the new highest.
    #[inline(always)]
    pub fn raise(&mut self, time: i64) -> Option<i64> {
        if time <= self.highest {
            return None;
        }
        // Keeps the two comparisons from being merged, since the first usually decides.
        if time > std::hint::black_box(self.ceiling)
            && !self.headroom.is_some_and(|headroom| is_within(headroom, time))
        {
            return None;
        }
        self.highest = time;
        Some(time.saturating_sub(self.lag))
    }
}

/// A `Clock` while the records of one morsel pass, when only one split can move.
#[derive(Clone, Copy)]
pub struct Gauge {
    crest: Crest,
    first: Origin,
    /// Of the highest record, if that is in this morsel.
    offset: Option<u32>,
    /// The lowest of the other splits.
    others: Mark,
    current: i64,
}

impl Gauge {
    pub(crate) fn clock(&self) -> usize {
        self.crest.clock
    }

    /// Takes the time of a record that has been processed, and says if the watermark rises.
    #[inline(always)]
    pub fn observe(&mut self, time: i64, offset: u32) -> Option<Tide> {
        let at = self.crest.raise(time)?;
        self.offset = Some(offset);
        let mark = Mark { at, mover: self.first.plus(offset) }.min(self.others);
        if mark.at <= self.current {
            return None;
        }
        self.current = mark.at;
        Some(Tide { clock: self.crest.clock, mark })
    }
}

pub(crate) struct Clock {
    id: usize,
    step: &'static str,
    settings: Watermark,
    sources: Vec<Tracks>,
    current: i64,
    /// Where the watermark was last seen to stand, and when to report that it still does.
    stall: (i64, i64),
    /// For each source, when time alone may next change something.
    alarms: Vec<i64>,
}

impl Clock {
    pub(crate) fn new(id: usize, plan: &WatermarkPlan, settings: Watermark) -> Self {
        let tracks = |&source| Tracks::new(source);
        let (sources, alarms) = (plan.sources.iter().map(tracks).collect(), vec![END; plan.sources.len()]);
        Self { id, step: plan.step, settings, sources, current: NO_TIME, stall: (END, END), alarms }
    }

    pub(crate) fn policy(&self) -> Late {
        self.settings.policy
    }

    pub(crate) fn alarm_of(&self, source: usize) -> i64 {
        self.index_of(source).map_or(END, |index| self.alarms[index])
    }

    fn lag(&self) -> i64 {
        self.settings.delay.as_millis().saturating_add(1)
    }

    fn index_of(&self, source: usize) -> Option<usize> {
        self.sources.iter().position(|tracks| tracks.source == source)
    }

    pub(crate) fn level_of(&self, source: usize) -> Option<i64> {
        Some(self.sources[self.index_of(source)?].level().at)
    }

    pub(crate) fn level_of_split(&self, source: usize, split: usize) -> Option<i64> {
        Some(self.sources[self.index_of(source)?].get(split)?.1.at)
    }

    /// The split that keeps the watermark from rising, or the one that has come furthest if all are idle.
    pub(crate) fn hold_up(&self) -> Option<Hold> {
        let tracks = self.sources.iter().min_by_key(|tracks| tracks.level().at)?;
        let furthest = || (0..tracks.count()).max_by_key(|&split| tracks.get(split).map(|(_, mark)| mark.at));
        let split = tracks.lowest(None).map(|(split, _)| split).or_else(furthest)?;
        Some(Hold::Split { source: tracks.source, split, delay: self.settings.delay })
    }

    pub(crate) fn crest(&self, (now, is_behind): (i64, bool)) -> Crest {
        let headroom = self.settings.max_ahead.as_millis();
        Crest {
            clock: self.id,
            highest: NO_TIME,
            lag: self.lag(),
            ceiling: now.saturating_add(headroom),
            headroom: is_behind.then_some(headroom),
        }
    }

    pub(crate) fn highest_of(&self, source: usize, split: usize) -> Option<i64> {
        Some(self.sources[self.index_of(source)?].get(split)?.0)
    }

    /// Puts a split back where a checkpoint had it, as of the next [`review`](Self::review).
    pub(crate) fn resume(&mut self, source: usize, split: usize, highest: i64) {
        let (Some(index), lag) = (self.index_of(source), self.lag()) else { return };
        self.sources[index].set(split, highest, Mark::unmoved(highest.saturating_sub(lag)));
    }

    /// Raises the watermark of every split of `source` to `at`, as of the next [`review`](Self::review).
    pub(crate) fn lift(&mut self, source: usize, at: i64) {
        let (Some(index), lag) = (self.index_of(source), self.lag()) else { return };
        let tracks = &mut self.sources[index];
        for split in 0..tracks.count() {
            if tracks.get(split).is_some_and(|(_, mark)| mark.at < at) {
                tracks.set(split, at.saturating_add(lag), Mark::unmoved(at));
            }
        }
    }

    /// Makes every split that is new, or has been read from, hold time back.
    pub(crate) fn hold(&mut self, source: usize, splits: &Splits) {
        let Some(index) = self.index_of(source) else { return };
        self.sources[index].hold(splits);
    }

    /// `first` is the first record of a morsel of one of this clock's sources.
    pub(crate) fn gauge(&self, first: Origin, now: (i64, bool)) -> Gauge {
        let (mut crest, mut others) = (self.crest(now), Mark::END);
        for tracks in &self.sources {
            if tracks.source == first.source as usize {
                crest.highest = tracks.get(first.split.index()).expect("the split is held").0;
                others =
                    tracks.lowest(Some(first.split.index())).map_or(others, |(_, mark)| others.min(mark));
            } else {
                others = others.min(tracks.level());
            }
        }
        Gauge { crest, first, offset: None, others, current: self.current }
    }

    pub(crate) fn keep(&mut self, gauge: &Gauge) {
        let (Some(offset), Some(index)) = (gauge.offset, self.index_of(gauge.first.source as usize)) else {
            return;
        };
        let Crest { highest, lag, .. } = gauge.crest;
        let mark = Mark { at: highest.saturating_sub(lag), mover: gauge.first.plus(offset) };
        self.sources[index].set(gauge.first.split.index(), highest, mark);
        self.current = gauge.current;
    }

    /// Lets go of the splits that have finished or gone idle, and says if the watermark rises.
    pub(crate) fn review(&mut self, source: usize, splits: &Splits, now: i64) -> Option<Tide> {
        let index = self.index_of(source)?;
        self.release(index, splits, now);
        let mark = self.sources.iter().map(Tracks::level).fold(Mark::END, Mark::min);
        let has_risen = mark.at > self.current;
        self.current = self.current.max(mark.at);
        if self.stall.0 != self.current {
            self.stall = (self.current, now.saturating_add(STALL_MILLIS));
        } else if now >= self.stall.1 && self.sources[index].level().at <= self.current {
            let split = self.sources[index].lowest(None).map_or("", |(split, _)| &splits.all[split].name);
            tracing::warn!(step = self.step, source, split, "the watermark has not moved for five minutes");
            self.stall.1 = END;
        }
        if self.stall.1 > now && !splits.has_ended {
            self.alarms[index] = self.alarms[index].min(self.stall.1);
        }
        has_risen.then_some(Tide { clock: self.id, mark })
    }

    fn release(&mut self, index: usize, splits: &Splits, now: i64) {
        let (lag, ceiling) = (self.lag(), self.crest((now, false)).ceiling);
        let (tracks, alarm) = (&mut self.sources[index], &mut self.alarms[index]);
        let idle_after = self.settings.idle_after.as_millis();
        *alarm = tracks.release(splits, now, idle_after);
        tracks.resting = tracks.furthest;
        let last_heard = tracks.last_heard;
        if splits.has_ended {
            tracks.resting = Mark::END;
        } else if self.settings.advances_when_quiet && last_heard > NO_TIME && tracks.lowest(None).is_none() {
            // A source whose splits have all finished, such as a watched folder, may soon have another.
            if now < last_heard.saturating_add(idle_after) {
                *alarm = last_heard.saturating_add(idle_after);
                return;
            }
            let at = match tracks.resting.at {
                NO_TIME => now.saturating_sub(lag),
                at => at.saturating_add(now - last_heard),
            };
            tracks.resting = Mark::unmoved(at.min(ceiling.saturating_sub(lag)));
            *alarm = now.saturating_add(QUIET_STEP_MILLIS);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::{Split, Status};
    use crate::time::{millis, secs};

    struct Bench {
        clock: Clock,
        splits: Splits,
    }

    impl Bench {
        fn new(splits: usize, settings: impl Fn(Watermark) -> Watermark) -> Self {
            let settings = settings(Watermark::new(&millis(9), Late::Fail).idle_after(&secs(1)));
            let clock = Clock::new(1, &WatermarkPlan { step: "", sources: &[0] }, settings);
            let mut bench = Self { clock, splits: Splits::default() };
            (0..splits).for_each(|_| _ = bench.splits.add(""));
            bench.clock.hold(0, &bench.splits);
            bench
        }

        fn record(&mut self, split: u32, time: i64) -> Option<i64> {
            let mut gauge =
                self.clock.gauge(Origin { source: 0, split: Split(split), number: 1 }, (0, false));
            let tide = gauge.observe(time, 0);
            self.clock.keep(&gauge);
            tide.map(|tide| tide.mark.at)
        }

        fn review(&mut self, now: i64) -> Option<i64> {
            self.clock.review(0, &self.splits, now).map(|tide| tide.mark.at)
        }
    }

    #[test]
    fn the_slowest_split_holds_time_until_it_finishes_or_idles() {
        let mut bench = Bench::new(3, |settings| settings);
        assert_eq!(
            [bench.record(0, 500), bench.record(1, 300), bench.record(2, 100)],
            [None, None, Some(90)]
        );
        bench.splits.finish(Split(2));
        assert_eq!(bench.review(0), Some(290));
        bench.splits.caught_up(Split(1));
        assert_eq!((bench.review(999), bench.clock.alarm_of(0)), (None, 1000));
        assert_eq!(bench.review(1000), Some(490));
        bench.splits.apply(Status::End);
        assert_eq!(bench.review(1000), Some(END));
    }

    #[test]
    fn a_wholly_quiet_source_holds_time_unless_told_otherwise() {
        for (advances, expected) in [(false, None), (true, Some(5090))] {
            let mut bench = Bench::new(1, |settings| Watermark { advances_when_quiet: advances, ..settings });
            bench.record(0, 100);
            bench.splits.caught_up(Split(0));
            assert_eq!(bench.review(5000), expected);
        }
    }

    #[test]
    fn a_time_too_far_ahead_moves_nothing() {
        let mut bench = Bench::new(1, |settings| settings.max_ahead(&secs(1)));
        assert_eq!([bench.record(0, 1001), bench.record(0, 1000)], [None, Some(990)]);
    }
}
