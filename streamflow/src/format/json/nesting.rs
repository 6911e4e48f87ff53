//! Follows strings and brackets, to find where the records end that are not lines.
//!
//! A record with a bracket too few would take in all those after it. No rule can tell where it was meant to end in
//! valid JSON, or without a layout. So it ends early only if it has been shown to be invalid, and only before a line
//! that starts as its own first line did: with an opening bracket, after as much space.

use super::layout::Layout;
use crate::format::block::inside_quotes;
use crate::text::lanes::mask_64;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Nesting {
    pub(super) in_array: bool,
    /// Within the record.
    depth: u64,
    in_string: bool,
    is_escaped: bool,
    /// A bit for each of the first 64 levels that is an object.
    objects: u64,
    /// Whether the record has had a bracket, and the space before the first, if that started a line.
    has_begun: bool,
    indent: Option<u32>,
    is_invalid: bool,
    /// What comes before the next bytes.
    gap: Gap,
    /// `in_array` and `gap` as they were after the last record. Older checkpoints lack them.
    cut: Option<(bool, Gap)>,
}

/// What comes before a byte.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Gap {
    /// The last byte that is not white space, or 0.
    last: u8,
    /// How much space there is since the start of the line, if there is nothing else.
    indent: Option<u32>,
}

impl Gap {
    #[inline]
    fn after(self, bytes: &[u8]) -> Self {
        let (text, space) = bytes.split_at(bytes.trim_ascii_end().len());
        let indent = match space.iter().rev().position(|&byte| byte == b'\n') {
            Some(indent) => Some(indent as u32),
            None if text.is_empty() => self.indent.map(|indent| indent.wrapping_add(space.len() as u32)),
            None => None,
        };
        Self { last: text.last().copied().unwrap_or(self.last), indent }
    }
}

impl Nesting {
    /// At the start of a line.
    pub(super) fn new(in_array: bool) -> Self {
        Self::between(in_array, Gap { last: 0, indent: Some(0) })
    }

    fn between(in_array: bool, gap: Gap) -> Self {
        Self { in_array, gap, cut: Some((in_array, gap)), ..Self::default() }
    }

    /// As it was after the last record.
    pub(super) fn at_last_end(&self) -> Self {
        let (in_array, gap) = self.cut.unwrap_or((self.in_array, self.gap));
        Self::between(in_array, gap)
    }

    /// Reports where each record ends in `bytes`, with the byte that delimits it, for as long as `found` returns true.
    #[inline]
    pub(super) fn walk(&mut self, bytes: &[u8], layout: Layout, mut found: impl FnMut(usize) -> bool) {
        let mut last = None;
        let is_through = self.follow(bytes, layout, |end, in_array| {
            last = Some((end, in_array));
            found(end)
        });
        if let Some((end, in_array)) = last {
            self.cut = Some((in_array, self.gap.after(&bytes[..end])));
        }
        if is_through { self.gap = self.gap.after(bytes) } else { *self = self.at_last_end() }
    }

    #[inline]
    fn follow(&mut self, bytes: &[u8], layout: Layout, mut found: impl FnMut(usize, bool) -> bool) -> bool {
        for (index, chunk) in bytes.chunks(64).enumerate() {
            let mut goes_on =
                |this: &mut Self, at: usize| this.pass(bytes, 64 * index + at, layout, &mut found);
            let Some((brackets, separators, ends_in_string)) = self.outside_strings(chunk) else {
                if (0..chunk.len()).all(|at| self.stays_in_string(chunk[at]) || goes_on(self, at)) {
                    continue;
                }
                return false;
            };
            self.in_string = false;
            let mut ahead = u64::MAX;
            while let marks @ 1.. = ahead & if self.depth == 0 { brackets | separators } else { brackets } {
                if !goes_on(self, marks.trailing_zeros() as usize) {
                    return false;
                }
                ahead = !(marks ^ (marks - 1));
            }
            self.in_string = ends_in_string;
        }
        true
    }

    /// The brackets and separators outside strings, and whether a string is left open, if quotes alone tell.
    #[inline]
    fn outside_strings(&self, chunk: &[u8]) -> Option<(u64, u64, bool)> {
        let chunk = chunk.try_into().ok()?;
        let quotes = mask_64(chunk, |run| run.equal(b'"'));
        let inside = inside_quotes(quotes, self.in_string);
        let line_feeds = mask_64(chunk, |run| run.equal(b'\n'));
        if self.is_escaped || mask_64(chunk, |run| run.equal(b'\\')) | line_feeds & inside != 0 {
            return None;
        }
        let brackets =
            mask_64(chunk, |run| run.equal(b'[').or(run.equal(b']')).or(run.equal(b'{')).or(run.equal(b'}')));
        let separators = line_feeds | mask_64(chunk, |run| run.equal(b','));
        Some((brackets & !inside, separators & !inside, inside >> 63 == 1))
    }

    /// Passes one byte as far as strings go, and says whether it was in one.
    #[inline]
    fn stays_in_string(&mut self, byte: u8) -> bool {
        let is_escaped = std::mem::take(&mut self.is_escaped);
        // No string has a line feed, so one that is left open does no harm beyond its line.
        let is_inside = self.in_string && byte != b'\n';
        self.is_invalid |= self.in_string && !is_inside;
        self.in_string = if is_inside { is_escaped || byte != b'"' } else { byte == b'"' };
        self.is_escaped = is_inside && !is_escaped && byte == b'\\';
        is_inside
    }

    /// Passes the byte at `at`, which is outside strings, unless `found` says to stop before it.
    #[inline(always)]
    fn pass(
        &mut self,
        bytes: &[u8],
        at: usize,
        layout: Layout,
        found: &mut impl FnMut(usize, bool) -> bool,
    ) -> bool {
        let (byte, has_arrays) = (bytes[at], layout != Layout::Values);
        if matches!(byte, b'[' | b'{') {
            let before = self.gap.after(&bytes[..at]);
            if self.has_begun && self.is_next_record(byte, before) && !self.end_record(at, found) {
                return false;
            }
            if byte == b'[' && self.depth == 0 && !self.in_array && has_arrays {
                self.in_array = true;
                return self.end_record(at + 1, found);
            }
            if !std::mem::replace(&mut self.has_begun, true) {
                self.indent = before.indent;
            }
            let level = 1u64.unbounded_shl(self.depth.min(64) as u32);
            self.objects = if byte == b'{' { self.objects | level } else { self.objects & !level };
            self.depth += 1;
            return true;
        }
        match (byte, self.depth, self.in_array) {
            (b',', 0, true) | (b'\n', 0, false) => return self.end_record(at + 1, found),
            (b']', _, true) if self.depth == 0 || self.is_end_of_array(&bytes[..at]) => {
                self.in_array = false;
                return self.end_record(at + 1, found);
            }
            (b']' | b'}', 1.., _) => {
                self.is_invalid |= self.is_in_object() == Some(byte == b']');
                self.depth -= 1;
            }
            // A bracket too many has closed the array. The comma is a bad record, and the elements go on.
            (b',', 0, false) if has_arrays => {
                (self.in_array, self.has_begun, self.indent) = (true, true, None)
            }
            _ => {}
        }
        true
    }

    #[inline(always)]
    fn end_record(&mut self, end: usize, found: &mut impl FnMut(usize, bool) -> bool) -> bool {
        (self.depth, self.has_begun, self.is_invalid) = (0, false, false);
        found(end, self.in_array)
    }

    /// `None` if it is too deep to be known.
    #[inline]
    fn is_in_object(&self) -> Option<bool> {
        (self.depth <= 64).then(|| self.objects >> (self.depth - 1) & 1 == 1)
    }

    /// Whether the opening `bracket` that follows `before` is no part of the record that has begun.
    #[inline]
    fn is_next_record(&mut self, bracket: u8, before: Gap) -> bool {
        if self.depth == 0 {
            return before.last == b'}' && bracket == b'{' || before.last == b',' && before.indent.is_some();
        }
        let is_misplaced = match before.last {
            b':' | b'[' => false,
            b',' => self.is_in_object() == Some(true),
            _ => true,
        };
        self.is_invalid |= is_misplaced;
        if before.indent.is_none() || before.indent != self.indent {
            return false;
        } else if before.last == b'[' {
            // What is inside the record is not indented further, so the layout tells nothing.
            self.indent = None;
        }
        is_misplaced || self.is_invalid && before.last == b','
    }

    /// Whether a `]` that follows these bytes starts a line, no further in than the record that it cannot belong to.
    #[inline]
    fn is_end_of_array(&self, before: &[u8]) -> bool {
        self.is_in_object() == Some(true)
            && self.gap.after(before).indent.is_some_and(|indent| Some(indent) <= self.indent)
    }
}
