//! Filters a block of records at a time, without a branch on the verdict.
//!
//! A filter that passes records at random costs a mispredicted branch for many of them, which is
//! more than most steps cost. So the steps up to the filter write every record to a block, where the
//! next one overwrites it unless it passed. The other steps then run on the block, in a plain counted
//! loop that the compiler may vectorize.
#![allow(unsafe_code)]

use crate::blame;
use crate::cpu::{Footprint, Lines};
use crate::error::{Error, Flow};
use std::iter::{Zip, zip};
use std::mem::{MaybeUninit, needs_drop};
use std::slice::Iter;

const BLOCK: usize = 256;
/// How many records are judged between two looks at whether the block is full.
const UNROLLED: usize = 8;

/// Whether records of this type are cheap to put aside, and need nothing done when they are rejected.
pub(super) const fn suits<T>() -> bool {
    !needs_drop::<T>() && size_of::<T>() <= 32
}

/// The first `passed` of `records` and `offsets` are initialized.
#[repr(C, align(64))]
struct Block<T> {
    records: [MaybeUninit<T>; BLOCK],
    offsets: [MaybeUninit<u32>; BLOCK],
    passed: usize,
}

/// Keeps a count in a register, yet stores it even if a closure panics.
struct Count<'a>(usize, &'a mut usize);

impl Drop for Count<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.1 = self.0;
    }
}

/// The records of a block, each with its offset.
pub(super) struct Passed<'a, T> {
    /// All are initialized.
    rows: Zip<Iter<'a, MaybeUninit<u32>>, Iter<'a, MaybeUninit<T>>>,
    /// The processor's own prefetcher rests while the input is not being read.
    coming: Lines,
}

impl<T> Iterator for Passed<'_, T> {
    type Item = (u32, T);

    #[inline(always)]
    fn next(&mut self) -> Option<(u32, T)> {
        let Some((offset, record)) = self.rows.next() else {
            self.coming.prefetch_rest();
            return None;
        };
        self.coming.prefetch_some();
        // SAFETY: both are initialized, and are read only once.
        Some(unsafe { (offset.assume_init(), record.assume_init_read()) })
    }
}

/// Calls `judge` on each row, and `keep` on each block of the records that pass.
///
/// If `judge` fails or panics, the records before that one are still kept.
#[inline(always)]
pub(super) fn sift<R, T>(
    (rows, footprint): (impl Iterator<Item = (u32, R)>, Footprint),
    judge: impl Fn(R, u32) -> Result<(T, bool), Error>,
    mut keep: impl FnMut(Passed<'_, T>) -> Flow,
) -> Flow {
    let mut block = Block::<T> {
        records: [const { MaybeUninit::uninit() }; BLOCK],
        offsets: [MaybeUninit::uninit(); BLOCK],
        passed: 0,
    };
    let (mut rows, mut read) = (Some(rows), 0);
    while rows.is_some() {
        let flow = block.refill(&mut rows, &judge);
        read += BLOCK;
        let rows = zip(&block.offsets, &block.records[..block.passed]);
        keep(Passed { rows, coming: footprint.lines(read + BLOCK, BLOCK) })?;
        flow?;
    }
    Ok(())
}

impl<T> Block<T> {
    /// Leaves `rows` empty if they have ended or failed.
    #[inline]
    fn refill<R>(
        &mut self,
        rows: &mut Option<impl Iterator<Item = (u32, R)>>,
        judge: &impl Fn(R, u32) -> Result<(T, bool), Error>,
    ) -> Flow {
        self.passed = 0;
        blame::catch(|| self.fill(rows, judge))
    }

    #[inline(never)]
    fn fill<R>(
        &mut self,
        rows: &mut Option<impl Iterator<Item = (u32, R)>>,
        judge: &impl Fn(R, u32) -> Result<(T, bool), Error>,
    ) -> Flow {
        // As a local, the iterator stays in registers.
        let Some(mut source) = rows.take() else { return Ok(()) };
        let mut passed = Count(0, &mut self.passed);
        for _ in 0..BLOCK / UNROLLED {
            for _ in 0..UNROLLED {
                let Some((offset, row)) = source.next() else { return Ok(()) };
                let (record, passes) = judge(row, offset)?;
                // SAFETY: fewer than `BLOCK` records came before this one, so fewer have passed.
                unsafe { std::hint::assert_unchecked(passed.0 < BLOCK) };
                self.records[passed.0].write(record);
                self.offsets[passed.0].write(offset);
                passed.0 += usize::from(passes);
            }
        }
        *rows = Some(source);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_what_a_plain_filter_keeps_up_to_a_panic() {
        let mut rng = fastrand::Rng::with_seed(1);
        for length in [0, 1, 63, 64, 255, 256, 257, 512, 1000] {
            let numbers: Vec<u8> = (0..length).map(|_| rng.u8(..)).collect();
            let (fatal, mut kept) = (rng.u32(..=2 * length), Vec::new());
            let judge = |number: u8, offset| {
                assert_ne!(offset, fatal);
                Ok((number, number.is_multiple_of(3)))
            };
            let flow = sift(((0..).zip(numbers.clone()), Footprint::NONE), judge, |passed| {
                kept.extend(passed);
                Ok(())
            });
            assert_eq!(flow.is_err(), fatal < length);
            assert!(kept.into_iter().eq((0..fatal).zip(numbers).filter(|(_, number)| number % 3 == 0)));
        }
    }
}
