//! Runs a job as a series of short lives, each of which resumes from the checkpoints of the last.

use super::Schedule;
use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use streamflow::checkpoint::Saved;
use streamflow::metrics::Phase;
use streamflow::prelude::*;
use streamflow::source::{Request, Status};
use streamflow::{Control, Error};

/// A folder in memory where there is such a thing, since thousands of checkpoints would wait for a disk.
pub fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

/// One run of a job, which is stopped once its sources have given so many records between them.
#[derive(Clone)]
pub struct Life(Rc<(Cell<usize>, OnceCell<Control>)>);

impl Life {
    pub fn of(records: usize) -> Self {
        Self(Rc::new((records.into(), OnceCell::new())))
    }

    pub fn source<T>(&self, records: &[T]) -> Rationed<T>
    where
        T: Clone,
    {
        Rationed { records: records.to_vec(), read: 0, life: self.clone() }
    }

    pub fn run<J: Job>(&self, job: J) -> Result<J::Output, Error> {
        self.0.1.get_or_init(|| job.control());
        job.run()
    }
}

pub struct Rationed<T> {
    records: Vec<T>,
    read: usize,
    life: Life,
}

impl<T: Clone + Send> Source for Rationed<T> {
    type Record = T;
    type Batch = Vec<T>;

    fn is_bounded(&self) -> bool {
        true
    }

    fn read(&mut self, batch: &mut Vec<T>, request: &mut Request<'_>) -> Result<Status, Error> {
        let (ration, control) = &*self.life.0;
        if ration.get() == 0 {
            control.get().expect("the job is run by its life").stop();
            return Ok(Status::Quiet);
        }
        batch.extend(self.records[self.read..].iter().take(request.limit.min(ration.get())).cloned());
        self.read += batch.len();
        ration.set(ration.get() - batch.len());
        Ok(if self.read < self.records.len() { Status::More } else { Status::End })
    }

    fn can_replay(&self) -> bool {
        true
    }

    fn position(&mut self) -> Result<Saved, Error> {
        Saved::of(&self.read)
    }

    fn restore(&mut self, position: Saved) -> Result<(), Error> {
        position.get().map(|read| self.read = read)
    }
}

/// Each life reads `records` in rounds of `batch`, with a checkpoint after each round and another parallelism.
pub fn in_lives<J: Durable>(
    records: usize,
    batch: usize,
    job: impl Fn(&Life) -> J,
) -> Result<J::Output, Error> {
    let folder = scratch();
    for threads in [1, 3, 2].into_iter().cycle() {
        let life = Life::of(records);
        let job = Schedule::rotating(threads, batch).apply(job(&life)).checkpoint(folder.path(), millis(0));
        let (metrics, output) = (job.metrics(), life.run(job)?);
        if metrics.snapshot().phase == Phase::Finished {
            return Ok(output);
        }
    }
    unreachable!("the cycle has no end")
}
