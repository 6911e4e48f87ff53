//! The errands that wait for a shelf. Whoever holds the shelf does the next, so they are done in order.
//!
//! That is the writing thread, or a worker that is about to encode a morsel. While workers have every CPU,
//! one more thread would halt one of them in mid-morsel, and the whole round with it. So a write that only
//! copies memory is left to the workers, until they fall behind.

use super::block::BLOCK_SIZE;
use super::shelf::{Cargo, Errand, Shelf};
use crossbeam::channel::Sender;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// Each errand with its folder and its weight.
type Queue = VecDeque<(Arc<str>, Errand, usize)>;

pub(super) struct Backlog {
    pub(super) shelf: Mutex<Shelf>,
    /// `None` after a failure, and once the sink is gone.
    errands: Mutex<Option<Queue>>,
    answers: Sender<io::Result<usize>>,
    is_quick: bool,
}

impl Backlog {
    pub(super) fn new(shelf: Shelf, answers: Sender<io::Result<usize>>) -> Self {
        let is_quick = shelf.is_quick();
        Self { shelf: Mutex::new(shelf), errands: Mutex::new(Some(Queue::new())), answers, is_quick }
    }

    /// Says whether the writing thread is needed.
    pub(super) fn add(&self, folder: Arc<str>, errand: Errand, weight: usize) -> bool {
        let Some(errands) = &mut *self.errands.lock() else { return false };
        let is_needed = !errands.is_empty() || !self.suits_a_worker(&errand);
        errands.push_back((folder, errand, weight));
        is_needed
    }

    fn suits_a_worker(&self, errand: &Errand) -> bool {
        self.is_quick
            && matches!(errand, Errand::Write { cargo: Cargo::Plain(block), .. } if block.size < 4 * BLOCK_SIZE)
    }

    /// Does the next errand, if it suits a worker and nobody else is at it.
    pub(super) fn assist(&self) {
        if let Some(mut shelf) = self.shelf.try_lock() {
            self.do_next(&mut shelf, |errand| self.suits_a_worker(errand));
        }
    }

    pub(super) fn clear(&self) {
        let mut shelf = self.shelf.lock();
        while self.do_next(&mut shelf, |_| true).is_some() {}
    }

    fn do_next(&self, shelf: &mut Shelf, is_wanted: impl Fn(&Errand) -> bool) -> Option<()> {
        let (folder, errand, weight) =
            self.errands.lock().as_mut()?.pop_front_if(|(_, errand, _)| is_wanted(errand))?;
        // The job waits for an answer, whatever happens.
        let outcome = catch_unwind(AssertUnwindSafe(|| shelf.perform(&folder, errand)))
            .unwrap_or_else(|_| Err(io::Error::other("writing it panicked")));
        if outcome.is_err() {
            self.close();
        }
        self.answers.send(outcome.map(|()| weight)).ok()
    }

    /// Drops what is waiting, and whatever comes later.
    pub(super) fn close(&self) {
        *self.errands.lock() = None;
    }
}
