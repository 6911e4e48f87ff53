//! An allocator that counts. Its counters are the whole process's, so tests take turns with them.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every request goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's promises are those that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: `start` came from `alloc` above, with this layout.
        unsafe { System.dealloc(start, layout) }
    }
}

pub struct Usage {
    pub allocations: usize,
    /// The most bytes in use at once, beyond those in use before.
    pub peak: usize,
}

/// The right to measure. A test takes it before it allocates anything.
pub struct Meter {
    _turn: MutexGuard<'static, ()>,
}

impl Meter {
    pub fn take() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        Self { _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner) }
    }

    pub fn measure(&self, work: impl FnOnce()) -> Usage {
        let (allocations, live) = (ALLOCATIONS.load(Relaxed), LIVE.load(Relaxed));
        PEAK.store(live, Relaxed);
        work();
        Usage { allocations: ALLOCATIONS.load(Relaxed) - allocations, peak: PEAK.load(Relaxed) - live }
    }
}
