//! Hints to the processor and the kernel. None of them changes a result.
#![allow(unsafe_code)]

/// Starts loading `items[index]` into the cache. The index need not be in range.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch of any address has no effect on the program.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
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
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f,avx512dq,avx512vl,avx512bw")]
        fn wide<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        use std::arch::is_x86_feature_detected as has;
        if has!("avx512f") && has!("avx512dq") && has!("avx512vl") && has!("avx512bw") {
            // SAFETY: the processor has every feature that `wide` enables.
            return unsafe { wide(work) };
        }
    }
    work()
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
