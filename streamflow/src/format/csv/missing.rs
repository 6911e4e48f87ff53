//! Words that stand for a missing value. Each is `None` only in an `Option` of a type that cannot read it.
//!
//! serde does not show that type, so the word is tried. A refusal is remembered for its column, and the row is
//! read again. That only saves time: no result depends on which row came first.

use std::sync::atomic::{AtomicU32, Ordering};

const WORDS: [&str; 16] = [
    "NA", "NULL", "", "null", "\\N", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "None", "Null", "na",
    "#NV",
];

/// A bit for the word that `text` is. Each word has two, since a type may mind the spaces around it.
#[inline]
pub(super) fn word_in(text: &str) -> Option<u32> {
    if matches!(text.as_bytes(), [b'-'..=b'9', ..]) { None } else { look_up(text) }
}

fn look_up(text: &str) -> Option<u32> {
    let word = text.trim_ascii();
    let index = WORDS.iter().position(|&known| known == word)?;
    Some(1 << (2 * index + usize::from(word.len() < text.len())))
}

/// The words that each column has refused.
pub(super) struct Rejections(Box<[AtomicU32]>);

impl Rejections {
    pub(super) fn new(columns: usize) -> Self {
        Self((0..columns.max(1)).map(|_| AtomicU32::new(0)).collect())
    }

    /// Columns that all have one type share the first entry, so that a wide row is not tried once for each.
    #[inline]
    fn of(&self, column: usize) -> &AtomicU32 {
        self.0.get(column).unwrap_or(&self.0[0])
    }

    #[inline]
    pub(super) fn has(&self, column: usize, word: u32) -> bool {
        self.of(column).load(Ordering::Relaxed) & word != 0
    }

    pub(super) fn add(&self, column: usize, word: u32) {
        self.of(column).fetch_or(word, Ordering::Relaxed);
    }
}
