//! Compares 16 bytes at once. Bit `i` of a mask describes byte `i`.
//!
//! Every x86-64 processor has SSE2, so this needs neither compiler flags nor detection.

#![allow(unsafe_code)]

#[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
pub(crate) use portable::Lanes;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
pub(crate) use sse2::Lanes;

/// The `N` bytes at `at`, with zeros for those past the end.
#[inline(always)]
pub(crate) fn window<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    #[cold]
    #[inline(never)]
    fn padded<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
        std::array::from_fn(|i| bytes.get(at + i).copied().unwrap_or(0))
    }
    chunk(bytes, at).copied().unwrap_or_else(|| padded(bytes, at))
}

/// The `N` bytes at `at`, if there are that many.
#[inline(always)]
pub(crate) fn chunk<const N: usize>(bytes: &[u8], at: usize) -> Option<&[u8; N]> {
    // Unlike a range, this takes one comparison that depends on `at`.
    (at < bytes.len().saturating_sub(N - 1)).then(|| {
        // SAFETY: `at + N <= bytes.len()`, and an array of bytes needs no alignment.
        unsafe { &*bytes.as_ptr().add(at).cast() }
    })
}

/// The text inside the double quotes that open at `at`, if it has at most 15 bytes and needs no escape.
#[inline(always)]
pub(crate) fn short_quoted(text: &str, at: usize) -> Option<&str> {
    let [b'"', inside @ ..] = chunk::<17>(text.as_bytes(), at)? else { return None };
    let run = Lanes::new(*inside);
    let (quotes, specials) = (run.equal(b'"').mask(), run.equal(b'\\').or(run.between(0, 0x1F)).mask());
    // The length depends on the quotes alone, so that the caller can go on while the rest is checked.
    (quotes != 0 && specials & (quotes ^ (quotes - 1)) == 0).then(|| {
        // SAFETY: the range lies between two quotes of `text`, which are characters of their own.
        unsafe { text.get_unchecked(at + 1..at + 1 + quotes.trailing_zeros() as usize) }
    })
}

/// The masks of four runs of 16 bytes, side by side.
#[inline(always)]
pub(crate) fn mask_64(bytes: &[u8; 64], select: impl Fn(Lanes) -> Lanes) -> u64 {
    let (runs, _) = bytes.as_chunks();
    (0..4).fold(0, |mask, i| mask | u64::from(select(Lanes::new(runs[i])).mask()) << (16 * i))
}

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod sse2 {
    use std::arch::x86_64::{
        __m128i, _mm_cmpeq_epi8, _mm_loadu_si128, _mm_min_epu8, _mm_movemask_epi8, _mm_or_si128,
        _mm_set1_epi8, _mm_sub_epi8,
    };

    /// Sixteen bytes, or which of them a comparison selected.
    #[derive(Clone, Copy)]
    pub(crate) struct Lanes(__m128i);

    impl Lanes {
        #[inline(always)]
        pub(crate) fn new(bytes: [u8; 16]) -> Self {
            // SAFETY: the load reads the 16 bytes of the array, and needs no alignment.
            Self(unsafe { _mm_loadu_si128(bytes.as_ptr().cast()) })
        }

        #[inline(always)]
        pub(crate) fn equal(self, byte: u8) -> Self {
            // SAFETY: this module is compiled only where SSE2 is enabled.
            Self(unsafe { _mm_cmpeq_epi8(self.0, _mm_set1_epi8(byte as i8)) })
        }

        #[inline(always)]
        pub(crate) fn same_as(self, other: Self) -> Self {
            // SAFETY: this module is compiled only where SSE2 is enabled.
            Self(unsafe { _mm_cmpeq_epi8(self.0, other.0) })
        }

        /// Selects `low..=high`.
        #[inline(always)]
        pub(crate) fn between(self, low: u8, high: u8) -> Self {
            // SAFETY: this module is compiled only where SSE2 is enabled.
            Self(unsafe {
                let above = _mm_sub_epi8(self.0, _mm_set1_epi8(low as i8));
                _mm_cmpeq_epi8(above, _mm_min_epu8(above, _mm_set1_epi8((high - low) as i8)))
            })
        }

        #[inline(always)]
        pub(crate) fn or(self, other: Self) -> Self {
            // SAFETY: this module is compiled only where SSE2 is enabled.
            Self(unsafe { _mm_or_si128(self.0, other.0) })
        }

        #[inline(always)]
        pub(crate) fn mask(self) -> u32 {
            // SAFETY: this module is compiled only where SSE2 is enabled.
            unsafe { _mm_movemask_epi8(self.0) as u32 }
        }
    }
}

#[cfg(any(test, not(all(target_arch = "x86_64", target_feature = "sse2"))))]
mod portable {
    /// Sixteen bytes, or which of them a comparison selected.
    #[derive(Clone, Copy)]
    pub(crate) struct Lanes([u8; 16]);

    impl Lanes {
        #[inline(always)]
        pub(crate) fn new(bytes: [u8; 16]) -> Self {
            Self(bytes)
        }

        #[inline(always)]
        pub(crate) fn equal(self, byte: u8) -> Self {
            self.between(byte, byte)
        }

        #[inline(always)]
        pub(crate) fn same_as(self, other: Self) -> Self {
            Self(std::array::from_fn(|i| u8::from(self.0[i] == other.0[i])))
        }

        /// Selects `low..=high`.
        #[inline(always)]
        pub(crate) fn between(self, low: u8, high: u8) -> Self {
            Self(self.0.map(|byte| u8::from((low..=high).contains(&byte))))
        }

        #[inline(always)]
        pub(crate) fn or(self, other: Self) -> Self {
            Self(std::array::from_fn(|i| self.0[i] | other.0[i]))
        }

        #[inline(always)]
        pub(crate) fn mask(self) -> u32 {
            // The product gathers the low bits of eight bytes in its top byte.
            let gather = |half: u64| (half.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u32;
            let all = u128::from_le_bytes(self.0);
            gather(all as u64) | gather((all >> 64) as u64) << 8
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_match_a_loop_over_the_bytes() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let bytes: [u8; 16] = std::array::from_fn(|_| random.u8(..));
            let (byte, low) = (bytes[random.usize(..16)], random.u8(..));
            let high = random.u8(low..);
            let selected = (0..16).filter(|&i| bytes[i] == byte || (low..=high).contains(&bytes[i]));
            let expected: u32 = selected.map(|i| 1 << i).sum();
            let (native, portable) = (Lanes::new(bytes), portable::Lanes::new(bytes));
            assert_eq!(native.equal(byte).or(native.between(low, high)).mask(), expected);
            assert_eq!(portable.equal(byte).or(portable.between(low, high)).mask(), expected);
            assert_eq!(native.same_as(Lanes::new([byte; 16])).mask(), native.equal(byte).mask());
            assert_eq!(portable.same_as(portable::Lanes::new([byte; 16])).mask(), native.equal(byte).mask());
        }
    }

    #[test]
    fn a_chunk_stays_within_its_bytes() {
        assert_eq!(chunk(b"abc", 1), Some(b"bc"));
        assert_eq!([2, 3, usize::MAX].map(|at| chunk::<2>(b"abc", at)), [None; 3]);
        assert_eq!(chunk::<2>(b"", 0), None);
    }

    #[test]
    fn only_short_plain_strings_are_taken() {
        let taken = |text: &str| short_quoted(&format!("é{text:17}"), 2).map(str::to_owned);
        for inside in ["", "é", "fifteen letters"] {
            assert_eq!(taken(&format!("\"{inside}\"\\\n")).as_deref(), Some(inside));
        }
        for text in ["a\"", "\"a", "\"a\\\"b\"", "\"a\nb\"", "\"sixteen letters!\""] {
            assert_eq!(taken(text), None, "{text}");
        }
    }
}
