//! Finds where records end: at line feeds, or outside all strings and brackets.

use super::Json;
use super::layout::{Layout, detect};
use super::nesting::Nesting;
use crate::Error;
use crate::format::lines::LineFeeds;
use crate::format::{Block, Ending, Framing};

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
    /// Unless they are lines, the byte after each, or the `}` that ends it. What follows the last of these is a piece too.
    pub(super) delimiters: Vec<u32>,
    /// Whether the input ends with this block, inside an array.
    pub(super) is_cut_short: bool,
    /// Whether each line gives one result, as a message must, even if it has several objects.
    pub(super) keeps_lines_whole: bool,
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
        self.nesting = Nesting::new(layout == Layout::OneArray);
        Ok(Some(if self.nesting.in_array { start.len() - start.trim_ascii_start().len() + 1 } else { 0 }))
    }

    fn scan(&mut self, pending: &[u8], seen: usize, limit: usize) -> usize {
        if self.layout == Layout::Lines {
            return LineFeeds.scan(pending, seen, limit);
        }
        self.nesting.walk(&pending[seen..], self.layout, |end| {
            self.delimiters.push((seen + end - 1) as u32);
            true
        });
        self.delimiters.last().map_or(0, |&last| last as usize + 1)
    }

    fn skip(&mut self, bytes: &[u8]) -> Option<usize> {
        if self.layout == Layout::Lines {
            return LineFeeds.skip(bytes);
        }
        let mut end = None;
        self.nesting.walk(bytes, self.layout, |found| {
            end = Some(found);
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
            keeps_lines_whole: false,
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
        (self.layout, if is_mid_record { self.nesting } else { self.nesting.at_last_end() })
    }

    fn resume(&mut self, context: Self::Context) {
        (self.layout, self.nesting) = context;
    }
}
