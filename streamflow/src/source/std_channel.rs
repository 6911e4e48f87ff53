//! A channel of the standard library as a source.
//!
//! A job cannot wait on it and on other things at once, so a thread does the waiting. Unlike that of any other
//! live iterator, it looks up now and then, and so ends with its job.

use super::{IntoSource, Live, Remainder, Request, Source, Status, Wake};
use crate::{Error, Shutdown};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

const LOOK_UP_EVERY: Duration = Duration::from_millis(50);

pub struct Received<T> {
    items: Live<Items<T>>,
    is_closed: Arc<AtomicBool>,
}

struct Items<T> {
    /// `None` once it has been closed, when `rest` is what it still held.
    receiver: Option<Receiver<T>>,
    rest: std::vec::IntoIter<T>,
    is_closed: Arc<AtomicBool>,
}

impl<T> Iterator for Items<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        while let Some(receiver) = &self.receiver {
            if self.is_closed.load(Relaxed) {
                (self.rest, self.receiver) = (receiver.try_iter().collect::<Vec<_>>().into_iter(), None);
                break;
            }
            match receiver.recv_timeout(LOOK_UP_EVERY) {
                Err(RecvTimeoutError::Timeout) => {}
                received => return received.ok(),
            }
        }
        self.rest.next()
    }
}

impl<T: Send + 'static> IntoSource for Receiver<T> {
    type Record = T;
    type Source = Received<T>;

    fn into_source(self) -> Received<T> {
        let is_closed = Arc::new(AtomicBool::new(false));
        let items =
            Items { receiver: Some(self), rest: Default::default(), is_closed: Arc::clone(&is_closed) };
        Received { items: Live::new(items), is_closed }
    }
}

impl<T: Send + 'static> Source for Received<T> {
    type Record = T;
    type Batch = Vec<T>;

    fn is_bounded(&self) -> bool {
        false
    }

    fn read(&mut self, batch: &mut Vec<T>, request: &mut Request<'_>) -> Result<Status, Error> {
        self.items.read(batch, request)
    }

    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        self.items.wake_on(wake);
    }

    fn close(&mut self, _: Shutdown) -> Remainder {
        self.is_closed.store(true, Relaxed);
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
        match self.items.unstarted.as_ref().and_then(|(items, _)| Some(items.receiver.as_ref()?.try_recv())) {
            Some(Ok(_)) => Status::More,
            Some(Err(std::sync::mpsc::TryRecvError::Empty)) => Status::Quiet,
            _ => Status::End,
        }
    }
}

impl<T> Drop for Received<T> {
    fn drop(&mut self) {
        self.is_closed.store(true, Relaxed);
        self.items.join();
    }
}
