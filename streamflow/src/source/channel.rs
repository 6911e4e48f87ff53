//! A crossbeam channel as a source. It is endless, though it does end when every sender is gone.

use super::{Remainder, Request, Source, Status, Wake};
use crate::Error;
use crate::Shutdown;
use crossbeam::channel::{Receiver, TryRecvError};

impl<T: Send> Source for Receiver<T> {
    type Record = T;
    type Batch = Vec<T>;

    fn is_bounded(&self) -> bool {
        false
    }

    fn read(&mut self, batch: &mut Vec<T>, request: &mut Request<'_>) -> Result<Status, Error> {
        while batch.len() < request.limit {
            match self.try_recv() {
                Ok(record) => batch.push(record),
                Err(TryRecvError::Empty) => return Ok(Status::Quiet),
                Err(TryRecvError::Disconnected) => return Ok(Status::End),
            }
        }
        Ok(Status::More)
    }

    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        wake.on(self);
    }

    fn close(&mut self, _: Shutdown) -> Remainder {
        Remainder::AtMost(self.len())
    }

    #[cfg(feature = "cluster")]
    fn divisible(&mut self) -> Option<&mut dyn crate::cluster::division::Divisible> {
        Some(self)
    }
}

#[cfg(feature = "cluster")]
impl<T> crate::cluster::division::Divisible for Receiver<T> {
    fn strays(&mut self) -> Status {
        self.try_recv()
            .map_or_else(|none| if none.is_empty() { Status::Quiet } else { Status::End }, |_| Status::More)
    }
}
