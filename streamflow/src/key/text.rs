//! Text keys, compared and hashed as two words when they are short.
//!
//! Up to 15 bytes, the print determines the text. A lookup then follows no pointer and calls no
//! `memcmp`, nothing in it branches on the length, and storing the key allocates nothing.

use super::padded::padded;
use super::{Part, Probe, Seed, Stored};
use std::borrow::Cow;
use std::cell::OnceCell;
use std::hash::{Hash, Hasher};

const SHORT: usize = 15;
/// The print of a text that is longer.
const UNPRINTED: [u64; 2] = [0; 2];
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

/// The bytes of a short text, padded with zeros, and last its length plus one.
#[inline(always)]
fn print(text: &str) -> [u64; 2] {
    if text.len() > SHORT {
        std::hint::cold_path();
        return UNPRINTED;
    }
    let [low, high] = padded(text.as_bytes());
    [low, high | (text.len() as u64 + 1) << 56]
}

#[inline]
fn unprint([low, high]: [u64; 2]) -> String {
    let bytes = (u128::from(high) << 64 | u128::from(low)).to_le_bytes();
    str::from_utf8(&bytes[..usize::from(bytes[SHORT]) - 1]).expect("a print is made from text").to_owned()
}

#[inline(always)]
fn is_printed([_, high]: [u64; 2]) -> bool {
    high != 0
}

#[inline(always)]
fn hash<'a>(print: [u64; 2], text: impl FnOnce() -> &'a str, seed: &Seed) -> u64 {
    #[inline(never)]
    fn hash_long(text: &str, seed: &Seed) -> u64 {
        seed.hash(text)
    }
    if is_printed(print) { seed.hash((print[0], print[1])) } else { hash_long(text(), seed) }
}

pub struct TextPart<S>(pub(crate) S);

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
        hash(self.print, || self.text.text(), seed)
    }

    #[inline(always)]
    fn matches(&self, stored: &TextKey) -> bool {
        let ([a, b], [c, d]) = (self.print, stored.print);
        (a ^ c) | (b ^ d) == 0 && (is_printed(self.print) || self.text.text() == stored.key())
    }

    #[inline]
    fn store(self) -> TextKey {
        let text =
            if is_printed(self.print) { OnceCell::new() } else { Box::new(self.text.into_string()).into() };
        TextKey { print: self.print, text }
    }

    #[inline]
    fn store_over(self, dead: &mut TextKey) {
        let Some(text) = dead.text.get_mut() else { return *dead = self.store() };
        dead.print = self.print;
        TextPart(self.text).overwrite(text);
    }
}

/// A stored `String` key. It is small, since a table of them is only as fast as the cache that it fits.
#[derive(Clone)]
pub struct TextKey {
    print: [u64; 2],
    /// A text that has a print is here only once someone has borrowed it.
    #[allow(clippy::box_collection, reason = "the box is a third of the size")]
    text: OnceCell<Box<String>>,
}

impl PartialEq for TextKey {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.print == other.print && (is_printed(self.print) || self.text == other.text)
    }
}

impl Eq for TextKey {}

impl Stored for TextKey {
    type Key = String;

    #[inline]
    fn hash(&self, seed: &Seed) -> u64 {
        hash(self.print, || self.key(), seed)
    }

    #[inline]
    fn key(&self) -> &String {
        self.text.get_or_init(|| Box::new(unprint(self.print)))
    }

    fn from_key(key: String) -> Self {
        TextPart(key).probe().store()
    }

    fn with_key<R>(&self, read: impl FnOnce(&String) -> R) -> R {
        match self.text.get() {
            Some(text) => read(text),
            None => read(&unprint(self.print)),
        }
    }

    #[inline]
    fn to_key(&self) -> String {
        if is_printed(self.print) { unprint(self.print) } else { self.key().clone() }
    }

    #[inline]
    fn into_key(self) -> String {
        self.text.into_inner().map_or_else(|| unprint(self.print), |text| *text)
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
            assert_eq!([&stored.to_key(), stored.key()], [text; 2]);
            for other in &texts {
                assert_eq!(TextPart(other).probe().matches(&stored), other == text, "{other:?} and {text:?}");
            }
        }
    }
}
