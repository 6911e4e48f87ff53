//! A crossbeam channel as a sink. A full one holds the job back.

use super::Sink;
use crate::Error;
use crate::control::{cancelled, is_cancelled};
use crossbeam::channel::{SendTimeoutError, Sender, TrySendError};
use std::time::Duration;

/// How often a sink that is waiting for room asks whether its job has been cancelled.
pub(super) const CANCEL_INTERVAL: Duration = Duration::from_millis(20);

pub(super) fn hung_up() -> Error {
    Error::new("the channel's receiver has been dropped")
}

impl<T> Sink<T> for Sender<T> {
    #[inline]
    fn write(&mut self, record: T) -> Result<(), Error> {
        match self.try_send(record) {
            Ok(()) => Ok(()),
            Err(TrySendError::Full(record)) => wait_for_room(self, record),
            Err(TrySendError::Disconnected(_)) => Err(hung_up()),
        }
    }
}

#[cold]
fn wait_for_room<T>(sender: &Sender<T>, mut record: T) -> Result<(), Error> {
    while !is_cancelled() {
        record = match sender.send_timeout(record, CANCEL_INTERVAL) {
            Ok(()) => return Ok(()),
            Err(SendTimeoutError::Timeout(record)) => record,
            Err(SendTimeoutError::Disconnected(_)) => return Err(hung_up()),
        };
    }
    Err(cancelled())
}
