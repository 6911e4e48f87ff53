//! The way from a sink's streams to its place, and what a failure on it means for the job.

use super::behind::Behind;
use super::block::Spares;
use super::compress::Compression;
use super::names::Names;
use super::shelf::{Direct, Errand, Shelf};
use crate::connector::place::{Layout, Output, cannot, changed};
use crate::connector::roll::Roll;
use crate::error::ClosedPipe;
use crate::sink::JobInfo;
use crate::{Error, ErrorKind};
use std::io;
use std::sync::Arc;

pub(super) struct Dispatch {
    pub(super) name: String,
    pub(super) job: JobInfo,
    pub(super) layout: Layout,
    pub(super) roll: Roll,
    pub(super) spares: Spares,
    pub(super) is_staged: bool,
    pub(super) is_compressed: bool,
    /// Whether a part is of no use until it has ended, so that each checkpoint has to end one.
    pub(super) ends_parts_at_checkpoints: bool,
    pub(super) has_finished: bool,
    /// Whether it is a stream that has not been told its header, which comes with the first records.
    pub(super) awaits_header: bool,
    is_pipe: bool,
    condition: Condition,
    pub(super) behind: Behind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Condition {
    Sound,
    /// Nobody reads the pipe any more, so records go nowhere.
    Closed,
    /// Nobody knows how much was written, so nothing is tried again.
    Failed,
}

impl Dispatch {
    pub(super) fn open(
        place: &dyn Output,
        job: &JobInfo,
        is_partitioned: bool,
        has_footer: bool,
    ) -> Result<Self, Error> {
        let (name, roll) = (place.name(), place.roll());
        roll.iter().try_for_each(Roll::check)?;
        let blame = |cause| cannot("write", &name, &cause);
        let compression =
            Compression::of(place.file_name()).map_err(|cause| blame(io::Error::other(cause)))?;
        if has_footer && compression.is_some() {
            let problem = "its format is compressed inside, and is unreadable within an archive";
            return Err(Error::setup(format!("cannot write {name}: {problem}; drop the last extension")));
        }
        let is_whole_or_nothing =
            !job.is_bounded && job.has_checkpoints && (has_footer || !place.can_append());
        // An endless job forgets quiet keys, and a key that comes back must not replace its earlier file.
        let is_numbered = roll.is_some() || is_whole_or_nothing || (is_partitioned && !job.is_bounded);
        let layout = Layout { is_numbered, is_partitioned };
        let store = place.store(job, layout).map_err(blame)?;
        let (is_a_stream, is_pipe) = (store.is_none(), store.is_none() && place.is_pipe());
        let (store, layout) = match store {
            Some(store) => (store, layout),
            None => (Box::new(Direct(Some(place.create(job).map_err(blame)?))) as _, Layout::default()),
        };
        if is_pipe {
            job.claims.write_pipe(&name);
        }
        let shelf = Shelf::new(store, Names::new(place.file_name()), layout, compression);
        Ok(Self {
            name,
            job: job.clone(),
            layout,
            roll: roll.unwrap_or_default(),
            spares: shelf.spares.clone(),
            is_staged: shelf.is_staged(),
            is_compressed: compression.is_some(),
            ends_parts_at_checkpoints: is_whole_or_nothing && layout.is_numbered,
            has_finished: false,
            awaits_header: is_a_stream,
            is_pipe,
            condition: Condition::Sound,
            behind: Behind::new(shelf, job),
        })
    }

    pub(super) fn has_failed(&self) -> bool {
        self.condition == Condition::Failed
    }

    /// Refuses more records for an output that is over.
    pub(super) fn admit(&self) -> Result<(), Error> {
        match self.has_finished {
            true => Err(self.blame(&changed("the job had finished, and has been changed to write more"))),
            false => Ok(()),
        }
    }

    pub(super) fn send(&mut self, folder: &Arc<str>, errand: Errand) -> Result<(), Error> {
        self.attempt(|behind| behind.send(folder, errand)).map(drop)
    }

    /// Waits for all that was sent, and then does `work`, unless the output is a closed pipe.
    pub(super) fn settle<T>(
        &mut self,
        work: impl FnOnce(&mut Shelf) -> io::Result<T>,
    ) -> Result<Option<T>, Error> {
        self.attempt(|behind| work(&mut *behind.settle()?))
    }

    fn attempt<T>(&mut self, work: impl FnOnce(&mut Behind) -> io::Result<T>) -> Result<Option<T>, Error> {
        match self.condition {
            Condition::Sound => {
                work(&mut self.behind).map(Some).or_else(|cause| self.fail(&cause).map(|()| None))
            }
            Condition::Closed => Ok(None),
            Condition::Failed => Err(self.blame(&io::Error::other("an earlier write failed"))),
        }
    }

    #[cold]
    fn fail(&mut self, cause: &io::Error) -> Result<(), Error> {
        if !self.is_pipe || cause.kind() != io::ErrorKind::BrokenPipe {
            self.condition = Condition::Failed;
            return Err(self.blame(cause));
        }
        self.condition = Condition::Closed;
        // A bounded job owes its other sinks all of its results.
        let has_other_ends = self.job.claims.close_pipe(&self.name);
        if self.has_finished || (has_other_ends && self.job.is_bounded) {
            return Ok(());
        }
        Err(Error::of(ErrorKind::Io, ClosedPipe(self.name.clone())).nowhere())
    }

    /// Which record is at hand when the failure is noticed is chance, so none is named.
    fn blame(&self, cause: &io::Error) -> Error {
        cannot("write", &self.name, cause).nowhere()
    }

    /// The error for what the format could not encode.
    #[cold]
    pub(super) fn refuse(&self, cause: &Error) -> Error {
        Error::new(format!("cannot write a record to {}: {cause}", self.name))
    }
}
