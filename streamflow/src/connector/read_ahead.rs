//! Reads a pipe, terminal or socket on a thread of its own, so that the job never waits in a read.
//!
//! Nothing can interrupt the read of a pipe, so the thread is never joined. Once the job is gone, it ends
//! with the next block that it cannot deliver.

use super::cutter::{Amount, Cut, Cutter};
use super::decode::{Declared, decode};
use super::input::Bytes;
use super::place::cannot;
use crate::Error;
use crate::format::Framing;
use crate::source::{BadRecord, Status, Wake};
use crossbeam::channel::{Receiver, Sender, TryRecvError, bounded};
use std::io::{self, Read};
use std::time::Duration;
use std::{mem, thread};

const BLOCKS_AHEAD: usize = 8;

enum Message<H> {
    Block(Cut<H>),
    Bad(BadRecord),
    /// Which a thread that died must not be mistaken for.
    End(Result<(), Error>),
}

/// The thread's end of a [`ReadAhead`]. Its methods say whether the job is still there.
pub(super) struct Post<H> {
    deliver: Sender<Message<H>>,
    spare: Receiver<Cut<H>>,
}

impl<H: Default> Post<H> {
    /// Delivers the whole records that have arrived.
    pub(super) fn cut<F: Framing<Header = H>>(
        &self,
        cutter: &mut Cutter<F>,
        text: &mut dyn Read,
    ) -> Result<bool, Error> {
        let mut cut = self.spare.try_recv().unwrap_or_default();
        cutter.cut(text, Amount::Available, &mut cut)?;
        Ok(self.deliver.send(Message::Block(cut)).is_ok())
    }

    pub(super) fn bad(&self, record: BadRecord) -> bool {
        self.deliver.send(Message::Bad(record)).is_ok()
    }

    /// Ends the job's round, so that it has heard a wish to stop before it reads on.
    pub(super) fn pause(&self) -> bool {
        self.deliver.send(Message::Block(Cut::default())).is_ok()
    }
}

pub(super) struct ReadAhead<H> {
    /// The thread's work, until the first read: a job that fails to start consumes no input.
    unstarted: Option<Box<dyn FnOnce() + Send>>,
    filled: Receiver<Message<H>>,
    spent: Sender<Cut<H>>,
    /// How many more blocks are taken, once it has been closed.
    quota: Option<usize>,
    /// Dropping it interrupts the thread.
    tether: Option<Box<dyn Send>>,
}

impl<H: Default + Send + 'static> ReadAhead<H> {
    pub(super) fn new(
        work: impl FnOnce(&Post<H>) -> Result<(), Error> + Send + 'static,
        tether: Option<Box<dyn Send>>,
    ) -> Self {
        let (deliver, filled) = bounded(BLOCKS_AHEAD);
        let (spent, spare) = bounded(BLOCKS_AHEAD + 2);
        let post = Post { deliver, spare };
        let work = move || drop(post.deliver.send(Message::End(work(&post))));
        Self { unstarted: Some(Box::new(work)), filled, spent, quota: None, tether }
    }

    /// Reads one stream to its end.
    pub(super) fn of<F: Framing<Header = H>>(
        mut cutter: Cutter<F>,
        declared: Declared,
        open: impl FnOnce() -> io::Result<Bytes> + Send + 'static,
    ) -> Self {
        let work = move |post: &Post<H>| {
            let text = open().and_then(|bytes| decode(Box::new(Patient(bytes)), &cutter.name, declared));
            let mut text = text.map_err(|cause| cannot("read", &cutter.name, &cause))?.bytes;
            while !cutter.has_ended() && post.cut(&mut cutter, &mut text)? {}
            Ok(())
        };
        Self::new(work, None)
    }

    /// Ends the input after the blocks that have been read.
    pub(super) fn close(&mut self) {
        self.quota.get_or_insert(self.filled.len());
        self.tether = None;
    }

    /// Swaps the empty `cut` for the next one, or sets `bad`, if either is ready.
    pub(super) fn take(&mut self, cut: &mut Cut<H>, bad: &mut Option<BadRecord>) -> Result<Status, Error> {
        if self.quota == Some(0) {
            return Ok(Status::End);
        }
        self.quota = self.quota.map(|quota| quota - 1);
        if let Some(work) = self.unstarted.take() {
            thread::Builder::new().name("streamflow-read".to_owned()).spawn(work)?;
        }
        match self.filled.try_recv() {
            Ok(Message::Block(next)) => _ = self.spent.try_send(mem::replace(cut, next)),
            Ok(Message::Bad(record)) => *bad = Some(record),
            Ok(Message::End(outcome)) => return outcome.map(|()| Status::End),
            Err(TryRecvError::Empty) => return Ok(Status::Quiet),
            Err(TryRecvError::Disconnected) => {
                return Err(Error::new("the thread that reads the input panicked"));
            }
        }
        Ok(Status::More)
    }

    pub(super) fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        wake.on(&self.filled);
    }
}

/// Waits for a pipe that the parent process has made non-blocking.
struct Patient(Bytes);

impl Read for Patient {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    thread::sleep(Duration::from_millis(1))
                }
                outcome => return outcome,
            }
        }
    }
}
