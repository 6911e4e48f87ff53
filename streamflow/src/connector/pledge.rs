//! What a checkpoint records of a sink's files, and the work that has to make it true first.

use crate::checkpoint::Saved;
use serde::{Deserialize, Serialize};
use std::io;

/// What the commit of a checkpoint will do in one folder, in enough detail for another process to do it.
#[derive(Serialize, Deserialize)]
pub(super) struct FolderPledge {
    pub(super) folder: String,
    /// Each with its number, if it is a part.
    pub(super) files: Vec<(Option<u64>, Saved)>,
    pub(super) standing: Standing,
}

/// How far the writing of a folder has come.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Standing {
    /// The number of the next part, in an output that has parts.
    pub(super) next: Option<u64>,
    /// Whether the last file is still being written.
    pub(super) is_open: bool,
    /// Whether to forget the folder once its files are published.
    pub(super) is_retired: bool,
}

/// What one outlet pledges.
pub(super) fn pledge(action: &impl Serialize) -> io::Result<Saved> {
    Saved::of(action).map_err(io::Error::other)
}

/// Slow work, to be done in order and beside the job.
#[derive(Default)]
pub struct Chores(Vec<Box<dyn FnOnce() -> io::Result<()> + Send>>);

impl Chores {
    pub(super) fn add(&mut self, chore: impl FnOnce() -> io::Result<()> + Send + 'static) {
        self.0.push(Box::new(chore));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn run(self) -> io::Result<()> {
        self.0.into_iter().try_for_each(|chore| chore())
    }
}
