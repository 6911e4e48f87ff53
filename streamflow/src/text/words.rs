//! Splits text into words, a stretch of whole words at a time.

use super::edges::{Edges, STRETCH};

/// The words of `text`: the same as [`str::split_ascii_whitespace`], only faster.
///
/// ```
/// let words: Vec<&str> = streamflow::text::words(" to be\tor  not ").collect();
/// assert_eq!(words, ["to", "be", "or", "not"]);
/// ```
#[inline]
pub fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    Words { stretch: Edges::empty(), rest: text }
}

#[derive(Clone)]
struct Words<'a> {
    stretch: Edges<'a>,
    rest: &'a str,
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a str> {
        loop {
            if let Some(word) = self.stretch.next_word() {
                return Some(word);
            }
            if self.rest.is_empty() {
                return None;
            }
            let length = if self.rest.len() <= STRETCH { self.rest.len() } else { whole_words(self.rest) };
            let stretch;
            (stretch, self.rest) = self.rest.split_at(length);
            if length > STRETCH {
                return Some(stretch);
            }
            self.stretch.load(stretch);
        }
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
