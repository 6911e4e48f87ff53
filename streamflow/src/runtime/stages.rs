//! Which stage of a staged round is running: how many threads it may use, and how long it has taken.

use std::cell::Cell;
use std::time::{Duration, Instant};

pub(crate) struct Stages {
    limits: Vec<usize>,
    busy: Vec<Cell<Duration>>,
    current: Cell<Option<(usize, Instant)>>,
}

impl Stages {
    pub(super) fn new(count: usize) -> Self {
        Self { limits: vec![usize::MAX; count], busy: vec![Cell::default(); count], current: Cell::new(None) }
    }

    pub(super) fn restrict(&mut self, stage: usize, threads: usize) {
        self.limits[stage] = self.limits[stage].min(threads);
    }

    /// That of the stage that is running.
    pub(super) fn limit(&self) -> usize {
        self.current.get().map_or(usize::MAX, |(stage, _)| self.limits[stage])
    }

    pub(super) fn enter(&self, stage: usize) {
        self.switch(Some(stage));
    }

    pub(super) fn leave(&self) {
        self.switch(None);
    }

    fn switch(&self, next: Option<usize>) {
        let now = Instant::now();
        if let Some((last, since)) = self.current.replace(next.map(|next| (next, now))) {
            self.busy[last].update(|busy| busy + (now - since));
        }
    }

    pub(super) fn busy(&self, stage: usize) -> Duration {
        self.busy[stage].get()
    }
}
