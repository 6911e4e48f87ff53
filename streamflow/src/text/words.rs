//! Splits text into words with bit masks, so that no branch depends on the length of a word.

use super::lanes::{Lanes, mask_64, window};

/// The words of `text`: the same as [`str::split_ascii_whitespace`], only faster.
///
/// ```
/// let words: Vec<&str> = streamflow::text::words(" to be\tor  not ").collect();
/// assert_eq!(words, ["to", "be", "or", "not"]);
/// ```
#[inline]
pub fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    Words { stretch: "", starts: 0, ends: 0, rest: text }
}

/// Most lines fit one stretch, which leaves the end of the line as the only branch to mispredict.
const STRETCH: usize = 127;

#[derive(Clone)]
struct Words<'a> {
    stretch: &'a str,
    /// The first byte of each word that is left in `stretch`.
    starts: u128,
    /// The byte after each of those words.
    ends: u128,
    rest: &'a str,
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a str> {
        while self.starts == 0 {
            if self.rest.is_empty() {
                return None;
            }
            let length = if self.rest.len() <= STRETCH { self.rest.len() } else { whole_words(self.rest) };
            (self.stretch, self.rest) = self.rest.split_at(length);
            if length > STRETCH {
                return Some(self.stretch);
            }
            let letters = letters(self.stretch.as_bytes());
            (self.starts, self.ends) = (letters & !(letters << 1), !letters & (letters << 1));
        }
        let (start, end) = (self.starts.trailing_zeros() as usize, self.ends.trailing_zeros() as usize);
        self.starts &= self.starts - 1;
        self.ends &= self.ends.wrapping_sub(1);
        Some(&self.stretch[start..end])
    }
}

/// The length of the whole words that fit a stretch, or else that of the one word which does not.
fn whole_words(text: &str) -> usize {
    let bytes = text.as_bytes();
    match bytes[..STRETCH].iter().rposition(u8::is_ascii_whitespace) {
        Some(space) => space + 1,
        None => bytes.iter().position(u8::is_ascii_whitespace).unwrap_or(bytes.len()),
    }
}

/// Which bytes of a stretch are not white space. Loads overlap so as not to pass its end.
#[inline]
fn letters(bytes: &[u8]) -> u128 {
    let space = |run: Lanes| run.equal(b' ').or(run.between(b'\t', b'\n')).or(run.between(0x0C, b'\r'));
    let length = bytes.len();
    if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let high = !mask_64(last, space) >> 1 >> (STRETCH - length);
        return u128::from(high) << 64 | u128::from(!mask_64(first, space));
    }
    let run = |at: usize| u64::from(space(Lanes::new(window(bytes, at))).mask()) << at;
    let spaces = match length.checked_sub(16) {
        Some(last) => run(0) | run(last.min(16)) | run(last.min(32)) | run(last),
        None => run(0),
    };
    u128::from(!spaces & ((1 << length) - 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equals_split_ascii_whitespace() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let rarity = 1 << random.u32(0..9);
            let text: String = (0..random.usize(..300))
                .map(|_| match random.u32(..rarity) {
                    0 => random.choice([' ', '\t', '\n', '\r', '\x0C', '\x0B']).unwrap(),
                    _ => random.choice(['a', 'z', '\0', '\x08', '\x0E', '!', 'é', '\u{A0}']).unwrap(),
                })
                .collect();
            assert!(words(&text).eq(text.split_ascii_whitespace()), "{text:?}");
        }
    }
}
