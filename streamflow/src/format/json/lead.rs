//! What leads to a value in an object: a comma, a key, a colon and any white space among them.
//!
//! Lines tend to have the same keys in the same order. Bytes that were valid once mean the same
//! again, so one comparison stands for scanning them, and the processor can start on the value at once.

use crate::text::lanes::{Lanes, chunk, window};
use std::ops::Range;

const LONGEST: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Lead<'de> {
    bytes: [u8; LONGEST],
    key: &'de str,
    /// A bit for each of the `bytes` that belongs to the lead.
    used: u32,
    length: u8,
    /// Whether it opens its object, and so has no comma. `None` matches nothing.
    is_first: Option<bool>,
}

impl<'de> Lead<'de> {
    pub(super) const NONE: Self = Self { bytes: [0; LONGEST], key: "", used: 0, length: 0, is_first: None };

    #[inline(always)]
    pub(super) fn new(text: &[u8], span: Range<usize>, key: &'de str, is_first: bool) -> Self {
        let length @ 1..=LONGEST = span.len() else { return Self::NONE };
        let (bytes, used) = (window(text, span.start), u32::MAX >> (LONGEST - length));
        Self { bytes, key, used, length: length as u8, is_first: Some(is_first) }
    }

    /// The key and the length of this lead, if `text` has it again at `at`.
    #[inline(always)]
    pub(super) fn repeated(&self, text: &[u8], at: usize, is_first: bool) -> Option<(&'de str, usize)> {
        let (ahead, own) = (chunk::<LONGEST>(text, at)?.as_chunks().0, self.bytes.as_chunks().0);
        let same = |half: usize| Lanes::new(ahead[half]).same_as(Lanes::new(own[half])).mask();
        let is_repeated = !(same(0) | same(1) << 16) & self.used == 0 && self.is_first == Some(is_first);
        is_repeated.then_some((self.key, self.length.into()))
    }
}
