//! The records of a block that are not lines: elements of an array, or values that span lines.

use super::framing::Pieces;
use super::layout::Layout;
use crate::format::Block;
use crate::format::block::{count_lines, valid_prefix};
use crate::source::Row;

const UNBALANCED: &str = "the brackets of this record do not balance, so that it takes in those after it";

pub(super) struct Walk<'r> {
    block: &'r Block,
    pieces: &'r Pieces,
    valid: &'r str,
    index: usize,
    /// How much of the block has had its lines counted, and their number.
    counted: (usize, u32),
}

/// A record without the space around it.
pub(super) struct Piece<'r> {
    pub(super) text: &'r str,
    /// Starts with `text`, and goes on if it can: the scanner is fastest away from the end.
    pub(super) onward: &'r str,
}

impl<'r> Walk<'r> {
    pub(super) fn new(block: &'r Block, pieces: &'r Pieces) -> Self {
        Self { block, pieces, valid: valid_prefix(block.bytes()), index: 0, counted: (0, 0) }
    }

    fn line_of(&mut self, at: usize) -> u32 {
        self.counted = (at, self.counted.1 + count_lines(&self.block.bytes()[self.counted.0..at]) as u32);
        self.counted.1
    }
}

impl<'r> Iterator for Walk<'r> {
    type Item = Row<Piece<'r>>;

    fn next(&mut self) -> Option<Self::Item> {
        let (block, Pieces { layout, delimiters, is_cut_short, .. }) = (self.block, self.pieces);
        let (bytes, limit) = (block.bytes(), block.max_record_size);
        while self.index <= delimiters.len() && !bytes.is_empty() {
            let start = self.index.checked_sub(1).map_or(0, |previous| delimiters[previous] as usize + 1);
            let delimiter = delimiters.get(self.index).map(|&end| end as usize);
            let end = delimiter.map_or(bytes.len() - 1, |end| end + usize::from(bytes[end] == b'}'));
            let raw = &bytes[start..end.max(start)];
            self.index += 1;
            let space = raw.iter().take(limit).position(|byte| !byte.is_ascii_whitespace());
            let offset = self.line_of(start + space.unwrap_or(0));
            let text = match self.valid.get(start..start + raw.len()) {
                Some(text) if raw.len() <= limit => text,
                _ => match block.check(offset, raw) {
                    Ok(text) => text,
                    Err(bad) if raw.len() > limit => {
                        let cause = format_args!("{}, unless {UNBALANCED}", bad.cause());
                        return Some((offset, Err(block.bad(offset, bad.bytes(), cause))));
                    }
                    Err(bad) => return Some((offset, Err(bad))),
                },
            };
            let rest = text.trim_ascii_start().trim_start_matches('\u{FEFF}').trim_ascii_start();
            let (start, text) = (start + text.len() - rest.len(), rest.trim_ascii_end());
            let cause = match delimiter {
                None if *is_cut_short && text.ends_with(']') => {
                    &format!("the input ends inside an array: it is cut short, or {UNBALANCED}")
                }
                None if *is_cut_short => "the input ends inside an array",
                Some(end) if *layout == Layout::OneArray && bytes[end] == b'[' => {
                    "a second array follows; `.array(true)` reads the elements of all, and `.array(false)` each line as a record"
                }
                _ if text.is_empty() => continue,
                _ => {
                    let onward = self.valid.get(start..).filter(|onward| onward.len() > text.len());
                    return Some((offset, Ok(Piece { text, onward: onward.unwrap_or(text) })));
                }
            };
            return Some((offset, Err(block.bad(offset, text.as_bytes(), cause))));
        }
        None
    }
}
