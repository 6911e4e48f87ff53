//! What every process knows. It follows from the headers alone, so it is the same on all of them after each epoch.

use super::header::{Header, MorselNote, News};
use super::watermarks::Watermark;
use crate::cluster::division::Division;
use crate::job::Shutdown;
use crate::operator::{END, NO_TIME};
use crate::runtime::driver::turns::{self, Standing};
use crate::runtime::plan::{Plan, SourcePlan};
use crate::runtime::remote::{HEAD_BYTES, HeadReader, Schedule, ScheduledTide};
use crate::source::{Origin, Split, Status};
use crate::time::clock::{Mark, Tide};
use std::collections::{HashMap, VecDeque};

/// The records that each lane takes in the first epoch, since they may be slow.
const FIRST_STRIPE: usize = 16;
/// An interval join searches past all that one side has read ahead of the other, so their epochs are short. This many
/// records are shared among the lanes, down to the least stripe that pays for its tick.
const JOINED_EPOCH: usize = 1 << 14;
const MIN_JOINED_STRIPE: usize = 1 << 9;
/// After the positions of all morsels.
const END_OF_EPOCH: u64 = u64::MAX << 32;

pub(super) struct Agreement {
    plan: &'static Plan,
    now: i64,
    pub(super) wish: Option<Shutdown>,
    pub(super) wants_checkpoint: bool,
    pub(super) wants_savepoint: bool,
    pub(super) sources: Vec<Shared>,
    standings: Vec<Standing>,
    /// For each epoch that has begun and not been heard of, which sources it could read.
    unheard: VecDeque<Vec<bool>>,
    watermarks: Vec<Watermark>,
    /// The names of splits. The source of an origin also tells the process, since each numbers its own splits.
    names: HashMap<(u32, Split), String>,
}

/// A source, as all processes see it.
pub(super) struct Shared {
    pub(super) division: Division,
    /// How many records each lane takes in an epoch.
    pub(super) stripe: usize,
    max_stripe: usize,
    /// The number of the next row, if it is dealt by ranges.
    pub(super) next_number: u64,
    /// The lowest watermark among the processes that have more to read.
    pub(super) slowest: Option<i64>,
    /// How far the last epoch that moved its watermark did so.
    stride: i64,
    has_ended: bool,
}

impl Agreement {
    pub(super) fn new(
        plan: &'static Plan,
        divisions: &[Division],
        is_bounded: &[bool],
        (processes, lanes): (usize, usize),
    ) -> Self {
        let shared = |(&division, source): (&Division, &SourcePlan)| {
            let mut steps = plan.steps.iter().zip(plan.downstream([source.node]));
            let is_joined = steps.any(|(step, is_reached)| is_reached && step.operation == "interval_join");
            let max_stripe = if is_joined { MIN_JOINED_STRIPE.max(JOINED_EPOCH / lanes) } else { usize::MAX };
            let next_number =
                if let Division::Ranges { first_number, .. } = division { first_number } else { 0 };
            Shared {
                division,
                stripe: FIRST_STRIPE,
                max_stripe,
                next_number,
                slowest: None,
                stride: 0,
                has_ended: false,
            }
        };
        let standings = plan.sources.iter().zip(is_bounded);
        Self {
            plan,
            now: i64::MIN,
            wish: None,
            wants_checkpoint: false,
            wants_savepoint: false,
            sources: divisions.iter().zip(plan.sources).map(shared).collect(),
            standings: standings
                .map(|(it, &is_bounded)| Standing::new(is_bounded, it.is_preloaded, i64::MIN))
                .collect(),
            watermarks: plan
                .watermarks
                .iter()
                .map(|it| Watermark::new(it.sources, divisions, processes))
                .collect(),
            unheard: VecDeque::new(),
            names: HashMap::new(),
        }
    }

    /// Sources are compared by where the epochs under way should take them, and those that are about level are read in
    /// the same epoch. Otherwise each would get two whole epochs ahead in turn.
    pub(super) fn may_read(&self, source: usize) -> bool {
        let mut standings = self.standings.clone();
        for (index, (standing, Shared { stride, .. })) in standings.iter_mut().zip(&self.sources).enumerate()
        {
            let reads = self.unheard.iter().filter(|epoch| epoch[index]).count() as i64;
            let lead = stride.saturating_mul(reads) - if index == source { stride / 2 } else { 0 };
            standing.progress = standing.progress.map(|at| at.saturating_add(lead));
        }
        turns::may_read(source, &standings, self.plan, self.now)
    }

    /// Says which sources the epoch that begins may read, if it `reads` at all.
    pub(super) fn begin_epoch(&mut self, reads: bool) -> Vec<bool> {
        let permits: Vec<_> = (0..self.sources.len()).map(|source| reads && self.may_read(source)).collect();
        self.unheard.push_back(permits.clone());
        permits
    }

    /// Whether some process has input ready.
    pub(super) fn is_flowing(&self) -> bool {
        (0..self.standings.len())
            .any(|source| self.standings[source].status == Status::More && self.may_read(source))
    }

    pub(super) fn has_ended(&self) -> bool {
        self.standings.iter().all(|standing| standing.status == Status::End)
    }

    /// Where `source` stands under the plan's `watermark`th watermark.
    pub(super) fn level_of(&self, watermark: usize, source: usize) -> Option<i64> {
        Some(self.watermarks[watermark].level_of(source)?.at)
    }

    fn source_of(&self, origin: Origin) -> usize {
        origin.source as usize % self.sources.len()
    }

    /// The source of `origin`, and the name of its split.
    pub(super) fn name_of(&self, origin: Origin) -> (usize, &str) {
        (self.source_of(origin), self.names.get(&(origin.source, origin.split)).map_or("", String::as_str))
    }

    /// What the rows of the morsel that starts with `first` had to have added to their numbers.
    pub(super) fn missing_numbers(&self, first: Origin) -> u64 {
        if let Division::Ranges { .. } = self.sources[self.source_of(first)].division {
            first.number
        } else {
            0
        }
    }

    /// Takes the headers of one epoch, in the order of their processes, which is the order of the input.
    pub(super) fn hear(&mut self, headers: &[Header]) -> Schedule {
        self.unheard.pop_front();
        let is_first = self.now == i64::MIN;
        for header in headers {
            let wishes = [(header.wants_to_drain, Shutdown::Drain), (header.wants_to_stop, Shutdown::Stop)];
            self.wish = wishes
                .into_iter()
                .map(|(is_wished, wish)| is_wished.then_some(wish))
                .fold(self.wish, Ord::max);
            self.wants_savepoint |= header.wants_savepoint;
            self.wants_checkpoint |= header.wants_checkpoint || header.wants_savepoint;
            self.now = self.now.max(header.now);
        }
        if is_first {
            self.standings.iter_mut().for_each(|standing| standing.heard_at = self.now);
        }
        let mut schedule = Schedule::default();
        schedule.tides.reserve(headers.iter().map(|header| header.rises.len() / HEAD_BYTES).sum());
        schedule.tides.push(ScheduledTide { position: 0, cause: 0, tide: Tide::TICK });
        for (process, header) in headers.iter().enumerate() {
            self.note_morsels(process, header, &mut schedule);
            self.note_rises(process, header, &mut schedule);
        }
        let mut last_tides = Vec::new();
        for source in 0..self.sources.len() {
            let news: Vec<_> = headers.iter().map(|header| &header.sources[source]).collect();
            self.note_news(source, &news, &mut last_tides);
        }
        let last_tides = last_tides.into_iter().zip(END_OF_EPOCH..);
        schedule.tides.extend(last_tides.map(|(tide, position)| ScheduledTide { position, cause: 0, tide }));
        schedule
    }

    fn note_morsels(&mut self, process: usize, header: &Header, schedule: &mut Schedule) {
        let first_source = process * self.sources.len();
        for (source, split, name) in &header.splits {
            self.names.insert(((first_source + source) as u32, Split(*split)), name.clone());
        }
        for &MorselNote(id, source, split, mut number, used) in &header.morsels {
            let shared = &mut self.sources[source];
            if let Division::Ranges { .. } = shared.division {
                (number, shared.next_number) = (shared.next_number, shared.next_number.wrapping_add(used));
            }
            self.standings[source].heard_at = self.now;
            schedule
                .morsels
                .push((id, Origin { source: (first_source + source) as u32, split: Split(split), number }));
        }
    }

    fn note_rises(&mut self, process: usize, header: &Header, schedule: &mut Schedule) {
        let mut morsel = (0, 0, Origin::NONE);
        for rise in HeadReader::new(&header.rises) {
            let start = rise.cause >> 32 << 32;
            if morsel.0 != start {
                let first = schedule.origin(start).expect("a header lists the morsel of each rise");
                morsel = (start, self.source_of(first), first);
            }
            let (source, mover, clock) = (morsel.1, morsel.2.plus(rise.cause as u32), rise.tag as usize);
            let watermark = &mut self.watermarks[clock - self.sources.len()];
            watermark.note(
                source,
                self.sources[source].division,
                process,
                (Mark { at: rise.time, mover }, true),
            );
            if let Some(mark) = watermark.rise() {
                schedule.tides.push(ScheduledTide {
                    position: rise.position,
                    cause: rise.cause,
                    tide: Tide { clock, mark },
                });
            }
        }
    }

    fn note_news(&mut self, source: usize, news: &[&News], tides: &mut Vec<Tide>) {
        let any = |is_so: fn(&News) -> bool| news.iter().any(|news| is_so(news));
        let (first_clock, shared, has_ended) =
            (self.sources.len(), &mut self.sources[source], !any(|it| !it.has_ended));
        for (index, watermark) in self.watermarks.iter_mut().enumerate() {
            for (process, level) in news.iter().map(|news| news.levels[index]).enumerate() {
                // One process may find the end of a file while another still has a stretch of it.
                let level = level.filter(|&(at, _)| at != END || has_ended || !shared.division.is_dealt());
                if let Some((at, holds)) = level {
                    watermark.note(source, shared.division, process, (Mark::unmoved(at), holds));
                }
            }
            tides.extend(watermark.rise().map(|mark| Tide { clock: first_clock + index, mark }));
        }
        // After the watermarks, since what they release may be on its way to a step that waits for this.
        tides.extend((has_ended && !shared.has_ended).then(|| Tide::end(source)));
        shared.has_ended = has_ended;
        shared.stripe =
            news.iter().filter_map(|news| news.stripe).min().unwrap_or(shared.stripe).min(shared.max_stripe);
        let levels = news.iter().filter(|news| news.has_more).flat_map(|news| news.levels.iter().flatten());
        shared.slowest = levels.map(|&(at, _)| at).min();

        let standing = &mut self.standings[source];
        standing.status = match () {
            () if any(|news| news.has_more) => Status::More,
            () if any(|news| !news.is_done) => Status::Quiet,
            () => Status::End,
        };
        standing.awaits_backlog = any(|news| news.awaits_backlog);
        let is_idle = standing.status == Status::Quiet && !standing.awaits_backlog;
        let has_caught_up = is_idle && !standing.is_bounded && any(|news| news.has_given_records);
        standing.is_preloading &= standing.status != Status::End && !has_caught_up;
        let progress = self.watermarks.iter().filter_map(|it| Some(it.level_of(source)?.at)).min();
        if let Some((before, now)) = std::mem::replace(&mut standing.progress, progress).zip(progress)
            && NO_TIME < before
            && before < now
        {
            shared.stride = now.saturating_sub(before);
        }
    }
}
