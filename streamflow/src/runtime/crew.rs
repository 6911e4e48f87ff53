//! Lends the job's thread some helpers for a few microseconds at a time.
//!
//! A rayon scope costs a wake-up, and waits even for tasks that never started. So each helper is one
//! long rayon task that watches a *seat* for offers, and goes back to sleep when none has come for
//! a while. An offer that is not taken up in time is withdrawn, so a busy machine delays nobody.
#![allow(unsafe_code)]

use crossbeam::utils::CachePadded;
use std::any::Any;
use std::cell::{Cell, OnceCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{hint, ptr};

/// How long a thread waits without sleeping.
const PATIENCE: Duration = Duration::from_millis(1);
/// How long a helper from the user's pool stays before that pool's other tasks get a turn.
const LOAN: Duration = Duration::from_millis(10);
/// That of a main thread, so that a closure has as much room wherever it runs.
pub(crate) const STACK_SIZE: usize = 8 << 20;

/// What a seat holds when it holds no offer.
const EMPTY: *mut () = ptr::null_mut();
const WORKING: *mut () = ptr::without_provenance_mut(1);
const CLOSED: *mut () = ptr::without_provenance_mut(2);

struct Offer<'a> {
    work: &'a (dyn Fn(usize) + Sync),
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Offer<'_> {
    fn perform(&self, worker: usize) {
        if let Err(payload) = catch_unwind(AssertUnwindSafe(|| (self.work)(worker)))
            && let Ok(mut panic) = self.panic.lock()
        {
            panic.get_or_insert(payload);
        }
    }
}

#[derive(Default)]
struct Seat {
    offer: AtomicPtr<()>,
    is_attended: AtomicBool,
}

impl Seat {
    fn attend(&self, worker: usize, is_borrowed: bool) {
        let leave_at = is_borrowed.then(|| Instant::now() + LOAN);
        loop {
            if leave_at.is_some_and(|leave_at| Instant::now() > leave_at) {
                // An offer made just now goes without this helper, and the next calls it back.
                return self.is_attended.store(false, SeqCst);
            }
            if !wait_briefly(|| self.offer.load(Relaxed) != EMPTY) {
                self.is_attended.store(false, SeqCst);
                // An offer made just now saw the seat attended, and called nobody.
                if self.offer.load(SeqCst) == EMPTY || self.is_attended.swap(true, SeqCst) {
                    return;
                }
            }
            let seen = self.offer.load(Relaxed);
            if seen == CLOSED {
                return;
            }
            if seen != EMPTY
                && let Ok(offer) = self.offer.compare_exchange(seen, WORKING, Acquire, Relaxed)
            {
                // SAFETY: only this thread stores `WORKING`, so `offer` is an offer that had not been
                // withdrawn, and `Withdrawal` keeps it alive until the seat is empty again.
                unsafe { &*offer.cast::<Offer<'_>>() }.perform(worker);
                self.offer.store(EMPTY, Release);
            }
        }
    }
}

/// Takes back an offer, and waits for those who are working on it.
struct Withdrawal<'a>(&'a [Arc<CachePadded<Seat>>], *mut ());

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        for seat in self.0 {
            let _ = seat.offer.compare_exchange(self.1, EMPTY, AcqRel, Relaxed);
        }
        let is_done = || self.0.iter().all(|seat| seat.offer.load(Acquire) == EMPTY);
        if !wait_briefly(is_done) {
            while !is_done() {
                thread::sleep(PATIENCE / 10);
            }
        }
    }
}

/// Spins and then yields until `is_ready`, and says whether that happened within [`PATIENCE`].
fn wait_briefly(is_ready: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..64 {
            if is_ready() {
                return true;
            }
            hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            return false;
        }
        thread::yield_now();
    }
}

/// Threads that start when they are first needed, and have ended when the crew has been dropped.
pub(crate) struct Crew {
    size: usize,
    time_shared: Cell<Duration>,
    borrowed: Option<Arc<rayon::ThreadPool>>,
    /// `None` inside if the system has no threads to give.
    helpers: OnceCell<Option<Helpers>>,
}

struct Helpers {
    pool: Arc<rayon::ThreadPool>,
    seats: Vec<Arc<CachePadded<Seat>>>,
    threads: Vec<JoinHandle<()>>,
}

impl Helpers {
    fn start(count: usize, borrowed: Option<Arc<rayon::ThreadPool>>) -> Option<Self> {
        let seats = (0..count).map(|_| Arc::default()).collect();
        if let Some(pool) = borrowed {
            return Some(Self { pool, seats, threads: Vec::new() });
        }
        let mut threads = Vec::new();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(count).spawn_handler(|helper| {
            let name = format!("streamflow-{}", helper.index() + 1);
            threads.push(thread::Builder::new().name(name).stack_size(STACK_SIZE).spawn(|| helper.run())?);
            Ok(())
        });
        let pool = pool.build().inspect_err(|cause| tracing::warn!(%cause, "running on one thread")).ok()?;
        Some(Self { pool: Arc::new(pool), seats, threads })
    }
}

impl Crew {
    /// A crew of `size` threads, the caller's included.
    pub(crate) fn new(size: usize, borrowed: Option<Arc<rayon::ThreadPool>>) -> Self {
        Self { size, time_shared: Cell::default(), borrowed, helpers: OnceCell::new() }
    }

    pub(crate) fn borrowed(&self) -> Option<Arc<rayon::ThreadPool>> {
        self.borrowed.clone()
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// How long it has spent in [`share`](Self::share) with helpers to offer work to.
    pub(crate) fn time_shared(&self) -> Duration {
        self.time_shared.get()
    }

    /// Runs `work(0)` here, and `work(n)` on each helper below `threads` that turns up meanwhile.
    ///
    /// So `work` must share out its tasks itself, and be able to do all of them alone.
    pub(crate) fn share(&self, threads: usize, work: &(dyn Fn(usize) + Sync)) {
        let helpers = (threads > 1)
            .then(|| self.helpers.get_or_init(|| Helpers::start(self.size - 1, self.borrowed.clone())));
        let Some(Some(Helpers { pool, seats, .. })) = helpers else { return work(0) };
        let (offer, start) = (Offer { work, panic: Mutex::new(None) }, Instant::now());
        let withdrawal = Withdrawal(&seats[..threads - 1], ptr::from_ref(&offer).cast_mut().cast());
        for (seat, worker) in withdrawal.0.iter().zip(1..) {
            seat.offer.store(withdrawal.1, SeqCst);
            if !seat.is_attended.swap(true, SeqCst) {
                let (seat, is_borrowed) = (Arc::clone(seat), self.borrowed.is_some());
                pool.spawn(move || seat.attend(worker, is_borrowed));
            }
        }
        work(0);
        drop(withdrawal);
        self.time_shared.update(|time| time + start.elapsed());
        if let Ok(Some(payload)) = offer.panic.into_inner() {
            resume_unwind(payload);
        }
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        let Some(Helpers { pool, seats, threads }) = self.helpers.take().flatten() else { return };
        seats.iter().for_each(|seat| seat.offer.store(CLOSED, SeqCst));
        drop(pool);
        for thread in threads {
            // Every panic of a helper was caught in `perform`, and has been passed on.
            let _ = thread.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Barrier;
    use std::sync::atomic::AtomicUsize;

    #[test]
    fn shared_work_gives_what_one_thread_gives() {
        let crew = Crew::new(4, None);
        for round in 0..2000 {
            let (next, total) = (AtomicUsize::new(0), AtomicUsize::new(0));
            crew.share(round % 4 + 1, &|_| {
                while let task @ ..50 = next.fetch_add(1, Relaxed) {
                    total.fetch_add(task, Relaxed);
                }
            });
            assert_eq!(total.into_inner(), (0..50).sum::<usize>());
        }
    }

    #[test]
    fn helpers_come_back_after_sleeping_and_pass_on_a_panic() {
        let (crew, meeting) = (Crew::new(3, None), Barrier::new(3));
        crew.share(3, &|_| _ = meeting.wait());
        thread::sleep(PATIENCE * 5);
        let panics_on_a_helper = |worker| {
            meeting.wait();
            assert_ne!(worker, 2);
        };
        assert!(catch_unwind(AssertUnwindSafe(|| crew.share(3, &panics_on_a_helper))).is_err());
    }
}
