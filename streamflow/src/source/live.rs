//! An iterator that may wait, read on a thread of its own so that the job never does.
//!
//! Nothing can interrupt that wait, so the thread is never joined. Once the job is gone, it ends with
//! the next item, which it cannot deliver.

use super::{Remainder, Request, Source, Status, Wake};
use crate::Error;
use crate::Shutdown;
use crate::runtime::blame;
use crossbeam::channel::{Receiver, Sender, bounded};
use std::thread;

const ITEMS_AHEAD: usize = 1024;

/// The source that [`Iter::live`](super::Iter::live) makes.
#[must_use = "a source does nothing until it is given to `source(..)`"]
pub struct Live<I: Iterator> {
    /// Until the first read: a job that fails to start consumes no input.
    pub(super) unstarted: Option<(I, Sender<I::Item>)>,
    items: Receiver<I::Item>,
    reader: Option<thread::JoinHandle<Result<(), Error>>>,
}

impl<I: Iterator> Live<I> {
    pub(super) fn new(iterator: I) -> Self {
        let (sender, items) = bounded(ITEMS_AHEAD);
        Self { unstarted: Some((iterator, sender)), items, reader: None }
    }

    /// Hangs up, and waits for a thread whose iterator is known not to wait for long.
    pub(super) fn join(&mut self) {
        self.items = crossbeam::channel::never();
        self.reader.take().into_iter().for_each(|reader| drop(reader.join()));
    }
}

impl<I: Iterator<Item: Send> + Send + 'static> Source for Live<I> {
    type Record = I::Item;
    type Batch = Vec<I::Item>;

    fn is_bounded(&self) -> bool {
        false
    }

    fn read(&mut self, batch: &mut Self::Batch, request: &mut Request<'_>) -> Result<Status, Error> {
        if let Some((mut iterator, sender)) = self.unstarted.take() {
            let work = move || {
                blame::catch(|| {
                    let _job_is_gone = iterator.try_for_each(|item| sender.send(item));
                    Ok(())
                })
            };
            self.reader = Some(thread::Builder::new().name("streamflow-read".to_owned()).spawn(work)?);
        }
        let status = self.items.read(batch, request)?;
        if let Some(reader) = self.reader.take_if(|_| status == Status::End) {
            reader.join().unwrap_or_else(|_| Err(Error::new("the iterator panicked")))?;
        }
        Ok(status)
    }

    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        wake.on(&self.items);
    }

    fn close(&mut self, _: Shutdown) -> Remainder {
        // The thread may be holding one more, for which the channel had no room.
        Remainder::AtMost(self.items.len() + usize::from(self.items.is_full()))
    }
}
