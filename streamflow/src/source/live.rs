//! An iterator that may wait, read on a thread of its own so that the job never does.
//!
//! Nothing can interrupt that wait, so the thread is never joined. Once the job is shutting down, the thread
//! asks for no further item, and so the only one that can be lost is the one that it is waiting for.

use super::{Remainder, Request, Source, Status, Wake};
use crate::Error;
use crate::Shutdown;
use crate::blame;
use crossbeam::channel::{Receiver, Sender, bounded};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Release, Ordering::SeqCst};
use std::thread;

const ITEMS_AHEAD: usize = 1024;

/// The source that [`Iter::live`](super::Iter::live) makes.
#[must_use = "a source does nothing until it is given to `source(..)`"]
pub struct Live<I: Iterator> {
    /// Until the first read: a job that fails to start consumes no input.
    pub(super) unstarted: Option<(I, Sender<I::Item>)>,
    items: Receiver<I::Item>,
    flags: Arc<Flags>,
    reader: Option<thread::JoinHandle<Result<(), Error>>>,
}

#[derive(Default)]
struct Flags {
    is_closed: AtomicBool,
    /// Whether the thread has an item that is not yet in the channel.
    is_sending: AtomicBool,
}

impl Flags {
    fn relay<T>(&self, mut iterator: impl Iterator<Item = T>, sender: &Sender<T>) -> Option<()> {
        while !self.is_closed.load(SeqCst) {
            let item = iterator.next()?;
            self.is_sending.store(true, Release);
            sender.send(item).ok()?;
            self.is_sending.store(false, SeqCst);
        }
        Some(())
    }
}

impl<I: Iterator> Live<I> {
    pub(super) fn new(iterator: I) -> Self {
        let (sender, items) = bounded(ITEMS_AHEAD);
        Self { unstarted: Some((iterator, sender)), items, flags: Arc::default(), reader: None }
    }
}

impl<I: Iterator<Item: Send> + Send + 'static> Source for Live<I> {
    type Record = I::Item;
    type Batch = Vec<I::Item>;

    fn is_bounded(&self) -> bool {
        false
    }

    fn read(&mut self, batch: &mut Self::Batch, request: &mut Request<'_>) -> Result<Status, Error> {
        if let Some((iterator, sender)) = self.unstarted.take() {
            let flags = Arc::clone(&self.flags);
            let work = move || {
                blame::catch(|| {
                    flags.relay(iterator, &sender);
                    Ok(())
                })
            };
            self.reader = Some(thread::Builder::new().name("streamflow-read".to_owned()).spawn(work)?);
        }
        let status = self.items.read(batch, request)?;
        if let Some(reader) = self.reader.take_if(|_| status == Status::End) {
            reader.join().unwrap_or_else(|_| Err(Error::new("the iterator panicked")))?;
        }
        let Flags { is_closed, is_sending } = &*self.flags;
        let is_spent = is_closed.load(SeqCst) && !is_sending.load(SeqCst) && self.items.is_empty();
        Ok(if is_spent { Status::End } else { status })
    }

    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        wake.on(&self.items);
    }

    fn close(&mut self, _: Shutdown) -> Remainder {
        self.flags.is_closed.store(true, SeqCst);
        Remainder::All
    }
}

impl<I: Iterator> std::fmt::Debug for Live<I> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Live").finish_non_exhaustive()
    }
}
