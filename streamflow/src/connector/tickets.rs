//! Lets workers read a stored stream in turn, each into the cache of the core that will parse it.
//!
//! Tickets are redeemed in the order they were issued. That cannot deadlock, because a job starts
//! every batch, in the order it read them, and a turn passes on even after an error or a panic.

use super::cutter::{Amount, Cut, Cutter, Seam};
use super::fingerprint::{Fingerprint, require_length};
use super::input::Seekable;
use crate::Error;
use crate::format::Framing;
use crate::source::Status;
use serde::{Deserialize, Serialize};
use std::io::{self, SeekFrom};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

pub(super) struct Tickets<F> {
    shared: Arc<Shared<F>>,
    issued: u64,
    /// How many bytes no ticket covers yet. Each ticket reads at least its share.
    unclaimed: Option<u64>,
    length: Option<u64>,
}

type Stream<F> = (Cutter<F>, Box<dyn Seekable>);

struct Shared<F> {
    stream: Mutex<Stream<F>>,
    turn: AtomicU64,
    has_ended: AtomicBool,
}

impl<F> Shared<F> {
    fn lock(&self) -> io::Result<MutexGuard<'_, Stream<F>>> {
        self.stream.lock().map_err(|_| io::Error::other("an earlier read panicked"))
    }
}

pub(super) struct Ticket<F> {
    shared: Arc<Shared<F>>,
    number: u64,
    pub(super) size: usize,
}

/// A place in a stored stream, and the means to tell that it is still the same stream.
#[derive(Serialize, Deserialize)]
pub(super) struct Bookmark<C> {
    read: Fingerprint,
    length: Option<u64>,
    seam: Seam<C>,
}

impl<F: Framing> Tickets<F> {
    pub(super) fn new(cutter: Cutter<F>, bytes: Box<dyn Seekable>, length: Option<u64>) -> Self {
        let shared = Shared { stream: Mutex::new((cutter, bytes)), turn: 0.into(), has_ended: false.into() };
        // The last ticket asks for one byte too many, and so meets the end.
        Self { shared: Arc::new(shared), issued: 0, unclaimed: length.map(|length| length + 1), length }
    }

    /// Where the next ticket starts. Every earlier one has been redeemed.
    pub(super) fn bookmark(&self) -> io::Result<Bookmark<F::Context>> {
        let (cutter, bytes) = &mut *self.shared.lock()?;
        let ((seam, read_ahead), cursor) = (cutter.seam(), bytes.stream_position()?);
        let read = Fingerprint::of(bytes, 0..cursor - read_ahead)?;
        bytes.seek(SeekFrom::Start(cursor))?;
        Ok(Bookmark { read, length: self.length, seam })
    }

    /// Goes to `bookmark`, before any ticket is issued.
    pub(super) fn resume(&mut self, bookmark: Bookmark<F::Context>) -> io::Result<()> {
        let (cutter, bytes) = &mut *self.shared.lock()?;
        require_length(self.length.unwrap_or(0), bookmark.length.unwrap_or(0), "it")?;
        bookmark.read.verify(bytes, 0, "it")?;
        cutter.resume(bookmark.seam);
        self.unclaimed = self.unclaimed.map(|unclaimed| unclaimed - bookmark.read.length);
        Ok(())
    }

    pub(super) fn progress(&self) -> Option<f64> {
        Some(1.0 - self.unclaimed? as f64 / (self.length? + 1) as f64)
    }

    /// A ticket for about `size` bytes, unless there are none left.
    pub(super) fn issue(&mut self, mut size: usize) -> (Option<Ticket<F>>, Status) {
        if self.unclaimed == Some(0) || self.shared.has_ended.load(Ordering::Relaxed) {
            return (None, Status::End);
        }
        if let Some(unclaimed) = &mut self.unclaimed {
            size = (size as u64).min(*unclaimed) as usize;
            *unclaimed -= size as u64;
        }
        let ticket = Ticket { shared: Arc::clone(&self.shared), number: self.issued, size };
        self.issued += 1;
        (Some(ticket), if self.unclaimed == Some(0) { Status::End } else { Status::More })
    }
}

impl<F: Framing> Ticket<F> {
    pub(super) fn redeem(self, cut: &mut Cut<F::Header>) -> Result<(), Error> {
        let _turn = Turn::wait(&self.shared.turn, self.number);
        let mut stream = self.shared.lock()?;
        let (cutter, bytes) = &mut *stream;
        let result = cutter.cut(bytes, Amount::Exactly(self.size), cut);
        self.shared.has_ended.store(cutter.has_ended(), Ordering::Relaxed);
        result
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
