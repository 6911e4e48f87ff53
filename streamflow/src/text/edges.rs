//! Lists where the words of a short text start and end, with no branch on the length of a word.
//!
//! An edge lies next to ASCII white space or at an end of the text, so it never splits a character.
#![allow(unsafe_code)]

use super::lanes::{Lanes, mask_64, window};

/// The longest text whose edges fit 128 bits. Most lines are no longer.
pub(super) const STRETCH: usize = 127;

/// The slack lets offsets be written a group at a time.
type Offsets = [u8; STRETCH + 1 + GROUP];
const GROUP: usize = 8;

/// The words of one stretch.
#[derive(Clone)]
pub(super) struct Edges<'a> {
    text: &'a str,
    /// Up to `count`, the start and the end of each word of `text`.
    offsets: Offsets,
    count: usize,
    /// Even, as `count` is.
    taken: usize,
}

impl<'a> Edges<'a> {
    #[inline(always)]
    pub(super) fn empty() -> Self {
        Self { text: "", offsets: [0; _], count: 0, taken: 0 }
    }

    /// Starts over with `text`, which is at most a [`STRETCH`] long.
    #[inline(always)]
    pub(super) fn load(&mut self, text: &'a str) {
        assert!(text.len() <= STRETCH);
        (self.count, self.taken, self.text) = (list(text.as_bytes(), &mut self.offsets), 0, text);
    }

    #[inline(always)]
    pub(super) fn next_word(&mut self) -> Option<&'a str> {
        let at = self.taken;
        if at == self.count {
            return None;
        }
        self.taken += 2;
        // SAFETY: `at + 1 < count <= 128`, and `list` wrote rising character boundaries of `text`.
        Some(unsafe {
            let (start, end) = (*self.offsets.get_unchecked(at), *self.offsets.get_unchecked(at + 1));
            self.text.get_unchecked(start.into()..end.into())
        })
    }
}

/// Writes the offsets of the edges in order, and returns how many there are.
#[inline(always)]
fn list(bytes: &[u8], offsets: &mut Offsets) -> usize {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        if has!("avx512vbmi2") && has!("avx512bw") && has!("bmi2") && has!("popcnt") {
            // SAFETY: the processor has every feature that the function enables.
            return unsafe { list_by_compressing(bytes, offsets) };
        }
    }
    list_bit_by_bit(bytes, offsets)
}

/// The edges of each half of a stretch, given which of its bytes are in words.
#[inline(always)]
fn edges([low, high]: [u64; 2]) -> [u64; 2] {
    [low ^ low << 1, high ^ (high << 1 | low >> 63)]
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512vbmi2,avx512bw,bmi2,popcnt")]
fn list_by_compressing(bytes: &[u8], offsets: &mut Offsets) -> usize {
    use std::arch::x86_64::{
        _bzhi_u64, _mm512_loadu_epi8, _mm512_mask_cmpneq_epi8_mask, _mm512_maskz_compress_epi8,
        _mm512_maskz_loadu_epi8, _mm512_shuffle_epi8, _mm512_storeu_epi8,
    };
    /// Each white space byte at the index of its low four bits. No other byte finds itself there.
    const SPACES: [[u8; 16]; 4] = [*b" \0\0\0\0\0\0\0\0\t\n\0\x0C\r\0\0"; 4];
    const RISING: [u8; 128] = {
        let (mut rising, mut i) = ([0; 128], 0);
        while i < rising.len() {
            rising[i] = i as u8;
            i += 1;
        }
        rising
    };

    let letters = |from: usize| {
        let present = _bzhi_u64(u64::MAX, bytes.len().saturating_sub(from) as u32);
        // SAFETY: `SPACES` has 64 bytes, and a masked load touches only the bytes that are present.
        let (spaces, run) = unsafe {
            let run = _mm512_maskz_loadu_epi8(present, bytes.as_ptr().wrapping_add(from).cast());
            (_mm512_loadu_epi8(SPACES.as_ptr().cast()), run)
        };
        _mm512_mask_cmpneq_epi8_mask(present, _mm512_shuffle_epi8(spaces, run), run)
    };
    let mut count = 0;
    for (edges, rising) in edges([letters(0), letters(64)]).into_iter().zip(RISING.as_chunks::<64>().0) {
        // SAFETY: the load and the store each have a slice of 64 bytes.
        unsafe {
            let selected = _mm512_maskz_compress_epi8(edges, _mm512_loadu_epi8(rising.as_ptr().cast()));
            _mm512_storeu_epi8(offsets[count..count + 64].as_mut_ptr().cast(), selected);
        }
        count += edges.count_ones() as usize;
    }
    count
}

#[inline(never)]
fn list_bit_by_bit(bytes: &[u8], offsets: &mut Offsets) -> usize {
    let mut count = 0;
    for (mut edges, from) in edges(letters(bytes)).into_iter().zip([0, 64]) {
        let end = count + edges.count_ones() as usize;
        while count < end {
            for offset in &mut offsets[count..count + GROUP] {
                *offset = from + edges.trailing_zeros() as u8;
                edges &= edges.wrapping_sub(1);
            }
            count += GROUP;
        }
        count = end;
    }
    count
}

/// Which bytes of a stretch are not white space. Loads overlap so as not to pass its end.
#[inline(always)]
fn letters(bytes: &[u8]) -> [u64; 2] {
    let space = |run: Lanes| run.equal(b' ').or(run.between(b'\t', b'\n')).or(run.between(0x0C, b'\r'));
    let length = bytes.len();
    if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        return [!mask_64(first, space), !mask_64(last, space) >> 1 >> (STRETCH - length)];
    }
    let run = |at: usize| u64::from(space(Lanes::new(window(bytes, at))).mask()) << at;
    let spaces = match length.checked_sub(16) {
        Some(last) => run(0) | run(last.min(16)) | run(last.min(32)) | run(last),
        None => run(0),
    };
    [!spaces & ((1 << length) - 1), 0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_list_every_edge() {
        let mut random = fastrand::Rng::with_seed(1);
        let densest: Vec<u8> = b"a ".iter().copied().cycle().take(STRETCH).collect();
        let mixed = (0..5000).map(|_| {
            let length = random.usize(..=STRETCH);
            (0..length).map(|_| if random.bool() { random.u8(..=b' ') } else { random.u8(..) }).collect()
        });
        for bytes in mixed.chain([densest]) {
            let is_letter = |at: usize| bytes.get(at).is_some_and(|byte| !byte.is_ascii_whitespace());
            let expected = (0..=bytes.len()).filter(|&at| is_letter(at) != is_letter(at.wrapping_sub(1)));
            for list in [list, list_bit_by_bit] {
                let mut offsets = [0; _];
                let count = list(&bytes, &mut offsets);
                assert!(offsets[..count].iter().map(|&at| usize::from(at)).eq(expected.clone()), "{bytes:?}");
            }
        }
    }
}
