//! The one error type of a job.
//!
//! An error starts as a cause, and gains its step and its place in the input on the way out.
//! The innermost step and place win, so that a failure is blamed where it happened.

use crate::source::Origin;
use crate::time::late::LateRecord;
use std::error::Error as StdError;
use std::{fmt, io};

pub(crate) type Cause = Box<dyn StdError + Send + Sync>;

/// What every stage returns. It is one pointer wide, so that checking it costs next to nothing.
pub type Flow = Result<(), Error>;

/// Why a job stopped: one cause, the step that met it, and the input record if there was one.
///
/// `Debug` prints the same text as `Display`, so `main` can return it.
///
/// ```
/// use streamflow::{Error, ErrorKind};
///
/// let error = Error::new("the sensor is offline");
/// assert_eq!(error.kind(), ErrorKind::Other);
/// assert_eq!(error.to_string(), "the sensor is offline");
/// ```
pub struct Error(Box<Details>);

struct Details {
    kind: ErrorKind,
    cause: Cause,
    step: Option<&'static str>,
    place: Place,
}

enum Place {
    Unknown,
    /// The failure is not about any one record.
    Nowhere,
    /// Only the source can put an origin into words, so that waits until the job has stopped.
    At(Origin),
    Described(String),
}

/// The kinds of [`Error`] that a caller may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The job's arguments cannot work. No input was read.
    Setup,
    /// Reading or writing failed.
    Io,
    /// A record could not be parsed. The cause is a [`BadRecord`](crate::source::BadRecord).
    BadRecord,
    /// A record was late under `Late::Fail`.
    Late,
    /// An integer `sum`, or a number in SQL, does not fit its type.
    Overflow,
    /// A closure, source or sink panicked.
    Panic,
    /// An async call took longer than its `timeout`, or a query found the job busy for too long.
    Timeout,
    /// A checkpoint is damaged, is in use, or does not fit the job or its input.
    Checkpoint,
    /// The job was cancelled.
    Cancelled,
    /// A closure, source or sink returned an error of its own.
    Other,
}

impl Error {
    /// Wraps a message or any other error, for a source or sink to return.
    pub fn new(cause: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        match cause.into().downcast::<Self>() {
            Ok(error) => *error,
            Err(cause) if cause.is::<io::Error>() => Self::of(ErrorKind::Io, cause),
            Err(cause) => Self::of(ErrorKind::Other, cause),
        }
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The step that failed and where it is written, such as `` `try_map` at src/main.rs:12 ``.
    pub fn step(&self) -> Option<&str> {
        self.0.step
    }

    /// The cause, if it is an `E`.
    pub fn downcast_ref<E: StdError + 'static>(&self) -> Option<&E> {
        self.0.cause.downcast_ref()
    }

    #[cold]
    pub(crate) fn of(kind: ErrorKind, cause: impl Into<Cause>) -> Self {
        Self(Box::new(Details { kind, cause: cause.into(), step: None, place: Place::Unknown }))
    }

    pub(crate) fn setup(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Setup, message.into())
    }

    #[cold]
    pub(crate) fn in_step(mut self, step: &'static str) -> Self {
        self.0.step.get_or_insert(step);
        self
    }

    #[cold]
    pub(crate) fn at(mut self, origin: Option<Origin>) -> Self {
        // A bad record states its own place, and a panic loses its place as it unwinds.
        if let (Place::Unknown, Some(origin)) = (&self.0.place, origin)
            && !matches!(self.0.kind, ErrorKind::BadRecord | ErrorKind::Panic)
        {
            self.0.place = Place::At(origin);
        }
        self
    }

    /// Keeps the record at hand from being named.
    pub(crate) fn nowhere(mut self) -> Self {
        self.0.place = Place::Nowhere;
        self
    }

    /// Names the record that this is about.
    #[cfg(feature = "tokio")]
    pub(crate) fn on(mut self, place: String) -> Self {
        self.0.place = Place::Described(place);
        self
    }

    /// Adds `missing` to the number of the record that this is about.
    #[cfg(feature = "cluster")]
    pub(crate) fn renumbered(mut self, missing: u64) -> Self {
        match (&mut self.0.place, self.0.cause.downcast_mut::<crate::source::BadRecord>()) {
            (Place::At(origin), _) => origin.number = origin.number.wrapping_add(missing),
            (_, Some(bad)) if self.0.kind == ErrorKind::BadRecord => bad.add_lines(missing),
            _ => {}
        }
        self
    }

    /// Puts the origins that this error mentions into words.
    pub(crate) fn describe_origins(mut self, describe: impl Fn(Origin) -> String) -> Self {
        if let Place::At(origin) = self.0.place {
            self.0.place = Place::Described(describe(origin));
        }
        if let Some(late) = self.0.cause.downcast_mut::<LateRecord>() {
            late.describe_mover(describe);
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { cause, step, place, .. } = &*self.0;
        match (step, place) {
            (Some(step), Place::Described(place)) => write!(f, "{step} failed on {place}: {cause}"),
            (Some(step), _) => write!(f, "{step} failed: {cause}"),
            (None, _) => cause.fmt(f),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(&*self.0.cause)
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self::of(ErrorKind::Io, cause)
    }
}

/// The cause with which a closed pipe unwinds a job. One that was run or spawned then ends without an error.
#[derive(Debug)]
pub(crate) struct ClosedPipe(pub(crate) String);

impl fmt::Display for ClosedPipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "nobody reads {} any more", self.0)
    }
}

impl StdError for ClosedPipe {}
