//! The first stage of an epoch: this process's share of each source, in rounds of one morsel for each lane.
//!
//! A source that is dealt gives each lane of the cluster one *stripe* in an epoch, in the order of the lanes. Records are
//! encoded as they are made, so each round reuses the batches of the last.

use super::Session;
use super::header::{Header, MorselNote, News};
use crate::blame;
use crate::cluster::division::{Divisible, Division};
use crate::error::{Error, Flow};
use crate::job::Shutdown;
use crate::operator::NO_TIME;
use crate::runtime::driver::State;
use crate::runtime::morsel::Morsel;
use crate::runtime::pacer::Pace;
use crate::runtime::remote::{Duty, Head, HeadWriter, MORSEL_BITS, morsel_id};
use crate::source::{Origin, Request, Status};
use std::collections::{BTreeSet, VecDeque};
use std::time::Instant;

const MAX_ROUNDS: usize = 512;
/// The most records that one read of a source is asked for, unless it is dealt.
const MORSEL_SIZE: usize = 4096;
/// For how many epochs a process reads on while its splits are ahead of another's in event time.
const MAX_LEAD: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// Reads nothing, and tells where the sources start.
    Introduce,
    Read,
    /// Reads nothing, and leaves nothing in the drafts.
    Settle,
}

/// A source, as this process reads it.
#[derive(Default)]
pub(super) struct Input {
    /// Whether this process has none of it to read.
    pub(super) is_absent: bool,
    /// Where the next epoch starts, if it is dealt.
    pub(super) cursor: u128,
    /// What this process will next say that the stripe should be.
    pub(super) stripe: Option<usize>,
    has_been_read: bool,
    /// Its watermark after each of the last epochs that read it.
    trail: VecDeque<i64>,
}

/// What the rounds of an epoch have read.
#[derive(Default)]
struct Harvest {
    /// How many morsel numbers are taken.
    numbers: u32,
    morsels: Vec<MorselNote>,
    rises: Vec<(usize, Head)>,
}

impl Session<'_, '_> {
    pub(super) fn scatter(&mut self, purpose: Purpose) -> Result<Header, Error> {
        let (start, first_id, mut harvest) =
            (Instant::now(), morsel_id(self.member.index, 0), Harvest::default());
        self.depot().parcels.iter_mut().for_each(|parcel| parcel.begin_morsel(first_id));
        let (sources, mut settles) = (0..self.member.inputs.len(), purpose == Purpose::Settle);
        let mut sizes = vec![0; sources.len()];
        let permits = self.member.agreement.begin_epoch(purpose == Purpose::Read);
        for source in sources.clone().filter(|&source| permits[source]) {
            if self.member.failure.is_none() && self.wants_to_read(source) {
                sizes[source] = self.take_turn(source, &mut harvest)?;
                settles |= self.driver.job.standings[source].status == Status::End;
            }
        }
        if settles {
            self.recall(true)?;
        }
        if !harvest.morsels.is_empty() {
            self.driver.job.reporter.note_round(start.elapsed(), false);
        }
        let sources = sources.map(|source| self.news(source, sizes[source])).collect();
        self.header(sources, harvest)
    }

    fn wants_to_read(&self, source: usize) -> bool {
        let (agreement, trail) = (&self.member.agreement, &self.member.inputs[source].trail);
        let slowest = agreement.sources[source].slowest;
        let lowest = trail.iter().min().copied().min(self.driver.job.standings[source].progress);
        let is_ahead = trail.len() == MAX_LEAD && slowest.is_some() && lowest > slowest;
        self.driver.job.standings[source].status != Status::End && !is_ahead
    }

    /// Reads this process's share of one epoch, and returns about how many records that is.
    fn take_turn(&mut self, source: usize, harvest: &mut Harvest) -> Result<usize, Error> {
        let (division, lanes) =
            (self.member.agreement.sources[source].division, self.driver.job.round.partitions);
        let (stripe, max_rounds) = (self.member.agreement.sources[source].stripe, self.max_rounds());
        let is_closed = self.driver.job.standings[source].quota == Some(0);
        self.driver.job.round.source = source;
        let (size, status) = match division {
            _ if is_closed => (0, Status::End),
            Division::Ranges { end, most, .. } => self.read_ranges(source, (stripe, end, most), harvest)?,
            Division::Blocks { size } => {
                let rounds = stripe.div_ceil(size).min(max_rounds);
                let (own, next) = self.deal(source, rounds * size);
                self.divisible(source).aim(own);
                let read = self.read_in_order(source, (size, rounds, usize::MAX), harvest)?;
                self.divisible(source).aim(next);
                read
            }
            _ => {
                self.read_in_order(source, (stripe.min(MORSEL_SIZE), max_rounds, stripe * lanes), harvest)?
            }
        };
        if self.member.failure.is_none() {
            self.recall(false)?;
            self.driver.note_status(source, status)?;
        }
        let input = &mut self.member.inputs[source];
        input.has_been_read = true;
        if division == Division::Splits && size > 0 {
            input.trail.extend(self.driver.job.standings[source].progress);
            input.trail.drain(..input.trail.len().saturating_sub(MAX_LEAD));
        }
        Ok(size)
    }

    /// The same on every process, so that every morsel of the largest has a number.
    fn max_rounds(&mut self) -> usize {
        let (sources, routes) = (self.member.inputs.len(), &self.depot().routes);
        let lanes = (0..routes.processes()).map(|process| routes.lanes_of(process).len()).max().unwrap_or(1);
        (((1 << MORSEL_BITS) - 1) / (sources * lanes)).clamp(1, MAX_ROUNDS)
    }

    pub(super) fn divisible(&mut self, source: usize) -> &mut dyn Divisible {
        self.driver
            .program
            .inlets_mut()
            .get_mut(source)
            .divisible()
            .expect("a source that is dealt is divisible")
    }

    /// Gives each lane of the cluster a `stripe`. Returns where this process's start, and where the last one ends.
    fn deal(&mut self, source: usize, stripe: usize) -> (u128, u128) {
        let (index, routes) = (self.member.index, &self.depot().routes);
        let [own, all] =
            [routes.lanes_of(index).start, routes.lanes()].map(|lanes| lanes as u128 * stripe as u128);
        let cursor = &mut self.member.inputs[source].cursor;
        let own = cursor.saturating_add(own);
        *cursor = cursor.saturating_add(all);
        (own, *cursor)
    }

    /// Each lane reads its own stripe from start to end, so its draft lasts for all of that.
    fn read_ranges(
        &mut self,
        source: usize,
        (stripe, end, most): (usize, u128, usize),
        harvest: &mut Harvest,
    ) -> Result<(usize, Status), Error> {
        let even = (end - self.member.inputs[source].cursor).div_ceil(self.depot().routes.lanes() as u128);
        let stripe = even.min(stripe.min(most * self.max_rounds()) as u128) as usize;
        let ((own, next), rounds) = (self.deal(source, stripe), stripe.div_ceil(most));
        let (mut lanes, first_number, mut size) = (self.driver.job.round.partitions, harvest.numbers + 1, 0);
        harvest.numbers += (lanes * rounds) as u32;
        for round in 0..rounds {
            let starts = (0..lanes).map(|lane| own.saturating_add((lane * stripe + round * most) as u128));
            let starts: Vec<_> = starts.take_while(|&at| at < end).collect();
            self.driver.job.round.morsels.clear();
            for &at in &starts {
                size += self.read_range(
                    source,
                    at,
                    (end - at).min(most.min(stripe - round * most) as u128) as usize,
                )?;
            }
            // Lanes before one that fails go on, since they may hold an earlier failure, and tell its line.
            let failed =
                self.run_round(source, |lane| first_number + (lane * rounds + round) as u32, harvest);
            lanes = failed.unwrap_or(lanes);
            let first_note = harvest.morsels.len() - starts.len();
            for (note, at) in harvest.morsels[first_note..].iter_mut().zip(starts) {
                note.4 = self.divisible(source).numbers_used(at).unwrap_or(note.4);
            }
        }
        self.member.inputs[source].cursor = next.min(end);
        self.divisible(source).aim(next.min(end));
        Ok((size, if next < end { Status::More } else { Status::End }))
    }

    fn read_range(&mut self, source: usize, at: u128, limit: usize) -> Result<usize, Error> {
        self.divisible(source).aim(at);
        let State { round, splits, .. } = &mut self.driver.job;
        let (inlet, splits) = (self.driver.program.inlets_mut().get_mut(source), &mut splits[source]);
        let index = round.morsels.len();
        blame::attempt(round.plan.sources[source].step, || {
            inlet.read(index, &mut Request { limit, splits })
        })?;
        let size = inlet.size(index);
        let first = Origin { source: source as u32, split: splits.count_read(size).0, number: 0 };
        round.morsels.push(Morsel { first, size });
        Ok(size)
    }

    /// Reads `limit` at a time, for so many `rounds` or until it has `enough`.
    fn read_in_order(
        &mut self,
        source: usize,
        (limit, rounds, enough): (usize, usize, usize),
        harvest: &mut Harvest,
    ) -> Result<(usize, Status), Error> {
        let (lanes, mut size) = (self.driver.job.round.partitions, 0);
        for round in 1.. {
            let status = self.driver.read(source, &Pace::even(lanes, limit));
            self.driver.restore_splits(source);
            let (morsels, first_number) = (&self.driver.job.round.morsels, harvest.numbers + 1);
            let (count, is_shared) = (morsels.len(), lanes > 1);
            size += morsels.iter().map(|morsel| morsel.size).sum::<usize>();
            harvest.numbers += count as u32;
            let has_failed = self.run_round(source, |lane| first_number + lane as u32, harvest).is_some();
            match status {
                _ if has_failed => break,
                Err(error) => {
                    self.member.failure = Some((0, error));
                    break;
                }
                Ok(Status::More) if count > 0 && round < rounds && size < enough => {}
                Ok(status) => return Ok((size, status)),
            }
            // Other lanes' morsels come between this one of a lane and its next.
            if is_shared {
                self.recall(false)?;
            }
            self.driver.note_status(source, Status::More)?;
        }
        Ok((size, Status::More))
    }

    /// Runs the round's morsels, each under its `number`. Returns the first lane that fails, whose failure is kept.
    fn run_round(
        &mut self,
        source: usize,
        number: impl Fn(usize) -> u32,
        harvest: &mut Harvest,
    ) -> Option<usize> {
        let (count, index) = (self.driver.job.round.morsels.len(), self.member.index);
        let id = |lane| morsel_id(index, number(lane));
        (0..count).for_each(|lane| self.depot().parcels[lane].begin_morsel(id(lane)));
        let failure = (count > 0).then(|| self.perform(Duty::Scatter { source }, 0).err()).flatten();
        self.driver.count_exactly(source);
        for lane in 0..count {
            let Morsel { first, size } = self.driver.job.round.morsels[lane];
            harvest.morsels.push(MorselNote(id(lane), source, first.split.0, first.number, size as u64));
            self.settle_rises(lane, first, &mut harvest.rises);
        }
        let (error, lane) = (failure?, std::mem::take(&mut self.depot().failed_lane));
        self.member.failure = Some((id(lane), error));
        Some(lane)
    }

    /// Turns the times that a lane has noted into watermarks of the morsel's source.
    fn settle_rises(&mut self, lane: usize, first: Origin, settled: &mut Vec<(usize, Head)>) {
        let (source, rises) = (first.source as usize, std::mem::take(&mut self.depot().parcels[lane].rises));
        let (round, is_dealt) =
            (&mut self.driver.job.round, self.member.agreement.sources[source].division.is_dealt());
        for (clock, tag) in round.clocks.iter_mut().zip(round.plan.sources.len() as u32..) {
            let rises = rises.iter().filter(|rise| rise.tag == tag);
            if is_dealt {
                settled.extend(rises.map(|&rise| (source, Head { time: clock.level_at(rise.time), ..rise })));
            } else if let Some(mut gauge) = clock.gauge_alone(first, (round.now, round.is_now_behind)) {
                let observe = |&rise: &Head| {
                    Some(Head { time: gauge.observe(rise.time, rise.cause as u32)?.mark.at, ..rise })
                };
                settled.extend(rises.filter_map(observe).map(|rise| (source, rise)));
                clock.keep(&gauge);
            }
        }
    }

    fn recall(&mut self, everything: bool) -> Flow {
        self.perform(Duty::Recall { everything }, 0)?;
        for parcel in &mut self.depot().parcels {
            parcel.firsts.clear();
            parcel.firsts_sent = 0;
        }
        Ok(())
    }

    /// `size` records of the source were read in this epoch.
    fn news(&mut self, source: usize, size: usize) -> News {
        let stripe = self.member.inputs[source].stripe.take();
        let (job, shared) = (&self.driver.job, &self.member.agreement.sources[source]);
        let (standing, splits) = (job.standings[source], &job.splits[source]);
        // A list of files that has been restored declares the split of its first unread one only when it is read.
        let is_unsure = standing.is_bounded
            && standing.status != Status::End
            && !self.member.inputs[source].has_been_read;
        let level =
            |level| if is_unsure && shared.division == Division::Splits { (NO_TIME, true) } else { level };
        News {
            has_more: standing.status == Status::More,
            is_done: standing.status == Status::End,
            has_ended: standing.status == Status::End && splits.has_ended,
            awaits_backlog: standing.awaits_backlog,
            has_given_records: splits.has_given_records(),
            size: size.div_ceil(job.round.partitions),
            stripe: job.pacers[source].batch_size().or(stripe),
            levels: job.round.clocks.iter().map(|clock| clock.standing_of(source).map(level)).collect(),
        }
    }

    fn header(
        &mut self,
        sources: Vec<News>,
        Harvest { mut morsels, mut rises, .. }: Harvest,
    ) -> Result<Header, Error> {
        morsels.sort_by_key(|morsel| morsel.0);
        rises.sort_by_key(|(_, rise)| rise.position);
        let (wish, job) = (self.wish()?, &self.driver.job);
        // Each morsel has noted its own highest times, and most of those are below an earlier morsel's.
        let (mut highest, mut writer) =
            (vec![vec![NO_TIME; job.round.clocks.len()]; sources.len()], HeadWriter::default());
        for (source, rise) in rises {
            let highest = &mut highest[source][rise.tag as usize - sources.len()];
            if rise.time > *highest {
                *highest = rise.time;
                writer.put(rise);
            }
        }
        let splits: BTreeSet<_> = morsels.iter().map(|morsel| (morsel.1, morsel.2)).collect();
        let named = |(source, split): (usize, u32)| {
            (source, split, job.splits[source].all[split as usize].name.clone())
        };
        let checkpoints = job.checkpoints.as_ref().filter(|_| self.is_first());
        Ok(Header {
            now: job.round.now,
            wants_to_drain: wish == Some(Shutdown::Drain),
            wants_to_stop: wish == Some(Shutdown::Stop),
            wants_checkpoint: checkpoints.is_some_and(|checkpoints| checkpoints.is_due()),
            wants_savepoint: job.control.wants_a_savepoint(),
            durable: self.member.checkpoints - u64::from(checkpoints.is_some_and(|it| it.is_writing())),
            has_work: job.round.alarm <= job.round.now,
            has_failed: self.member.failure.is_some(),
            sources,
            morsels,
            splits: splits.into_iter().map(named).collect(),
            rises: writer.bytes,
        })
    }
}
