//! Reads up to 15 bytes as two words, padded with zeros.
//!
//! The length of a word in a text is unpredictable, so where the processor has a masked load, this
//! uses it in place of a branch. It is written as assembly, because an intrinsic cannot be inlined
//! into code that was compiled for any x86-64.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[cfg(target_arch = "x86_64")]
static HAS_MASKED_LOADS: AtomicBool = AtomicBool::new(false);

/// Lets [`padded`] use what the processor has. Its results are the same before and after.
pub(super) fn detect() {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        if has!("avx512bw") && has!("avx512vl") && has!("bmi2") && !HAS_MASKED_LOADS.load(Relaxed) {
            HAS_MASKED_LOADS.store(true, Relaxed);
        }
    }
}

/// `bytes` has at most 15.
#[inline(always)]
pub(super) fn padded(bytes: &[u8]) -> [u64; 2] {
    #[cfg(target_arch = "x86_64")]
    if HAS_MASKED_LOADS.load(Relaxed) {
        let (low, high);
        // SAFETY: the processor has these instructions. The mask has no more bits than `bytes` has
        // bytes, and a masked load touches no memory outside its mask.
        unsafe {
            std::arch::asm!(
                "bzhi {low:e}, {ones:e}, {len:e}",
                "kmovw k1, {low:e}",
                "vmovdqu8 {vector}{{k1}}{{z}}, [{start}]",
                "vmovq {low}, {vector}",
                "vpextrq {high}, {vector}, 1",
                ones = in(reg) u32::MAX,
                len = in(reg) bytes.len(),
                start = in(reg) bytes.as_ptr(),
                low = out(reg) low,
                high = lateout(reg) high,
                vector = out(xmm_reg) _,
                out("k1") _,
                options(pure, readonly, nostack),
            );
        }
        return [low, high];
    }
    by_overlapping_loads(bytes)
}

#[inline(always)]
fn by_overlapping_loads(bytes: &[u8]) -> [u64; 2] {
    let len = bytes.len();
    if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        [u64::from_le_bytes(first), u64::from_le_bytes(last) >> 8 >> (8 * (15 - len))]
    } else if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        [u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(last)) << (8 * (len - 4)), 0]
    } else if len > 0 {
        let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
        [byte(0) | byte(len / 2) | byte(len - 1), 0]
    } else {
        [0; 2]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_equal_a_copy_into_zeros() {
        detect();
        let bytes: Vec<u8> = (201..=216).collect();
        for len in 0..16 {
            let mut copy = [0; 16];
            copy[..len].copy_from_slice(&bytes[..len]);
            let expected = [u128::from_le_bytes(copy) as u64, (u128::from_le_bytes(copy) >> 64) as u64];
            assert_eq!([padded(&bytes[..len]), by_overlapping_loads(&bytes[..len])], [expected; 2]);
        }
    }
}
