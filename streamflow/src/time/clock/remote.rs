//! A clock in a cluster, where it knows only this process's splits. The processes compare them source by source.

use super::{Clock, Gauge, Mark};
use crate::source::Origin;

impl Clock {
    /// Its settings, in words.
    pub(crate) fn terms(&self) -> String {
        let settings = self.settings;
        let lengths =
            [settings.delay, settings.idle_after, settings.max_ahead].map(|length| length.as_millis());
        format!("{lengths:?} {:?} {}", settings.policy, settings.advances_when_quiet)
    }

    /// The watermark that `time` gives by itself.
    pub(crate) fn level_at(&self, time: i64) -> i64 {
        time.saturating_sub(self.lag())
    }

    /// The watermark of `source`, and whether any of its splits holds time back.
    pub(crate) fn standing_of(&self, source: usize) -> Option<(i64, bool)> {
        let tracks = &self.sources[self.index_of(source)?];
        Some((tracks.level().at, tracks.lowest(None).is_some()))
    }

    /// As [`gauge`](Self::gauge), for the watermark of the morsel's source alone.
    pub(crate) fn gauge_alone(&self, first: Origin, now: (i64, bool)) -> Option<Gauge> {
        let tracks = &self.sources[self.index_of(first.source as usize)?];
        let others = tracks.lowest(Some(first.split.index())).map_or(Mark::END, |(_, mark)| mark);
        Some(Gauge { others, current: tracks.level().at, ..self.gauge(first, now) })
    }
}
