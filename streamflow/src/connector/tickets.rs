//! Lets workers read a stored stream in turn, each into the cache of the core that will parse it.
//!
//! Tickets are redeemed in the order they were issued. That cannot deadlock, because a job starts
//! every batch, in the order it read them, and a turn passes on even after an error or a panic.

use super::cutter::Cut;
use super::passage::Passage;
use crate::Error;
use crate::format::Framing;
use parking_lot::{Mutex, MutexGuard};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

pub(super) struct Tickets<F> {
    shared: Arc<Shared<F>>,
    issued: u64,
    /// How many bytes no ticket covers yet, if that is known. Each ticket reads at least its share.
    unclaimed: Option<u64>,
}

struct Shared<F> {
    passage: Mutex<Passage<F>>,
    turn: AtomicU64,
}

pub(super) struct Ticket<F> {
    shared: Arc<Shared<F>>,
    number: u64,
    size: usize,
    /// About how many bytes it will give.
    pub(super) estimate: usize,
}

impl<F: Framing> Tickets<F> {
    pub(super) fn new(passage: Passage<F>) -> Self {
        Self {
            shared: Arc::new(Shared { passage: Mutex::new(passage), turn: 0.into() }),
            issued: 0,
            unclaimed: None,
        }
    }

    pub(super) fn passage(&self) -> MutexGuard<'_, Passage<F>> {
        self.shared.passage.lock()
    }

    pub(super) fn are_all_redeemed(&self) -> bool {
        self.shared.turn.load(Ordering::Acquire) == self.issued
    }

    /// Takes the file to be `length` long. Every ticket so far has been redeemed.
    pub(super) fn expect(&mut self, length: u64) {
        let left = self.passage().left_of(length);
        // The last ticket asks for one byte too many, and so meets the end.
        self.unclaimed = left.map(|left| left + 1);
    }

    pub(super) fn unclaimed(&self) -> Option<u64> {
        self.unclaimed
    }

    /// A ticket for about `size` bytes.
    pub(super) fn issue(&mut self, size: usize) -> Ticket<F> {
        let estimate = self.unclaimed.map_or(size, |unclaimed| unclaimed.clamp(1, size as u64) as usize);
        self.unclaimed = self.unclaimed.map(|unclaimed| unclaimed.saturating_sub(size as u64));
        self.issued += 1;
        Ticket { shared: Arc::clone(&self.shared), number: self.issued - 1, size, estimate }
    }
}

impl<F: Framing> Ticket<F> {
    pub(super) fn redeem(self, cut: &mut Cut<F::Header>) -> Result<(), Error> {
        let _turn = Turn::wait(&self.shared.turn, self.number);
        self.shared.passage.lock().cut(self.size, cut)
    }
}

struct Turn<'a>(&'a AtomicU64);

impl<'a> Turn<'a> {
    /// A turn takes microseconds, which is less than waking a thread. Only a slow disk is worth sleep.
    fn wait(turn: &'a AtomicU64, number: u64) -> Self {
        let mut tries = 0u64;
        while turn.load(Ordering::Acquire) != number {
            match tries {
                ..200 => std::hint::spin_loop(),
                200..5000 => std::thread::yield_now(),
                _ => std::thread::sleep(Duration::from_micros(100)),
            }
            tries += 1;
        }
        Self(turn)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(1, Ordering::Release);
    }
}
