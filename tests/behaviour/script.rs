//! Sources whose every move a test decides.

use crate::PATIENCE;
use crate::common::Schedule;
use crossbeam::channel::{Receiver, Sender, unbounded};
use std::collections::VecDeque;
use std::time::{Duration, Instant};
use streamflow::sink::JobInfo;
use streamflow::source::{Request, Source, Split, Splits, Status};
use streamflow::{Error, Job};

/// One read of a [`Script`]. A split is named by its index.
#[derive(Clone, Copy)]
pub enum Move {
    Give(usize, i64),
    CatchUp(usize),
    Finish(usize),
    Add,
    /// Stays quiet for at least this many milliseconds, and is read once more after that.
    Rest(u64),
}

/// An endless source of timestamps in several splits, which ends when its moves run out.
pub struct Script {
    first_splits: usize,
    splits: Vec<Split>,
    moves: VecDeque<Move>,
    resting_since: Option<Instant>,
}

impl Script {
    pub fn new(splits: usize, moves: &[Move]) -> Self {
        Self { first_splits: splits, splits: Vec::new(), moves: moves.to_vec().into(), resting_since: None }
    }

    fn add(&mut self, splits: &mut Splits) {
        self.splits.push(splits.add(format!("shard-{}", self.splits.len())));
    }
}

impl Source for Script {
    type Record = i64;
    type Batch = Vec<i64>;

    fn is_bounded(&self) -> bool {
        false
    }

    fn open(&mut self, splits: &mut Splits, _: &JobInfo) -> Result<(), Error> {
        (0..self.first_splits).for_each(|_| self.add(splits));
        Ok(())
    }

    fn read(&mut self, batch: &mut Vec<i64>, request: &mut Request<'_>) -> Result<Status, Error> {
        match self.moves.pop_front() {
            None => return Ok(Status::End),
            Some(Move::Give(split, time)) => {
                request.splits.select(self.splits[split]);
                batch.push(time);
            }
            Some(Move::CatchUp(split)) => request.splits.caught_up(self.splits[split]),
            Some(Move::Finish(split)) => request.splits.finish(self.splits[split]),
            Some(Move::Add) => self.add(request.splits),
            Some(Move::Rest(millis)) => {
                let since = self.resting_since.take().unwrap_or_else(Instant::now);
                if since.elapsed() < Duration::from_millis(millis) {
                    self.resting_since = Some(since);
                    self.moves.push_front(Move::Rest(millis));
                } else if millis > 0 {
                    self.moves.push_front(Move::Rest(0));
                }
                return Ok(Status::Quiet);
            }
        }
        Ok(Status::More)
    }
}

/// A source that must not be opened or read.
pub struct Untouchable {
    pub is_bounded: bool,
}

impl Source for Untouchable {
    type Record = i64;
    type Batch = Vec<i64>;

    fn is_bounded(&self) -> bool {
        self.is_bounded
    }

    fn open(&mut self, _: &mut Splits, _: &JobInfo) -> Result<(), Error> {
        Err(Error::new("the source was opened"))
    }

    fn read(&mut self, _: &mut Vec<i64>, _: &mut Request<'_>) -> Result<Status, Error> {
        Err(Error::new("the source was read"))
    }
}

/// The test's ends of a running job's input and output. Dropping it ends the input.
pub struct Conversation<I, O> {
    input: Sender<I>,
    output: Receiver<O>,
}

impl<I, O> Conversation<I, O> {
    pub fn send(&self, records: impl IntoIterator<Item = I>) {
        records.into_iter().for_each(|record| self.input.send(record).expect("the job is running"));
    }

    #[track_caller]
    pub fn next(&self) -> O {
        self.output.recv_timeout(PATIENCE).expect("a result while the input is open")
    }
}

/// Runs a job between two channels while `talk` uses them, and returns the results that were left.
pub fn converse<I: Send, O: Send, J: Job>(
    schedule: Schedule,
    job: impl FnOnce(Receiver<I>, Sender<O>) -> J + Send,
    talk: impl FnOnce(Conversation<I, O>),
) -> Vec<O> {
    let ((input, source), (sink, output)) = (unbounded(), unbounded());
    std::thread::scope(|scope| {
        scope.spawn(move || drop(schedule.run(job(source, sink)).unwrap()));
        talk(Conversation { input, output: output.clone() });
    });
    output.try_iter().collect()
}
