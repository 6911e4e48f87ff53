//! Reads a pipe or terminal on a thread of its own, so that the job never waits in a read.
//!
//! Nothing can interrupt that read, so the thread is never joined. Once the job is gone, it ends
//! with the next block that it cannot deliver.

use super::cutter::{Amount, Cut, Cutter};
use super::input::Bytes;
use super::place::cannot;
use crate::Error;
use crate::format::Framing;
use crate::source::{Status, Wake};
use crossbeam::channel::{Receiver, Sender, TryRecvError, bounded};
use std::{io, mem, thread};

const BLOCKS_AHEAD: usize = 8;

/// `None` is the end of the input, which a thread that died must not be mistaken for.
type Message<H> = Result<Option<Cut<H>>, Error>;

pub(super) struct ReadAhead<H> {
    /// The thread's work, until the first read: a job that fails to start consumes no input.
    unstarted: Option<Box<dyn FnOnce() + Send>>,
    filled: Receiver<Message<H>>,
    spent: Sender<Cut<H>>,
    /// How many more blocks are taken, once it has been closed.
    quota: Option<usize>,
}

impl<H: Default + Send + 'static> ReadAhead<H> {
    pub(super) fn new<F: Framing<Header = H>>(
        mut cutter: Cutter<F>,
        open: impl FnOnce() -> io::Result<Bytes> + Send + 'static,
    ) -> Self {
        let (deliver, filled) = bounded(BLOCKS_AHEAD);
        let (spent, spare) = bounded(BLOCKS_AHEAD + 2);
        let work = move || {
            let opened = open().map_err(|cause| cannot("read", &cutter.name, &cause));
            let outcome = opened.and_then(|mut bytes| {
                while !cutter.has_ended() {
                    let mut cut = spare.try_recv().unwrap_or_default();
                    cutter.cut(&mut bytes, Amount::Available, &mut cut)?;
                    if deliver.send(Ok(Some(cut))).is_err() {
                        break;
                    }
                }
                Ok(None)
            });
            let _ = deliver.send(outcome);
        };
        Self { unstarted: Some(Box::new(work)), filled, spent, quota: None }
    }

    /// Ends the input after the blocks that have been read.
    pub(super) fn close(&mut self) {
        self.quota.get_or_insert(self.filled.len());
    }

    /// Swaps the empty `cut` for the next one, if that is ready.
    pub(super) fn take(&mut self, cut: &mut Cut<H>) -> Result<Status, Error> {
        if self.quota == Some(0) {
            return Ok(Status::End);
        }
        self.quota = self.quota.map(|quota| quota - 1);
        if let Some(work) = self.unstarted.take() {
            thread::Builder::new().name("streamflow-read".to_owned()).spawn(work)?;
        }
        match self.filled.try_recv() {
            Ok(message) => {
                let Some(next) = message? else { return Ok(Status::End) };
                let _ = self.spent.try_send(mem::replace(cut, next));
                Ok(Status::More)
            }
            Err(TryRecvError::Empty) => Ok(Status::Quiet),
            Err(TryRecvError::Disconnected) => Err(Error::new("the thread that reads the input panicked")),
        }
    }

    pub(super) fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        wake.on(&self.filled);
    }
}
