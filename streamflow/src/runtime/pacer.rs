//! Chooses how to run each round of a source, by measuring. No result depends on the choice.
//!
//! One mode leads. Now and then another gets a short trial, and takes the lead if it is faster. A
//! mode that loses waits in proportion to the time it lost, so trials cost about 1% each.

use super::morsel::{MAX_MORSELS, MAX_STAGED_SIZE};
use std::cell::Cell;
use std::time::Duration;

/// Long enough to hide the cost of a round, and short enough for its records to stay in cache.
const MORSEL_TIME: Duration = Duration::from_micros(80);
/// How much longer morsels are for a combiner. It buffers little, and gains from each repeated key.
const COMBINING_FACTOR: usize = 5;
const MORSELS_PER_THREAD: usize = 4;
/// Twice this, which is the first of a round's tapered morsels, can still be staged.
const MAX_LIMIT: usize = MAX_STAGED_SIZE / 2;
/// How long a mode runs before its speed is judged.
const STINT: Duration = Duration::from_millis(1);
/// A round that takes this long is no hiccup: its records are slow.
const SLOW_ROUND: Duration = Duration::from_millis(50);
/// Staging on one thread gains too little for a trial to pay in a shorter job.
const FIRST_SOLO_TRIAL: Duration = Duration::from_millis(4);
/// More threads than the likeliest number gain only if closures block, and such a job is a long one.
const FIRST_CROWD_TRIAL: Duration = Duration::from_millis(200);
/// How much smaller a trial's first morsels are, since it may be that many times slower.
const CAUTION: usize = 4;
const MIN_WAIT: Duration = Duration::from_millis(4);
const MAX_WAIT: Duration = Duration::from_secs(4);
/// A staged morsel buffers what it yields, so records that each yield this many stay fused.
const MAX_STAGED_YIELD: u64 = 1 << 16;

thread_local! {
    static FANNED_OUT: Cell<u64> = const { Cell::new(0) };
}

/// Tells the pacer that one record became `count`, if that is many.
#[inline(always)]
pub(crate) fn note_fan_out(count: u64) {
    #[cold]
    fn note(count: u64) {
        FANNED_OUT.set(FANNED_OUT.get().saturating_add(count));
    }
    if count >= 256 {
        note(count);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Fused,
    Staged { threads: usize },
}

const SOLO: Mode = Mode::Staged { threads: 1 };

/// What the user has fixed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pacing {
    pub(crate) batch_size: Option<usize>,
    /// Whether to change mode every round, whatever the speed.
    pub(crate) rotates: bool,
    /// Whether to use every thread, whatever the speed.
    pub(crate) is_pinned: bool,
}

/// How to read and run a round.
pub(super) struct Pace {
    pub(super) mode: Mode,
    pub(super) morsels: usize,
    /// Records in a morsel, on average.
    limit: usize,
    is_tapered: bool,
    /// Whether that is the most that a combiner can expect.
    pub(super) is_long: bool,
}

impl Pace {
    /// One morsel of `limit` records for each of so many `lanes`.
    #[cfg(feature = "cluster")]
    pub(super) fn even(lanes: usize, limit: usize) -> Self {
        Self {
            mode: Mode::Staged { threads: lanes },
            morsels: lanes,
            limit,
            is_tapered: false,
            is_long: true,
        }
    }

    /// The size of the round's `index`th morsel. They shrink, so that the threads finish together.
    pub(super) fn limit(&self, index: usize) -> usize {
        const QUARTERS: [usize; MORSELS_PER_THREAD] = [8, 5, 2, 1];
        if self.is_tapered {
            (self.limit * QUARTERS[index * MORSELS_PER_THREAD / self.morsels]).div_ceil(4)
        } else {
            self.limit
        }
    }
}

struct Contender {
    mode: Mode,
    next_trial: Duration,
    /// The longest wait after a loss. It starts short, so that one unlucky trial is soon repeated.
    max_wait: Duration,
}

#[derive(Default)]
struct Tally {
    records: usize,
    time: Duration,
}

impl Tally {
    fn add(&mut self, records: usize, time: Duration) {
        self.records += records;
        self.time += time;
    }

    fn seconds_per_record(&self) -> f64 {
        self.time.as_secs_f64() / self.records as f64
    }
}

pub(super) struct Pacer {
    pacing: Pacing,
    contenders: Vec<Contender>,
    leader: usize,
    running: usize,
    /// The leader's last three stints, in seconds per record. Their median ignores a hiccup.
    form: [f64; 3],
    /// How many more rounds go unjudged, since they wake threads and touch new memory.
    warm_up: u8,
    stint: Tally,
    elapsed: Duration,
    limit: usize,
    /// During a trial, the `limit` to go back to.
    leading_limit: usize,
}

impl Pacer {
    /// `threads` lists the numbers of threads that are worth trying, the likeliest first.
    pub(super) fn new(pacing: Pacing, threads: &[usize]) -> Self {
        let modes = threads.iter().map(|&threads| Mode::Staged { threads });
        let contender = |mode| {
            let next_trial = match mode {
                SOLO => FIRST_SOLO_TRIAL,
                Mode::Staged { threads: count } if count > threads[0] => FIRST_CROWD_TRIAL,
                _ => Duration::ZERO,
            };
            Contender { mode, next_trial, max_wait: MIN_WAIT }
        };
        let contenders: Vec<_> = [Mode::Fused].into_iter().chain(modes).map(contender).collect();
        let most_threads = threads.iter().zip(1..).filter(|(threads, _)| **threads > 1).max();
        let leader = most_threads
            .filter(|_| pacing.batch_size.is_some() || pacing.is_pinned)
            .map_or(0, |(_, index)| index);
        FANNED_OUT.set(0);
        Self {
            pacing,
            contenders,
            leader,
            running: leader,
            form: [f64::INFINITY; 3],
            warm_up: 4,
            stint: Tally::default(),
            elapsed: Duration::ZERO,
            limit: pacing.batch_size.unwrap_or(4),
            leading_limit: 1,
        }
    }

    pub(super) fn pace(&self, combines: bool) -> Pace {
        let mode = self.contenders[self.running].mode;
        let morsels = match mode {
            Mode::Fused => 1,
            Mode::Staged { threads } => (threads * MORSELS_PER_THREAD).min(MAX_MORSELS),
        };
        let is_long = combines && mode != Mode::Fused && !self.is_fixed();
        let limit = if is_long { (self.limit * COMBINING_FACTOR).min(MAX_LIMIT) } else { self.limit };
        let is_tapered = morsels > MORSELS_PER_THREAD && !self.is_fixed();
        Pace { mode, morsels, limit, is_tapered, is_long: is_long && self.warm_up == 0 || self.is_fixed() }
    }

    pub(super) fn leading_mode(&self) -> Mode {
        self.contenders[self.leader].mode
    }

    /// Whether a round that is too small to share should be staged all the same.
    pub(super) fn stages_every_round(&self) -> bool {
        self.is_fixed() || self.pacing.is_pinned
    }

    #[cfg(feature = "cluster")]
    pub(super) fn batch_size(&self) -> Option<usize> {
        self.pacing.batch_size
    }

    fn is_fixed(&self) -> bool {
        self.pacing.batch_size.is_some()
    }

    /// Learns from a round that was run at [`pace`](Self::pace). `yielded` is what it buffered.
    pub(super) fn record(&mut self, records: usize, yielded: u64, time: Duration) {
        let yield_per_record = yielded.max(FANNED_OUT.take()) / records as u64;
        if self.pacing.rotates {
            self.leader = (self.leader + 1) % self.contenders.len();
            self.running = self.leader;
        } else if yield_per_record >= MAX_STAGED_YIELD {
            self.contenders.truncate(1);
            (self.leader, self.running) = (0, 0);
        }
        if self.is_fixed() {
            return;
        }
        self.resize(records, time);
        if self.pacing.is_pinned {
            self.warm_up = 0;
            return;
        }
        self.elapsed += time;
        if self.warm_up > 0 && time < SLOW_ROUND {
            self.warm_up -= 1;
            return;
        }
        self.stint.add(records, time);
        let is_hopeless = self.running != self.leader && self.stint.seconds_per_record() > self.par() * 2.0;
        if self.stint.time >= if is_hopeless { STINT / 4 } else { STINT } {
            self.judge();
        }
    }

    /// The leader's seconds per record.
    fn par(&self) -> f64 {
        let mut form = self.form;
        form.sort_by(f64::total_cmp);
        form[1]
    }

    fn resize(&mut self, records: usize, time: Duration) {
        let threads = match self.contenders[self.running].mode {
            Mode::Fused => 1,
            Mode::Staged { threads } => threads,
        };
        let fitting = records as f64 * MORSEL_TIME.div_duration_f64(time) / threads as f64;
        // One slow round, such as one in which a table grew, says little about the next.
        let (lowest, highest) = (self.limit - self.limit / 4, self.limit * 16);
        let lowest = if time >= SLOW_ROUND { 1 } else { lowest.min(self.limit - 1).max(1) };
        self.limit = (fitting as usize).clamp(lowest, highest).min(MAX_LIMIT);
    }

    fn judge(&mut self) {
        let stint = std::mem::take(&mut self.stint);
        let cost = stint.seconds_per_record();
        if self.running == self.leader {
            let earlier = self.form.map(|earlier| if earlier.is_finite() { earlier } else { cost });
            self.form = [earlier[1], earlier[2], cost];
            let is_due = |&index: &usize| {
                let Contender { mode, next_trial, .. } = self.contenders[index];
                // Where several threads beat a fused loop, the same stages on one will not beat them.
                let is_pointless = mode == SOLO && self.leader != 0;
                index != self.leader && next_trial <= self.elapsed && !is_pointless
            };
            self.running = (0..self.contenders.len()).find(is_due).unwrap_or(self.leader);
            self.warm_up = 0;
            if self.running != self.leader {
                self.leading_limit = self.limit;
                (self.warm_up, self.limit) = (2, self.limit.div_ceil(CAUTION));
            }
            return;
        }
        // After slow records, even a short trial takes long, and must be rare from the start.
        let least_wait = if stint.time >= SLOW_ROUND { stint.time * 10 } else { MIN_WAIT };
        if cost < self.par() * 0.97 {
            self.contenders[self.leader].next_trial = self.elapsed + least_wait;
            self.contenders[self.leader].max_wait = MIN_WAIT;
            (self.leader, self.form) = (self.running, [cost; 3]);
        } else {
            // The warm-up has lost about as much again.
            let lost =
                2 * stint.time.saturating_sub(Duration::from_secs_f64(self.par() * stint.records as f64));
            let loser = &mut self.contenders[self.running];
            loser.max_wait = (loser.max_wait * 5).max(least_wait).min(MAX_WAIT.max(lost * 100));
            loser.next_trial = self.elapsed + (lost * 100).min(loser.max_wait).max(least_wait);
            (self.running, self.limit) = (self.leader, self.leading_limit);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time that `records` take, given the nanoseconds that each costs in a mode.
    fn simulate(pacer: &mut Pacer, records: usize, cost: impl Fn(Mode) -> u64) -> Duration {
        let (mut done, mut total) = (0, Duration::ZERO);
        while done < records {
            let Pace { mode, morsels, limit, .. } = pacer.pace(false);
            let time = Duration::from_nanos(cost(mode) * (morsels * limit) as u64);
            pacer.record(morsels * limit, 0, time);
            (done, total) = (done + morsels * limit, total + time);
        }
        total
    }

    #[test]
    fn follows_the_fastest_mode_as_that_changes() {
        let mut pacer = Pacer::new(Pacing::default(), &[2, 1]);
        for fastest in [Mode::Staged { threads: 2 }, Mode::Fused, Mode::Staged { threads: 1 }] {
            let time = simulate(&mut pacer, 400_000_000, |mode| if mode == fastest { 10 } else { 20 });
            assert_eq!(pacer.leading_mode(), fastest);
            assert!(time < Duration::from_secs_f64(4.2), "{time:?}");
        }
    }

    #[test]
    fn a_short_job_loses_little_to_a_mode_that_is_far_slower() {
        let mut pacer = Pacer::new(Pacing::default(), &[2, 1]);
        let time = simulate(&mut pacer, 1_000_000, |mode| if mode == Mode::Fused { 2 } else { 10 });
        assert!(time < Duration::from_millis(4), "{time:?}");
    }

    #[test]
    fn slow_records_are_shared_at_once() {
        let mut pacer = Pacer::new(Pacing::default(), &[8, 1]);
        let cost = |mode| if mode == (Mode::Staged { threads: 8 }) { 125_000_000 } else { 1_000_000_000 };
        assert!(simulate(&mut pacer, 1000, cost) < Duration::from_secs(160));
    }

    #[test]
    fn a_huge_fan_out_stays_fused() {
        let mut pacer = Pacer::new(Pacing::default(), &[2, 1]);
        note_fan_out(1 << 30);
        pacer.record(4, 0, Duration::from_secs(1));
        assert_eq!(pacer.pace(false).mode, Mode::Fused);
    }
}
