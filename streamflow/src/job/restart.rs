//! Runs a job again after a failure that may pass.

use crate::time::Length;
use crate::{Error, ErrorKind, Job};
use std::time::Duration;

const MAX_BACKOFF: Duration = Duration::from_secs(60);

/// How often to restart a job, and how long to wait first. A job with checkpoints resumes from its last one.
///
/// ```
/// use streamflow::checkpoint::Restarts;
/// use streamflow::prelude::*;
///
/// let folder = tempfile::tempdir()?;
/// let job = || pipeline! { source(0..3).collect() }.checkpoint(folder.path(), secs(1));
/// assert_eq!(Restarts::at_most(5).backoff(secs(2)).run(job)?, [0, 1, 2]);
/// # Ok::<(), streamflow::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use = "a policy does nothing until it is given a job to `run`"]
pub struct Restarts {
    most: u32,
    backoff: Duration,
}

impl Restarts {
    /// Allows so many restarts in all.
    pub fn at_most(restarts: u32) -> Self {
        Self { most: restarts, backoff: Duration::from_secs(1) }
    }

    /// The pause before the first restart, which is a second by default. It doubles each time, up to a minute.
    pub fn backoff(self, pause: impl Length) -> Self {
        Self { backoff: pause.into().to_duration(), ..self }
    }

    /// Runs what `job` makes until one finishes.
    ///
    /// # Errors
    ///
    /// The last failure, or at once one that a restart would only repeat: anything but [`ErrorKind::Io`],
    /// `Timeout`, `Panic` and `Other`. Nor is a job restarted that fails while it shuts down, as after Ctrl-C.
    pub fn run<J: Job>(self, mut job: impl FnMut() -> J) -> Result<J::Output, Error> {
        use ErrorKind::{Io, Other, Panic, Timeout};
        let mut pause = self.backoff;
        for restart in 1..=self.most {
            let job = job();
            let control = job.control();
            match job.run() {
                Err(cause)
                    if matches!(cause.kind(), Io | Timeout | Panic | Other) && control.wish().is_none() =>
                {
                    tracing::warn!(%cause, restart, ?pause, "the job will be restarted");
                }
                outcome => return outcome,
            }
            std::thread::sleep(pause);
            pause = pause.saturating_mul(2).min(MAX_BACKOFF.max(self.backoff));
        }
        job().run()
    }
}
