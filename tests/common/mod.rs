//! The ways to run a job, none of which may change what it gives.

#![allow(dead_code, reason = "each test target uses its own part")]

pub mod kills;
pub mod lives;

use streamflow::{Error, Job};

/// How a job's work is cut into rounds and shared between threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// `None` leaves it to the job, as does a `batch` of `None`.
    pub threads: Option<usize>,
    pub batch: Option<usize>,
    /// Whether fused and staged rounds take turns.
    pub rotates: bool,
}

impl Schedule {
    pub const DEFAULT: Self = Self { threads: None, batch: None, rotates: false };

    /// Every round is fused on one thread, and staged on more.
    pub const fn fixed(threads: usize, batch: usize) -> Self {
        Self { threads: Some(threads), batch: Some(batch), rotates: false }
    }

    pub const fn rotating(threads: usize, batch: usize) -> Self {
        Self { rotates: true, ..Self::fixed(threads, batch) }
    }

    /// The job measures itself to choose its batches and its mode.
    pub const fn adaptive(threads: usize) -> Self {
        Self { threads: Some(threads), ..Self::DEFAULT }
    }

    /// The default, and each number of threads adaptive, and fixed and rotating at each batch size.
    pub fn all(threads: &[usize], batches: &[usize]) -> Vec<Self> {
        let mut all = vec![Self::DEFAULT];
        for &threads in threads {
            all.push(Self::adaptive(threads));
            all.extend(batches.iter().flat_map(|&n| [Self::fixed(threads, n), Self::rotating(threads, n)]));
        }
        all
    }

    pub fn run<J: Job>(self, job: J) -> Result<J::Output, Error> {
        self.apply(job).run()
    }

    pub fn apply<J: Job>(self, mut job: J) -> J {
        if let Some(threads) = self.threads {
            job = job.parallelism(threads);
        }
        if let Some(batch) = self.batch {
            job = job.batch_size(batch);
        }
        if self.rotates { job.rotate_modes() } else { job }
    }
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from: {text}");
    }
}
