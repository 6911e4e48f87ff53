//! Rides out an outage: tries again with growing pauses until a deadline, or until the job is told to end.
//!
//! Errors name a server only by the address given to [`Retry::new`]. Build that from the host and the port, never
//! from a URL as the user wrote it, and no password can reach one.

use crate::control::{Watch, cancelled};
use crate::sink::JobInfo;
use crate::time::{Interval, secs};
use crate::{Error, ErrorKind, Shutdown};
use std::fmt::Display;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long an outage may last, unless the connector's `retry_for` says otherwise.
pub(crate) const DEFAULT_PATIENCE: Interval = secs(30);
/// How often a thread that waits looks whether its job is to end.
pub(crate) const GLANCE: Duration = Duration::from_millis(20);
/// How long a server may always take to answer, even if the job is stopping or has no patience.
pub(crate) const MIN_SILENCE: Duration = Duration::from_secs(3);
/// For one attempt to connect.
pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The time between TCP keepalive probes. Three that go unanswered end a connection.
pub(crate) const KEEPALIVE: Duration = Duration::from_secs(5);
const SHORTEST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A lock may be free only briefly.
const LONGEST_PAUSE_IF_BUSY: Duration = Duration::from_millis(50);

/// Why one attempt failed.
#[derive(Debug)]
pub(crate) enum Fault {
    /// The server is away: a connection was refused or lost, or it is starting up or shutting down.
    Transient(String),
    /// The server is there, but another client is in the way. Even a job that is stopping waits for that.
    Busy(String),
    /// Trying again would not help: a wrong password, a missing table. The address is put in front of it.
    Fatal(String),
    /// The same, with an error that is complete as it is.
    Other(Error),
}

impl Fault {
    /// What went wrong, if it may pass.
    pub(crate) fn passing_cause(&self) -> Option<String> {
        if let Self::Transient(cause) | Self::Busy(cause) = self { Some(cause.clone()) } else { None }
    }

    /// Puts `context` in front of a cause that will not pass.
    pub(crate) fn within(self, context: impl Display) -> Self {
        if let Self::Fatal(cause) = self { Self::Fatal(format!("{context}: {cause}")) } else { self }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// A run of failed attempts. A success calls for a new one.
#[derive(Default)]
pub(crate) struct Outage {
    since: Option<Instant>,
    pause: Duration,
}

/// The patience of one connector with one server.
#[derive(Clone, Debug)]
pub(crate) struct Retry {
    /// Such as "write to PostgreSQL at db:5432".
    task: Arc<str>,
    patience: Duration,
    watch: Watch,
}

impl Retry {
    /// Errors read "cannot `verb` `address`: cause".
    pub(crate) fn new(verb: &str, address: &str, patience: Interval, job: &JobInfo) -> Self {
        Self::heeding(verb, address, patience, &job.watch)
    }

    /// For what is not a source or a sink.
    pub(crate) fn heeding(verb: &str, address: &str, patience: Interval, watch: &Watch) -> Self {
        let patience = Duration::from_millis(patience.as_millis().max(0).unsigned_abs());
        Self { task: format!("{verb} {address}").into(), patience, watch: watch.clone() }
    }

    pub(crate) fn patience(&self) -> Duration {
        self.patience
    }

    pub(crate) fn wish(&self) -> Option<Shutdown> {
        self.watch.wish()
    }

    /// Repeats `attempt` until it succeeds. Nothing interrupts an attempt, so each needs a timeout of its own.
    pub(crate) fn run<T>(&self, mut attempt: impl FnMut() -> Result<T, Fault>) -> Result<T, Error> {
        let mut outage = Outage::default();
        loop {
            match attempt() {
                Ok(value) => return Ok(value),
                Err(fault) => self.sit_out(&mut outage, fault)?,
            }
        }
    }

    /// Sleeps until the next attempt is due, or gives the error to end with.
    pub(crate) fn sit_out(&self, outage: &mut Outage, fault: Fault) -> Result<(), Error> {
        let ending = if matches!(fault, Fault::Busy(_)) { Shutdown::Cancel } else { Shutdown::Stop };
        let due = Instant::now() + self.pause_after(outage, fault)?;
        while Instant::now() < due && self.wish() < Some(ending) {
            std::thread::sleep(GLANCE.min(due.saturating_duration_since(Instant::now())));
        }
        if self.wish() == Some(Shutdown::Cancel) { Err(cancelled()) } else { Ok(()) }
    }

    /// The time until the next attempt, for a caller that must not sleep, or the error to end with.
    ///
    /// The first pause is zero and is always granted, since an idle connection may have died long ago.
    pub(crate) fn pause_after(&self, outage: &mut Outage, fault: Fault) -> Result<Duration, Error> {
        let (cause, is_stopped, longest) = match fault {
            Fault::Transient(cause) => (cause, self.wish() == Some(Shutdown::Stop), LONGEST_PAUSE),
            Fault::Busy(cause) => (cause, false, LONGEST_PAUSE_IF_BUSY),
            Fault::Fatal(cause) => return Err(self.error(cause)),
            Fault::Other(error) => return Err(error),
        };
        if self.wish() == Some(Shutdown::Cancel) {
            return Err(cancelled());
        }
        let Some(since) = outage.since else {
            outage.since = Some(Instant::now());
            return Ok(Duration::ZERO);
        };
        let left = self.patience.saturating_sub(since.elapsed());
        if is_stopped {
            return Err(self.error(format_args!("{cause}; gave up because the job was stopped")));
        } else if left.is_zero() {
            return Err(self.silence(Some(&cause), self.patience));
        } else if outage.pause.is_zero() {
            tracing::warn!("cannot {}: {cause}; trying again for {:?}", self.task, self.patience);
        }
        outage.pause = (outage.pause * 2).clamp(SHORTEST_PAUSE, longest);
        Ok(outage.pause.min(left))
    }

    /// An [`ErrorKind::Io`] that names the server.
    #[cold]
    pub(crate) fn error(&self, cause: impl Display) -> Error {
        Error::of(ErrorKind::Io, io::Error::other(self.cannot(cause)))
    }

    /// The error for a server that has not answered for so `long`.
    pub(crate) fn silence(&self, cause: Option<&str>, long: Duration) -> Error {
        let cause = cause.unwrap_or("it does not answer");
        self.error(format_args!("{cause}; gave up after {long:?} (`retry_for`)"))
    }

    pub(crate) fn cannot(&self, cause: impl Display) -> String {
        format!("cannot {}: {cause}", self.task)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Control;
    use crate::connector::testing::BOUNDED;
    use crate::time::{hours, millis};

    fn retry(patience: Interval, control: &Control) -> Retry {
        Retry::new("reach", "db:1", patience, &JobInfo { watch: control.watch(), ..BOUNDED })
    }

    /// Fails so many times, and says how many attempts were made.
    fn attempts(retry: &Retry, failures: u32, fault: fn(String) -> Fault) -> (u32, Result<(), String>) {
        let mut count = 0;
        let outcome = retry.run(|| {
            count += 1;
            if count > failures { Ok(()) } else { Err(fault("refused".to_owned())) }
        });
        (count, outcome.map_err(|error| error.to_string()))
    }

    #[test]
    fn only_what_may_pass_is_tried_again() {
        let control = Control::default();
        let retry = retry(hours(1), &control);
        assert_eq!(attempts(&retry, 3, Fault::Transient), (4, Ok(())));
        assert_eq!(attempts(&retry, 3, Fault::Fatal), (1, Err("cannot reach db:1: refused".to_owned())));
    }

    #[test]
    fn patience_ends() {
        let (_, outcome) = attempts(&retry(millis(30), &Control::default()), u32::MAX, Fault::Transient);
        assert_eq!(outcome.unwrap_err(), "cannot reach db:1: refused; gave up after 30ms (`retry_for`)");
    }

    #[test]
    fn a_drain_waits_for_the_server_a_stop_only_for_other_clients_and_a_cancel_for_nothing() {
        let control = Control::default();
        let retry = retry(hours(1), &control);
        control.drain();
        assert_eq!(attempts(&retry, 3, Fault::Transient), (4, Ok(())));
        control.stop();
        assert_eq!(attempts(&retry, 3, Fault::Busy), (4, Ok(())));
        assert!(attempts(&retry, 3, Fault::Transient).1.unwrap_err().ends_with("the job was stopped"));
        control.cancel();
        assert_eq!(attempts(&retry, 3, Fault::Busy), (1, Err("the job was cancelled".to_owned())));
    }
}
