//! The calls of one async step, from their records to their results.
//!
//! Each call remembers the watermark that its record arrived under. The watermark that is passed on is that
//! of the oldest call, so a result is late downstream only if its record would have been.

use super::FailedCall;
use super::build::{Caller, Options};
use super::task::{Outcome, Spawner, Task as Running};
use crate::Shutdown;
use crate::blame;
use crate::error::{Error, ErrorKind, Flow};
use crate::operator::ledger::Gate;
use crate::operator::{Census, END, Type};
use crate::runtime::inlet::Inlet;
use crate::runtime::plan::Wiring;
use crate::runtime::round::{Round, Task};
use crate::sink::JobInfo;
use crate::source::feed::{Feed, Relay, UsePushTo};
use crate::source::{Remainder, Request, Splits, Status, Wake};
use crate::time::clock::{Mark, Tide};
use crossbeam::channel::{Receiver, unbounded};
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use tokio::runtime::Handle;

/// How many results can wait behind a slow call, before the other slots do too.
const MAX_HELD: usize = 1 << 16;
/// How overdue the runtime may be before it counts as not running.
const GRACE: Duration = Duration::from_secs(5);

type Finished<T, U> = Result<U, FailedCall<T>>;

struct Call<T, U> {
    /// Until it starts, and after that a copy if one is needed.
    record: Option<T>,
    time: i64,
    watermark: Mark,
    tries: u32,
    task: Option<Running>,
    result: Option<Result<Finished<T, U>, Error>>,
}

pub struct Calls<T, U> {
    /// That of the thread that made the job.
    ambient: Option<Handle>,
    /// `None` until the first round.
    setup: Option<Setup<T, U>>,
    /// By number, from 1.
    calls: BTreeMap<u64, Call<T, U>>,
    taken: u64,
    /// Those that wait for a slot, and those that hold one and are due for a retry.
    waiting: VecDeque<u64>,
    rested: Vec<u64>,
    /// Under `unordered`, those that have finished, in that order.
    finished: VecDeque<u64>,
    slots_in_use: usize,
    gate: Gate,
    passed: Mark,
    last_heard: Instant,
}

struct Setup<T, U> {
    step: &'static str,
    options: Options<T>,
    spawner: Spawner<U>,
    reports: Receiver<(u64, Outcome<U>)>,
}

impl<T: Send, U: Send + 'static> Calls<T, U> {
    pub fn inlet() -> Inlet<Self> {
        Inlet::new(Self {
            ambient: Handle::try_current().ok(),
            setup: None,
            calls: BTreeMap::new(),
            taken: 0,
            waiting: VecDeque::new(),
            rested: Vec::new(),
            finished: VecDeque::new(),
            slots_in_use: 0,
            gate: Gate::new(&[]),
            passed: Mark::START,
            last_heard: Instant::now(),
        })
    }

    /// Ties the types of the queue to those of the step.
    pub fn of(&mut self, _: Type<T>, _: Type<U>) -> &mut Self {
        self
    }

    /// Starts a round. The first one takes the step's options.
    pub fn begin(&mut self, options: impl FnOnce() -> Options<T>, wiring: &Wiring, round: &Round) -> Flow {
        let Task::Check = round.task else { return Ok(()) };
        let mut options = options();
        options.check().map_err(|error| error.in_step(wiring.step))?;
        let runtime = options.runtime.take().or(self.ambient.take()).or_else(|| Handle::try_current().ok());
        let runtime = runtime.ok_or_else(|| {
            let problem =
                "it needs a tokio runtime; make the job inside one, or add `.runtime(handle)` to the step";
            Error::setup(problem).in_step(wiring.step)
        })?;
        let (sender, reports) = unbounded();
        let spawner = Spawner { runtime, reports: sender, has_run_any: Default::default() };
        self.setup = Some(Setup { step: wiring.step, options, spawner, reports });
        self.gate = Gate::new(wiring.clocks);
        Ok(())
    }

    pub fn take(&mut self, record: T, time: i64) {
        self.taken += 1;
        let watermark = self.gate.lowest;
        self.calls.insert(
            self.taken,
            Call { record: Some(record), time, watermark, tries: 0, task: None, result: None },
        );
        self.waiting.push_back(self.taken);
    }

    pub fn advance(&mut self, tide: &Tide) {
        self.gate.is_raised_by(tide);
    }

    pub fn report(&self, step: usize, round: &mut Round) {
        let report = round.report_of(step);
        (report.watermark, report.slowest_clock) = (self.gate.lowest.at, self.gate.slowest_clock());
        report.census = Some(Census { keys: self.calls.len(), timers: 0 });
    }

    /// Ends a round, by starting every call that there is a slot for.
    pub fn start<C, F, R: 'static>(&mut self, caller: &Caller<F, R, U>)
    where
        C: Future<Output = R> + Send + 'static,
        F: Fn(T) -> C,
    {
        let Some(Setup { step, options, spawner, .. }) = &self.setup else { return };
        let fresh = self.waiting.len().min(options.capacity - self.slots_in_use);
        if self.slots_in_use == 0 {
            self.last_heard = Instant::now();
        }
        self.slots_in_use += fresh;
        for number in self.rested.drain(..).chain(self.waiting.drain(..fresh)) {
            let Some(call) = self.calls.get_mut(&number) else { continue };
            let Some(record) = call.record.take() else { continue };
            let future = blame::watch(step, || {
                call.record = options.copy.map(|copy| copy(&record));
                let _context = spawner.runtime.enter();
                (caller.function)(record)
            });
            let (judge, timeout) = (caller.judge, options.timeout);
            call.tries += 1;
            call.task = Some(spawner.spawn(number, async move {
                let timed_out =
                    |_| Err(Error::of(ErrorKind::Timeout, format!("the call took more than {timeout}")));
                Outcome::Tried(
                    tokio::time::timeout(timeout.to_duration(), future).await.map_or_else(timed_out, judge),
                )
            }));
        }
    }

    /// Takes in what the tasks have reported.
    fn harvest(&mut self) -> Flow {
        let Some(Setup { options, spawner, reports, .. }) = &self.setup else { return Ok(()) };
        for (number, outcome) in reports.try_iter() {
            self.last_heard = Instant::now();
            let Some(call) = self.calls.get_mut(&number) else { continue };
            call.result = Some(match outcome {
                Outcome::Rested => {
                    self.rested.push(number);
                    continue;
                }
                Outcome::Tried(Err(_)) if call.tries <= options.retries => {
                    let pause = options.pause(call.tries);
                    call.task = Some(spawner.spawn(number, async move {
                        tokio::time::sleep(pause).await;
                        Outcome::Rested
                    }));
                    continue;
                }
                Outcome::Tried(Ok(value)) => Ok(Ok(value)),
                Outcome::Tried(Err(error))
                    if options.has_error_stream
                        && let Some(record) = call.record.take() =>
                {
                    Ok(Err(FailedCall { record, error }))
                }
                Outcome::Tried(Err(error)) | Outcome::Broken(error) => Err(error.on(match call.tries {
                    1 => format!("its record {number}"),
                    tries => format!("its record {number}, after {tries} tries"),
                })),
            });
            (call.task, call.record) = (None, None);
            self.slots_in_use -= 1;
            self.finished.extend((!options.is_ordered).then_some(number));
        }
        match self.overdue_at() {
            Some(overdue) if Instant::now() >= overdue => Err(Error::new(
                "its tokio runtime is not running its calls. Something blocks that runtime's threads: in async \
                 code, use `.spawn()` and `.await` in place of `.run()`, `.open()` or `.join()`",
            )),
            _ => Ok(()),
        }
    }

    /// When a runtime that works would have sent word of some call.
    fn overdue_at(&self) -> Option<Instant> {
        let Setup { options, spawner, .. } = self.setup.as_ref().filter(|_| self.slots_in_use > 0)?;
        let longest = options.timeout.to_duration().max(options.pause(options.retries.max(1)));
        self.last_heard
            .checked_add(GRACE + if spawner.has_run_any.load(Relaxed) { longest } else { Duration::ZERO })
    }

    /// The watermark that can be passed on.
    fn reached(&self) -> Mark {
        self.calls.first_key_value().map_or(self.gate.lowest, |(_, oldest)| oldest.watermark)
    }

    /// The next call whose result can be given, unless a watermark has to come first.
    fn next_finished(&self) -> Option<u64> {
        let (&oldest, call) = self.calls.first_key_value().filter(|_| self.reached().at == self.passed.at)?;
        self.finished.front().copied().or(call.result.is_some().then_some(oldest))
    }
}

impl<T: Send, U: Send + 'static> Feed for Calls<T, U> {
    type Batch = Vec<(Finished<T, U>, i64)>;
    type Pushed = UsePushTo;
    type PushedAfter<Earlier> = Earlier;

    /// It is as bounded as its input, which the driver knows.
    fn is_bounded(&self) -> bool {
        true
    }

    fn open(&mut self, _: &mut Splits, _: &JobInfo) -> Flow {
        Ok(())
    }

    fn read(&mut self, batch: &mut Self::Batch, request: &mut Request<'_>) -> Result<Status, Error> {
        self.harvest()?;
        while batch.len() < request.limit
            && let Some(number) = self.next_finished()
            && let Some(Call { result: Some(result), time, .. }) = self.calls.remove(&number)
        {
            self.finished.pop_front();
            batch.push((result?, time));
        }
        // An empty batch ends the round, so no later result can get in before the watermark.
        if batch.is_empty() {
            self.passed = self.reached();
        }
        Ok(match self.has_results() {
            true => Status::More,
            false if self.passed.at == END && self.calls.is_empty() => Status::End,
            false => Status::Quiet,
        })
    }

    fn size(batch: &Self::Batch) -> usize {
        batch.len()
    }

    fn given(_: &Self::Batch) -> Option<usize> {
        None
    }

    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        self.setup.iter().for_each(|setup| wake.on(&setup.reports));
        self.overdue_at().into_iter().for_each(|at| wake.after(at.saturating_duration_since(Instant::now())));
    }

    fn close(&mut self, _: Shutdown) -> Remainder {
        Remainder::All
    }

    fn progress(&self) -> Option<f64> {
        None
    }

    fn describe(&self, _: &str, number: u64) -> String {
        format!("result {number}")
    }

    fn relay(&self) -> Option<&dyn Relay> {
        Some(self)
    }
}

impl<T: Send, U: Send + 'static> Relay for Calls<T, U> {
    /// Enough to refill every slot at once, and few enough that a stop is not kept waiting.
    fn room(&self) -> usize {
        let capacity = self.setup.as_ref().map_or(0, |setup| setup.options.capacity);
        let for_slots = capacity.saturating_mul(2).saturating_sub(self.slots_in_use + self.waiting.len());
        for_slots.min(MAX_HELD.saturating_add(capacity).saturating_sub(self.calls.len()))
    }

    fn is_busy(&self) -> bool {
        !self.calls.is_empty() || self.has_results()
    }

    fn has_results(&self) -> bool {
        self.reached().at > self.passed.at || self.next_finished().is_some()
    }

    fn mark(&self) -> Mark {
        self.passed
    }
}
