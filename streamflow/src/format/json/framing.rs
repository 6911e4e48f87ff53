//! Finds where records end: at line feeds, or outside all strings and brackets.

use super::Json;
use super::layout::{Layout, detect};
use crate::Error;
use crate::format::block::inside_quotes;
use crate::format::lines::LineFeeds;
use crate::format::{Block, Ending, Framing};
use crate::text::lanes::mask_64;
use serde::{Deserialize, Serialize};

pub struct Structure {
    format: Json,
    layout: Layout,
    nesting: Nesting,
    delimiters: Vec<u32>,
}

/// Where the records of a block are.
#[derive(Default)]
pub struct Pieces {
    pub(super) layout: Layout,
    /// Unless they are lines, the byte after each. What follows the last of these is a piece too.
    pub(super) delimiters: Vec<u32>,
    /// Whether the input ends with this block, inside an array.
    pub(super) is_cut_short: bool,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Nesting {
    in_array: bool,
    /// Within the record.
    depth: u64,
    in_string: bool,
    is_escaped: bool,
}

impl Structure {
    pub(super) fn new(format: Json) -> Self {
        Self { format, layout: Layout::Lines, nesting: Nesting::default(), delimiters: Vec::new() }
    }
}

impl Framing for Structure {
    type Header = Pieces;
    type Context = (Layout, Nesting);

    fn begin(&mut self, _: &Block, start: &[u8], ending: Ending) -> Result<Option<usize>, Error> {
        let chosen =
            self.format.is_array.map(|is_array| if is_array { Layout::Arrays } else { Layout::Lines });
        let Some(layout) = chosen.or_else(|| detect(start, &self.format.record, ending)) else {
            return Ok(None);
        };
        self.layout = layout;
        self.nesting.in_array = layout == Layout::OneArray;
        Ok(Some(if self.nesting.in_array { start.len() - start.trim_ascii_start().len() + 1 } else { 0 }))
    }

    fn scan(&mut self, pending: &[u8], seen: usize, limit: usize) -> usize {
        if self.layout == Layout::Lines {
            return LineFeeds.scan(pending, seen, limit);
        }
        self.nesting.walk(&pending[seen..], self.layout, |at| {
            self.delimiters.push((seen + at) as u32);
            true
        });
        self.delimiters.last().map_or(0, |&last| last as usize + 1)
    }

    fn skip(&mut self, bytes: &[u8]) -> Option<usize> {
        if self.layout == Layout::Lines {
            return LineFeeds.skip(bytes);
        }
        let mut end = None;
        self.nesting.walk(bytes, self.layout, |at| {
            end = Some(at + 1);
            false
        });
        end
    }

    fn header(&mut self, block: &mut Block, ending: Ending) -> Option<Pieces> {
        let is_cut_short = ending == Ending::Input && self.nesting.in_array;
        if is_cut_short && block.range.is_empty() {
            // An empty block is never parsed.
            block.append(b"\n");
        }
        let room = Vec::with_capacity(self.delimiters.len());
        Some(Pieces {
            layout: self.layout,
            delimiters: std::mem::replace(&mut self.delimiters, room),
            is_cut_short,
        })
    }

    #[cfg(feature = "cluster")]
    fn is_lined(&self) -> bool {
        self.layout == Layout::Lines
    }

    fn context(&self, is_mid_record: bool) -> Self::Context {
        let between = Nesting { in_array: self.nesting.in_array, ..Nesting::default() };
        (self.layout, if is_mid_record { self.nesting } else { between })
    }

    fn resume(&mut self, context: Self::Context) {
        (self.layout, self.nesting) = context;
    }
}

impl Nesting {
    /// Reports each delimiter in `bytes`, for as long as `found` returns true.
    #[inline]
    fn walk(&mut self, bytes: &[u8], layout: Layout, mut found: impl FnMut(usize) -> bool) {
        for (index, chunk) in bytes.chunks(64).enumerate() {
            let mut goes_on =
                |this: &mut Self, at: usize| !this.delimits(chunk[at], layout) || found(64 * index + at);
            let Some((brackets, separators, ends_in_string)) = self.outside_strings(chunk) else {
                if (0..chunk.len()).all(|at| goes_on(self, at)) {
                    continue;
                }
                return;
            };
            self.in_string = false;
            let mut ahead = u64::MAX;
            while let marks @ 1.. = ahead & if self.depth == 0 { brackets | separators } else { brackets } {
                if !goes_on(self, marks.trailing_zeros() as usize) {
                    return;
                }
                ahead = !(marks ^ (marks - 1));
            }
            self.in_string = ends_in_string;
        }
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

    /// Passes one byte, and says whether it comes between records.
    #[inline]
    fn delimits(&mut self, byte: u8, layout: Layout) -> bool {
        let is_escaped = std::mem::take(&mut self.is_escaped);
        // No string has a line feed, so one that is left open does no harm beyond its line.
        if self.in_string && byte != b'\n' {
            self.in_string = is_escaped || byte != b'"';
            self.is_escaped = !is_escaped && byte == b'\\';
            return false;
        }
        self.in_string = byte == b'"';
        match (byte, self.depth, self.in_array) {
            (b',', 0, true) | (b'\n', 0, false) => return true,
            (b'[', 0, false) | (b']', 0, true) if layout != Layout::Values => {
                self.in_array = byte == b'[';
                return true;
            }
            (b'[' | b'{', ..) => self.depth += 1,
            (b']' | b'}', 1.., _) => self.depth -= 1,
            _ => {}
        }
        false
    }
}
