//! A channel of the standard library as a source.
//!
//! A job cannot wait on it and on other things at once. So while it is empty, it is lent to a thread that does the
//! waiting. That looks up now and then, and so ends with its job.

use super::{IntoSource, Remainder, Request, Source, Status, Wake};
use crate::{Error, Shutdown};
use crossbeam::channel::{self, Sender};
use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

const LOOK_UP_EVERY: Duration = Duration::from_millis(50);

/// The source that a `std::sync::mpsc::Receiver` becomes.
pub struct Received<T> {
    /// `None` while it is lent, and once it has been closed, when `rest` is what it still held.
    receiver: Option<Receiver<T>>,
    rest: Option<std::vec::IntoIter<T>>,
    is_closed: bool,
    waiter: Option<Waiter<T>>,
}

struct Waiter<T> {
    /// Dropping it calls the channel back.
    loans: Option<Sender<Receiver<T>>>,
    /// The channel comes back with the record that ended the wait.
    returns: channel::Receiver<(Receiver<T>, Option<T>)>,
    thread: JoinHandle<()>,
}

impl<T: Send + 'static> Waiter<T> {
    fn start() -> Result<Self, Error> {
        let ((loans, lent), (give_back, returns)) = (channel::bounded::<Receiver<T>>(1), channel::bounded(1));
        let wait = move || {
            for receiver in &lent {
                let record = loop {
                    match receiver.recv_timeout(LOOK_UP_EVERY) {
                        Err(RecvTimeoutError::Timeout) if lent.try_recv().is_err_and(|it| it.is_empty()) => {}
                        received => break received.ok(),
                    }
                };
                let _ = give_back.send((receiver, record));
            }
        };
        let thread = thread::Builder::new().name("streamflow-read".to_owned()).spawn(wait)?;
        Ok(Self { loans: Some(loans), returns, thread })
    }
}

impl<T: Send + 'static> IntoSource for Receiver<T> {
    type Record = T;
    type Source = Received<T>;

    fn into_source(self) -> Received<T> {
        Received { receiver: Some(self), rest: None, is_closed: false, waiter: None }
    }
}

impl<T: Send + 'static> Received<T> {
    fn lend(&mut self, receiver: Receiver<T>) -> Result<Status, Error> {
        let waiter = self.waiter.take().map_or_else(Waiter::start, Ok)?;
        let is_lent = self.waiter.insert(waiter).loans.as_ref().is_some_and(|to| to.send(receiver).is_ok());
        is_lent
            .then_some(Status::Quiet)
            .ok_or_else(|| Error::new("the thread that waits for the channel has ended"))
    }
}

impl<T: Send + 'static> Source for Received<T> {
    type Record = T;
    type Batch = Vec<T>;

    fn is_bounded(&self) -> bool {
        false
    }

    fn read(&mut self, batch: &mut Vec<T>, request: &mut Request<'_>) -> Result<Status, Error> {
        if let Some((receiver, record)) =
            self.waiter.as_ref().and_then(|waiter| waiter.returns.try_recv().ok())
        {
            self.receiver = Some(receiver);
            batch.extend(record);
        }
        if let Some(receiver) = self.receiver.take_if(|_| self.is_closed) {
            self.rest = Some(Vec::from_iter(receiver.try_iter()).into_iter());
        }
        if let Some(rest) = &mut self.rest {
            batch.extend(rest.take(request.limit - batch.len()));
            return Ok(if rest.len() == 0 { Status::End } else { Status::More });
        }
        let Some(receiver) = self.receiver.take() else { return Ok(Status::Quiet) };
        let mut status = Status::More;
        while batch.len() < request.limit && status == Status::More {
            match receiver.try_recv() {
                Ok(record) => batch.push(record),
                // More may have come by the time that these have been run.
                Err(TryRecvError::Empty) if batch.len() > 1 => break,
                Err(TryRecvError::Empty) => return self.lend(receiver),
                Err(TryRecvError::Disconnected) => status = Status::End,
            }
        }
        self.receiver = Some(receiver);
        Ok(status)
    }

    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        self.waiter.iter().for_each(|waiter| wake.on(&waiter.returns));
    }

    fn close(&mut self, _: Shutdown) -> Remainder {
        self.is_closed = true;
        self.waiter.iter_mut().for_each(|waiter| waiter.loans = None);
        Remainder::All
    }

    #[cfg(feature = "cluster")]
    fn divisible(&mut self) -> Option<&mut dyn crate::cluster::division::Divisible> {
        Some(self)
    }
}

#[cfg(feature = "cluster")]
impl<T> crate::cluster::division::Divisible for Received<T> {
    fn strays(&mut self) -> Status {
        match self.receiver.as_ref().map(Receiver::try_recv) {
            Some(Ok(_)) => Status::More,
            Some(Err(TryRecvError::Empty)) => Status::Quiet,
            _ => Status::End,
        }
    }
}

impl<T> Drop for Received<T> {
    fn drop(&mut self) {
        if let Some(Waiter { loans, thread, .. }) = self.waiter.take() {
            drop(loans);
            let _cannot_panic = thread.join();
        }
    }
}
