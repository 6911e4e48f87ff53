//! What a checkpoint records of a sink's files, and the work that has to make it true first.

use super::fingerprint::Fingerprint;
use serde::{Deserialize, Serialize};
use std::io;

/// What the commit of a checkpoint will do, in enough detail for another process to do it.
#[derive(Default, Serialize, Deserialize)]
pub struct Pledge {
    pub(super) files: Vec<FilePledge>,
    /// Whether the job has written its last record.
    pub(super) is_last: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FilePledge {
    /// Its number, in an output that rolls.
    pub(super) part: Option<u64>,
    pub(super) action: Action,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Action {
    /// The draft replaces the file, if the pledge is the last.
    Replace { draft: Fingerprint },
    /// The draft, which may be empty, goes after what is published.
    Append { published: Fingerprint, draft: Fingerprint, is_complete: bool },
}

impl Pledge {
    pub(super) fn add(&mut self, action: Action) {
        self.files.push(FilePledge { part: None, action });
    }
}

/// Slow work, to be done in order and beside the job.
#[derive(Default)]
pub struct Chores(Vec<Box<dyn FnOnce() -> io::Result<()> + Send>>);

impl Chores {
    pub(super) fn add(&mut self, chore: impl FnOnce() -> io::Result<()> + Send + 'static) {
        self.0.push(Box::new(chore));
    }

    pub(super) fn run(self) -> io::Result<()> {
        self.0.into_iter().try_for_each(|chore| chore())
    }
}
