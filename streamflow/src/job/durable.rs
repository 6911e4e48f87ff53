//! A job's checkpoint settings, and the trait that sets them.

use super::Job;
use crate::checkpoint::codec::Decoder;
use crate::checkpoint::{Location, Saved, Storable};
use crate::error::{Error, Flow};
use crate::operator::keeping::Keep;
use crate::time::{Interval, Length};

#[derive(Default)]
pub(crate) struct Policy {
    /// The folder, and the time between two checkpoints.
    pub(crate) schedule: Option<(Location, Interval)>,
    pub(crate) savepoint: Option<Location>,
    pub(crate) accepts_lost_input: bool,
    pub(crate) droppable: Vec<String>,
    pub(crate) migrations: Vec<Migration>,
}

impl Policy {
    /// Whether it has settings that need a folder.
    pub(crate) fn has_options(&self) -> bool {
        self.savepoint.is_some()
            || self.accepts_lost_input
            || !self.droppable.is_empty()
            || !self.migrations.is_empty()
    }
}

type Convert = dyn Fn(&mut Decoder<'_>) -> Result<Saved, Error> + Send;

pub(crate) struct Migration {
    pub(crate) step: String,
    pub(crate) version: u32,
    pub(crate) convert: Box<Convert>,
}

/// Visits the state of each step. It is made where that state is known to be serde.
pub(crate) type Keeper<S> = fn(&mut S, &mut dyn FnMut(&mut dyn Keep) -> Flow) -> Flow;

/// A [`Job`] whose state is all [`Storable`]. A function that returns `impl Durable` can be given checkpoints by
/// its caller.
///
/// ```
/// use streamflow::prelude::*;
///
/// fn counts() -> impl Durable<Output = Vec<(u32, u64)>> {
///     pipeline! { source(0..100).key_by(|n| n % 2).at_end().count().collect() }
/// }
///
/// let folder = tempfile::tempdir()?;
/// assert_eq!(counts().checkpoint(folder.path(), secs(1)).run()?, [(0, 50), (1, 50)]);
/// # Ok::<(), streamflow::Error>(())
/// ```
pub trait Durable: Job {
    /// Writes a checkpoint to `folder` at most once in `every`, and resumes from the newest one that is there.
    /// With a length of zero, the job waits for one after every round. The folder is a path, or any other
    /// [`Location`].
    fn checkpoint(self, folder: impl Into<Location>, every: impl Length) -> Self;

    /// Starts from a savepoint, unless the job's own folder already has a checkpoint.
    fn start_from(mut self, savepoint: impl Into<Location>) -> Self {
        self.settings_mut().checkpoints.savepoint = Some(savepoint.into());
        self
    }

    /// Allows sources that cannot replay, such as channels. What they gave after the last checkpoint is lost
    /// when the job is killed.
    fn accept_lost_input(mut self) -> Self {
        self.settings_mut().checkpoints.accepts_lost_input = true;
        self
    }

    /// Lets go of what a checkpoint holds under `name`, if that no longer fits or belongs to no step. State that
    /// fits is kept, so this can stay in the program. A source or a sink starts anew, the first time only.
    fn drop_state(mut self, name: impl Into<String>) -> Self {
        self.settings_mut().checkpoints.droppable.push(name.into());
        self
    }

    /// Converts each value in the state of the step `name`, unless it was stored at `version` or later.
    /// State starts at version 0, and several migrations of one step run in the order of their versions.
    ///
    /// ```
    /// use streamflow::prelude::*;
    ///
    /// let folder = tempfile::tempdir()?;
    /// let job = pipeline! {
    ///     source(0..9).key_by(|n| n % 2).map_with_state(0.0, |euros, _| *euros += 0.5).name("spent").discard()
    /// };
    /// job.checkpoint(folder.path(), secs(1)).migrate("spent", 1, |cents: u64| cents as f64 / 100.0).run()?;
    /// # Ok::<(), streamflow::Error>(())
    /// ```
    fn migrate<Old: Storable, New: Storable>(
        mut self,
        name: impl Into<String>,
        version: u32,
        convert: impl Fn(Old) -> New + Send + 'static,
    ) -> Self {
        let convert = Box::new(move |decoder: &mut Decoder<'_>| Saved::of(&convert(decoder.take()?)));
        self.settings_mut().checkpoints.migrations.push(Migration { step: name.into(), version, convert });
        self
    }
}
