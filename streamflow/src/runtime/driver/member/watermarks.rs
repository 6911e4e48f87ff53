//! One `watermark` step over the whole cluster.
//!
//! A source that is dealt out is one sequence, so its watermark is the highest that any process has seen. One that is
//! divided by its splits stands at the lowest of the processes whose splits hold time back.

use crate::cluster::division::Division;
use crate::operator::END;
use crate::time::clock::Mark;

pub(super) struct Watermark {
    current: i64,
    /// For each source that reaches it, a mark and whether that holds: one for each process, or one in all.
    sources: Vec<Vec<(Mark, bool)>>,
}

impl Watermark {
    pub(super) fn new(reaching: &[usize], divisions: &[Division], processes: usize) -> Self {
        let seats = |(source, &division): (usize, &Division)| match division {
            _ if !reaching.contains(&source) => Vec::new(),
            Division::Splits => vec![(Mark::START, true); processes],
            _ => vec![(Mark::START, true)],
        };
        Self { current: Mark::START.at, sources: divisions.iter().enumerate().map(seats).collect() }
    }

    #[inline]
    pub(super) fn level_of(&self, source: usize) -> Option<Mark> {
        let seats = &self.sources[source];
        if let [(only, _)] = seats[..] {
            return Some(only);
        }
        let holding = seats.iter().filter(|(_, holds)| *holds).map(|(mark, _)| *mark).reduce(Mark::min);
        let furthest = || seats.iter().map(|(mark, _)| *mark).max_by_key(|mark| (mark.at != END, mark.at));
        holding.or_else(furthest)
    }

    /// Takes the word of `process` on where `source` stands.
    #[inline]
    pub(super) fn note(
        &mut self,
        source: usize,
        division: Division,
        process: usize,
        (mark, holds): (Mark, bool),
    ) {
        let seat = match division {
            Division::Splits => &mut self.sources[source][process],
            Division::Whole if process > 0 => return,
            _ => &mut self.sources[source][0],
        };
        if mark.at > seat.0.at || mark.at < seat.0.at && !division.is_dealt() {
            seat.0 = mark;
        }
        seat.1 = holds;
    }

    /// The watermark, if it has risen since this was last asked.
    #[inline]
    pub(super) fn rise(&mut self) -> Option<Mark> {
        let lowest = match self.sources.len() {
            1 => self.level_of(0),
            sources => (0..sources).filter_map(|source| self.level_of(source)).reduce(Mark::min),
        };
        lowest.filter(|mark| mark.at > self.current).inspect(|mark| self.current = mark.at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_whose_splits_are_idle_or_finished_holds_nothing_back() {
        let mut watermark = Watermark::new(&[0], &[Division::Splits], 2);
        let mut note = |process, at, holds| {
            watermark.note(0, Division::Splits, process, (Mark::unmoved(at), holds));
            watermark.rise().map(|mark| mark.at)
        };
        assert_eq!([note(0, 50, true), note(1, 20, true), note(1, 20, false)], [None, Some(20), Some(50)]);
        assert_eq!([note(1, 70, false), note(0, 50, false), note(0, END, false)], [None, Some(70), None]);
        assert_eq!(note(1, END, false), Some(END));
    }
}
