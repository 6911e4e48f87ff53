//! Filters a block of records at a time, without a branch on the verdict.
//!
//! A filter that passes records at random costs a mispredicted branch for many of them, which is
//! more than most steps cost. So the steps up to the filter first fill a block, and the rest then run on the set bits of the verdicts.
#![allow(unsafe_code)]

use super::blame;
use super::cpu::{self, Footprint};
use crate::error::Flow;
use crate::text::lanes::mask_64;
use std::mem::{MaybeUninit, needs_drop};

const BLOCK: usize = 256;
/// How many records are judged between two looks at whether the block is full.
const UNROLLED: usize = 8;

/// Whether records of this type are cheap to put aside, and need nothing done when they are rejected.
pub(super) const fn suits<T>() -> bool {
    !needs_drop::<T>() && size_of::<T>() <= 32
}

/// The first `filled` of `records` and `offsets` are initialized, and no later verdict is set.
struct Block<T> {
    records: [MaybeUninit<T>; BLOCK],
    offsets: [MaybeUninit<u32>; BLOCK],
    verdicts: [u8; BLOCK],
    filled: usize,
}

/// Keeps a count in a register, yet stores it even if a closure panics.
struct Count<'a>(usize, &'a mut usize);

impl Drop for Count<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.1 = self.0;
    }
}

/// Calls `judge` on each row, and `keep` on each record that passes, with its offset.
///
/// If `judge` fails or panics, the records before that one are still kept.
#[inline(always)]
pub(super) fn sift<R, T>(
    (rows, footprint): (impl Iterator<Item = (u32, R)>, Footprint),
    judge: impl Fn(R, u32) -> Result<(T, bool), crate::Error>,
    mut keep: impl FnMut(T, u32) -> Flow,
) -> Flow {
    let mut block = Block::<T> {
        records: [const { MaybeUninit::uninit() }; BLOCK],
        offsets: [MaybeUninit::uninit(); BLOCK],
        verdicts: [0; BLOCK],
        filled: 0,
    };
    let (mut rows, mut read) = (Some(rows), 0);
    loop {
        let flow = block.refill(&mut rows, &judge);
        read += BLOCK;
        let mut first = 0;
        while first < block.filled {
            // The processor's own prefetcher rests while the input is not being read.
            let mut coming = footprint.lines(read + first, 64);
            let mut passed = mask_64(&block.verdicts.as_chunks().0[first / 64], |verdicts| verdicts.equal(1));
            while passed != 0 {
                let index = first + passed.trailing_zeros() as usize;
                passed &= passed - 1;
                // SAFETY: the verdict at `index` is set, so it is below `filled`, and each is read once.
                let (record, offset) = unsafe {
                    (
                        block.records.get_unchecked(index).assume_init_read(),
                        block.offsets.get_unchecked(index).assume_init(),
                    )
                };
                coming.prefetch_some();
                keep(record, offset)?;
            }
            coming.prefetch_rest();
            first += 64;
        }
        if flow.is_err() || block.filled < BLOCK {
            return flow;
        }
    }
}

impl<T> Block<T> {
    #[inline(never)]
    fn refill<R>(
        &mut self,
        rows: &mut Option<impl Iterator<Item = (u32, R)>>,
        judge: &impl Fn(R, u32) -> Result<(T, bool), crate::Error>,
    ) -> Flow {
        self.filled = 0;
        let flow = blame::catch(|| {
            cpu::vectorized_on(
                (self, rows),
                #[inline(always)]
                |block, rows| block.fill(rows, judge),
            )
        });
        self.verdicts[self.filled..].fill(0);
        flow
    }

    #[inline(always)]
    fn fill<R>(
        &mut self,
        rows: &mut Option<impl Iterator<Item = (u32, R)>>,
        judge: &impl Fn(R, u32) -> Result<(T, bool), crate::Error>,
    ) -> Flow {
        // As a local, the iterator stays in registers.
        let Some(mut source) = rows.take() else { return Ok(()) };
        let mut count = Count(0, &mut self.filled);
        'filling: for _ in 0..BLOCK / UNROLLED {
            for _ in 0..UNROLLED {
                let Some((offset, row)) = source.next() else { break 'filling };
                let (record, passes) = judge(row, offset)?;
                self.records[count.0].write(record);
                self.offsets[count.0].write(offset);
                self.verdicts[count.0] = u8::from(passes);
                count.0 += 1;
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
            let flow = sift(((0..).zip(numbers.clone()), Footprint::NONE), judge, |number, offset| {
                kept.push((offset, number));
                Ok(())
            });
            assert_eq!(flow.is_err(), fatal < length);
            assert!(kept.into_iter().eq((0..fatal).zip(numbers).filter(|(_, number)| number % 3 == 0)));
        }
    }
}
