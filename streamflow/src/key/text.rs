//! Text keys, compared and hashed as two words when they are short.
//!
//! Up to 16 bytes, the length and the print determine the text. A lookup then follows no pointer
//! and calls no `memcmp`, and nothing in it branches on the length, which is unpredictable.

use super::{Part, Probe, Seed, Stored};
use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::hint::select_unpredictable;

const SHORT: usize = 16;
/// The memory of a longer key is not handed on, or every place in a table would in time have that much.
const MAX_REUSED: usize = 256;

/// The types whose key is a `String`.
pub trait Textual {
    fn text(&self) -> &str;

    #[inline]
    fn into_string(self) -> String
    where
        Self: Sized,
    {
        self.text().to_owned()
    }
}

impl Textual for str {
    #[inline(always)]
    fn text(&self) -> &str {
        self
    }
}

impl Textual for String {
    #[inline(always)]
    fn text(&self) -> &str {
        self
    }

    #[inline]
    fn into_string(self) -> String {
        self
    }
}

impl Textual for Cow<'_, str> {
    #[inline(always)]
    fn text(&self) -> &str {
        self
    }
}

impl<S: ?Sized + Textual> Textual for &S {
    #[inline(always)]
    fn text(&self) -> &str {
        (**self).text()
    }
}

/// Every byte of a short text, in loads that overlap. Longer and empty texts print as zeros.
#[inline(always)]
fn print(text: &str) -> [u64; 2] {
    let bytes = text.as_bytes();
    let len = bytes.len();
    if len.wrapping_sub(1) >= SHORT {
        return [0; 2];
    }
    let tiny = u64::from(bytes[0]) | u64::from(bytes[len / 2]) << 8 | u64::from(bytes[len - 1]) << 16;
    let wide = select_unpredictable(len >= 4, bytes, &[0; 4]);
    let word = |at: usize| wide.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |&w| u32::from_le_bytes(w));
    let (last, inset) = (wide.len().wrapping_sub(4), wide.len() / 8 * 4);
    let pair = |low: usize, high: usize| u64::from(word(low)) | u64::from(word(high)) << 32;
    [select_unpredictable(len >= 4, pair(0, inset), tiny), pair(last, last.wrapping_sub(inset))]
}

#[inline(always)]
fn hash(text: &str, [low, high]: [u64; 2], seed: &Seed) -> u64 {
    #[inline(never)]
    fn hash_long(text: &str, seed: &Seed) -> u64 {
        seed.hash(text)
    }
    if text.len() <= SHORT { seed.hash((low, high)) } else { hash_long(text, seed) }
}

pub struct TextPart<S>(pub(super) S);

impl<S: Textual> Hash for TextPart<S> {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.text().hash(hasher);
    }
}

impl<S: Textual> Part for TextPart<S> {
    type Key = String;
    type Probe = TextProbe<S>;

    #[inline]
    fn matches(&self, key: &String) -> bool {
        self.0.text() == key
    }

    #[inline]
    fn into_key(self) -> String {
        self.0.into_string()
    }

    #[inline]
    fn overwrite(self, dead: &mut String) {
        if (self.0.text().len()..=MAX_REUSED).contains(&dead.capacity()) {
            self.0.text().clone_into(dead);
        } else {
            *dead = self.into_key();
        }
    }

    #[inline(always)]
    fn probe(self) -> TextProbe<S> {
        TextProbe { print: print(self.0.text()), text: self.0 }
    }
}

pub struct TextProbe<S> {
    print: [u64; 2],
    text: S,
}

impl<S: Textual> Probe for TextProbe<S> {
    type Stored = TextKey;

    #[inline(always)]
    fn hash(&self, seed: &Seed) -> u64 {
        hash(self.text.text(), self.print, seed)
    }

    #[inline(always)]
    fn matches(&self, stored: &TextKey) -> bool {
        let text = self.text.text();
        let ([a, b], [c, d]) = (self.print, stored.print);
        (a ^ c) | (b ^ d) == 0
            && text.len() == stored.text.len()
            && (text.len() <= SHORT || text == stored.text)
    }

    #[inline]
    fn store(self) -> TextKey {
        TextKey { print: self.print, text: self.text.into_string() }
    }

    #[inline]
    fn store_over(self, dead: &mut TextKey) {
        dead.print = self.print;
        TextPart(self.text).overwrite(&mut dead.text);
    }
}

/// A stored `String` key.
#[derive(PartialEq, Eq)]
pub struct TextKey {
    print: [u64; 2],
    text: String,
}

impl Stored for TextKey {
    type Key = String;

    #[inline]
    fn hash(&self, seed: &Seed) -> u64 {
        hash(&self.text, self.print, seed)
    }

    #[inline]
    fn key(&self) -> &String {
        &self.text
    }

    #[inline]
    fn into_key(self) -> String {
        self.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_probe_matches_only_its_own_text() {
        let mut texts = Vec::new();
        for len in 0..=40 {
            texts.extend(["a", "\0"].map(|filler| filler.repeat(len)));
            texts.extend((0..len).map(|at| format!("{}b{}", "a".repeat(at), "a".repeat(len - at - 1))));
        }
        let seed = Seed::random();
        for text in &texts {
            let stored = TextPart(text).probe().store();
            assert_eq!(stored.hash(&seed), TextPart(text).probe().hash(&seed));
            for other in &texts {
                assert_eq!(TextPart(other).probe().matches(&stored), other == text, "{other:?} and {text:?}");
            }
        }
    }
}
