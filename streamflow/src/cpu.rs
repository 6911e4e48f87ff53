//! Hints to the processor and the kernel. None of them changes a result.
#![allow(unsafe_code)]

/// The caches that a prefetch can fill, as x86-64 numbers them.
const FIRST_LEVEL: i32 = 3;
const SECOND_LEVEL: i32 = 2;

/// Starts loading `items[index]` into the cache. The index need not be in range.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], index: usize) {
    prefetch_address::<FIRST_LEVEL>(items.as_ptr().wrapping_add(index).cast());
}

/// As [`prefetch`], for an array too large for the second-level cache. The item goes no further than
/// that cache, which can wait for several times as many lines at once as the first.
#[inline(always)]
pub(crate) fn prefetch_distant<T>(items: &[T], index: usize) {
    prefetch_address::<SECOND_LEVEL>(items.as_ptr().wrapping_add(index).cast());
}

/// Starts loading what lies `bytes` past the start of `item`.
#[inline(always)]
pub(crate) fn prefetch_past<T: ?Sized>(item: &T, bytes: usize) {
    prefetch_address::<FIRST_LEVEL>(std::ptr::from_ref(item).cast::<u8>().wrapping_add(bytes));
}

pub(crate) const LINE: usize = 64;

/// Starts loading `bytes` from the start of `item`, or the first few lines of them.
#[inline(always)]
pub(crate) fn prefetch_lines<T>(item: &T, bytes: usize) {
    (0..=bytes.div_ceil(LINE).min(4))
        .for_each(|line| prefetch_past(item, (line * LINE).min(bytes.max(1) - 1)));
}

/// Starts taking what lies `AHEAD` bytes past `address` from other cores, which a store would wait for.
#[inline(always)]
pub(crate) fn prefetch_for_writing<const AHEAD: usize>(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor runs or ignores this, and it has no effect on the program.
    unsafe {
        std::arch::asm!("prefetchw [{} + {}]", in(reg) address, const AHEAD, options(readonly, nostack, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

#[inline(always)]
fn prefetch_address<const LEVEL: i32>(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch of any address has no effect on the program.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<LEVEL>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Where the items of an array lie, for prefetching them without borrowing it.
#[derive(Clone, Copy)]
pub struct Footprint {
    start: usize,
    stride: usize,
}

impl Footprint {
    pub(crate) const NONE: Self = Self { start: 0, stride: 0 };

    /// Of large items, a loop reads too little for it to pay to load them whole.
    #[inline(always)]
    pub(crate) fn of<T>(items: &[T]) -> Self {
        if size_of::<T>() <= 128 {
            Self { start: items.as_ptr().addr(), stride: size_of::<T>() }
        } else {
            Self::NONE
        }
    }

    /// The cache lines of `count` items from `first` on. They need not be in range.
    #[inline(always)]
    pub(crate) fn lines(self, first: usize, count: usize) -> Lines {
        let next = self.start.wrapping_add(first.wrapping_mul(self.stride));
        Lines { next, end: next.wrapping_add(count * self.stride), are_many: self.stride > 16 }
    }
}

/// Memory to prefetch. A burst of that would make the loads that are needed now queue behind it.
pub(crate) struct Lines {
    next: usize,
    end: usize,
    are_many: bool,
}

impl Lines {
    #[inline(always)]
    pub(crate) fn prefetch_some(&mut self) {
        if self.are_many {
            self.prefetch_one();
            self.prefetch_one();
        }
    }

    #[inline(always)]
    pub(crate) fn prefetch_rest(&mut self) {
        while self.next < self.end {
            self.prefetch_one();
        }
    }

    #[inline(always)]
    fn prefetch_one(&mut self) {
        prefetch_address::<SECOND_LEVEL>(std::ptr::without_provenance(self.next));
        self.next = self.next.wrapping_add(64);
    }
}

/// Asks for huge pages behind a large table, where most lookups would otherwise miss the TLB.
#[allow(clippy::ptr_arg, reason = "the advice covers the spare capacity too")]
pub(crate) fn prefer_huge_pages<T>(items: &Vec<T>) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = items.as_ptr().addr().next_multiple_of(HUGE_PAGE);
    let end = (items.as_ptr().addr() + items.capacity() * size_of::<T>()) / HUGE_PAGE * HUGE_PAGE;
    if start < end {
        #[cfg(target_os = "linux")]
        // SAFETY: the range lies within the vector's allocation, and the advice leaves its contents alone.
        unsafe {
            libc::madvise(
                items.as_ptr().with_addr(start).cast_mut().cast(),
                end - start,
                libc::MADV_HUGEPAGE,
            );
        }
    }
}

/// Runs `work` compiled for the widest vectors that this processor has.
///
/// Only what is inlined into `work` is affected. It is worth its second copy of the code in a loop
/// that can be vectorized, which is one with no state but an accumulator.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    vectorized_on(
        (&mut (), &mut ()),
        #[inline(always)]
        |_, _| work(),
    )
}

/// As [`vectorized`]. The compiler knows that `a` and `b` overlap nothing else, which it forgets of a capture.
#[inline(always)]
pub(crate) fn vectorized_on<A, B, R>((a, b): (&mut A, &mut B), work: impl FnOnce(&mut A, &mut B) -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f,avx512dq,avx512vl,avx512bw,bmi1,bmi2")]
        fn wide<A, B, R>(a: &mut A, b: &mut B, work: impl FnOnce(&mut A, &mut B) -> R) -> R {
            work(a, b)
        }
        use std::arch::is_x86_feature_detected as has;
        if has!("avx512f")
            && has!("avx512dq")
            && has!("avx512vl")
            && has!("avx512bw")
            && has!("bmi1")
            && has!("bmi2")
        {
            // SAFETY: the processor has every feature that `wide` enables.
            return unsafe { wide(a, b, work) };
        }
    }
    work(a, b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hints_change_nothing() {
        let numbers: Vec<u64> = (0..1_000_000).collect();
        prefetch(&numbers, usize::MAX);
        prefer_huge_pages(&numbers);
        assert_eq!(vectorized(|| numbers.iter().sum::<u64>()), 999_999 * 500_000);
    }
}
