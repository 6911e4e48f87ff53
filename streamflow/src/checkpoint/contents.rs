//! Lists what a checkpoint holds, without the job that wrote it.

use super::manifest::{Kept, Manifest};
use super::{Location, Saved, store};
use crate::Error;
use crate::control::Watch;
use crate::time::Timestamp;
use std::fmt;

/// Reads a savepoint, or the newest checkpoint of a folder. It changes nothing, and the job may be running.
///
/// ```
/// use streamflow::prelude::*;
///
/// let folder = tempfile::tempdir()?;
/// let job = pipeline! { source(0..100).key_by(|n| n % 7).count().name("counts").discard() };
/// job.checkpoint(folder.path(), secs(1)).run()?;
///
/// let contents = streamflow::checkpoint::inspect(folder.path())?;
/// println!("{contents}");
/// assert_eq!((contents.parts[1].name.as_str(), contents.parts[1].rows), ("counts", 7));
/// # Ok::<(), streamflow::Error>(())
/// ```
pub fn inspect(location: impl Into<Location>) -> Result<Contents, Error> {
    let loaded = store::load(&location.into(), &Watch::NONE)?;
    let manifest: Manifest = Saved(loaded.manifest).get()?;
    let size = |saved: Option<Saved>| saved.map_or(0, |saved| saved.0.len() as u64);
    let parts = manifest.parts.into_iter().map(|part| {
        let (holds, rows, bytes) = match part.kept {
            Kept::Source { position, has_ended, splits } => {
                let holds = if has_ended { "the end of a source" } else { "the position of a source" };
                (holds.to_owned(), splits.iter().map(|split| split.records).sum(), size(position))
            }
            Kept::State(state) => {
                let segments = || state.segments.iter();
                (
                    state.shape,
                    segments().map(|segment| segment.rows).sum(),
                    segments().map(|segment| segment.bytes).sum(),
                )
            }
            Kept::Sink(saved) => ("the progress of a sink".to_owned(), 0, size(saved)),
        };
        Part { name: part.identity.key(), step: part.label, holds, rows, bytes }
    });
    Ok(Contents {
        number: loaded.number,
        taken_at: Timestamp::from_millis(manifest.taken_at),
        parts: parts.collect(),
    })
}

/// What [`inspect`] found. It displays as a line for each part.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Contents {
    /// Later checkpoints of one folder have higher numbers.
    pub number: u64,
    /// When it was taken, by its job's clock.
    pub taken_at: Timestamp,
    /// Its sources, then its steps with state, then its sinks.
    pub parts: Vec<Part>,
}

/// What a checkpoint holds for one step.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Part {
    /// What `drop_state` and `migrate` call it: the step's `name`, or else its place, such as "state 2".
    pub name: String,
    /// The step, and where it was written.
    pub step: String,
    /// What it is, in words.
    pub holds: String,
    /// How many records a source had given, or how many rows of state there are, outdated ones included.
    pub rows: u64,
    /// How much room it takes.
    pub bytes: u64,
}

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "checkpoint {}, taken at {}", self.number, self.taken_at)?;
        self.parts.iter().try_for_each(|Part { name, step, holds, rows, bytes }| {
            write!(f, "\n  {name:?}: {holds}, from {step}; {rows} rows in {bytes} bytes")
        })
    }
}
