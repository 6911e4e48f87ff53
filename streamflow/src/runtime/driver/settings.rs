//! What a user has asked of a job.

use crate::control::OwnControl;
use crate::error::Error;
use crate::job::durable::Policy;
use crate::metrics::{Metrics, Observer};
use crate::runtime::pacer::Pacing;
use crate::sink::Claims;
use crate::time::Timestamp;
use std::num::NonZero;
use std::sync::{Arc, OnceLock};

const MAX_PARALLELISM: usize = 1024;

#[derive(Default)]
pub struct Settings {
    pub(crate) parallelism: Option<usize>,
    pub(crate) pool: Option<Arc<rayon::ThreadPool>>,
    pub(crate) pacing: Pacing,
    pub(crate) manual_clock: Option<Timestamp>,
    #[cfg(feature = "signal")]
    pub(crate) on_ctrl_c: Option<crate::Shutdown>,
    pub(crate) observers: Vec<Box<dyn Observer>>,
    pub(crate) checkpoints: Policy,
    pub(crate) control: OwnControl,
    pub(crate) metrics: Metrics,
    /// Those of the job that this one is a source of.
    pub(crate) claims: Option<Claims>,
    #[cfg(feature = "cluster")]
    pub(crate) cluster: Option<crate::cluster::Cluster>,
}

/// How many CPUs the process may use. Asking reads several files, which takes longer than a small job.
pub(super) fn cpus() -> usize {
    static CPUS: OnceLock<usize> = OnceLock::new();
    *CPUS.get_or_init(|| std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_PARALLELISM))
}

pub(crate) fn checked_threads(threads: usize) -> Result<usize, Error> {
    match threads {
        1..=MAX_PARALLELISM => Ok(threads),
        _ => Err(Error::setup(format!("parallelism must be from 1 to {MAX_PARALLELISM}, not {threads}"))),
    }
}

impl Settings {
    pub(super) fn checked_parallelism(&self) -> Result<usize, Error> {
        let most = self.pool.as_ref().map(|pool| pool.current_num_threads() + 1);
        let parallelism = checked_threads(self.parallelism.or(most).unwrap_or_else(cpus))?;
        if self.pacing.batch_size == Some(0) {
            return Err(Error::setup("the batch size must be at least 1"));
        }
        #[cfg(feature = "cluster")]
        self.cluster.iter().try_for_each(crate::cluster::Cluster::check)?;
        Ok(parallelism.min(most.unwrap_or(parallelism)))
    }
}
