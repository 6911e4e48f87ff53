//! Learns from the first rows what the header cannot show: trailing separators, and the decimal mark.
//!
//! The first number that can be read only one way decides. Rows are held back only while one of them has
//! a number that waits for that, so the outcome is the same wherever the blocks end.

use super::heading::{Heading, Layout};
use super::number::Clue;
use super::split::Splitter;
use crate::format::{Block, Ending};

/// How many bytes of rows are looked at.
pub(super) const BUDGET: usize = 64 << 10;

/// What is left of the `budget`, and the layout if `block` has added to it. `None` holds the block back.
pub(super) fn survey(
    heading: &Heading,
    block: &Block,
    mut budget: usize,
    ending: Ending,
) -> Option<(usize, Option<Layout>)> {
    let (limit, mut space) = (block.max_record_size, Vec::new());
    let mut rows =
        Splitter::new(block.bytes(), &mut space, heading.layout.dialect, limit, heading.format.verbatim);
    let numbers = if heading.format.decimal.is_none() { heading.numbers() } else { Vec::new() };
    let (mut row_width, mut decimal, mut first_doubt) = (heading.layout.row_width, None, None);
    while budget > 0
        && let Some(row) = rows.next(heading.max_cells())
    {
        budget = if row.bytes.len() > limit { 0 } else { budget.saturating_sub(row.bytes.len() + 1) };
        if budget == 0 || row.flaw.is_some() || !row.is_utf8 || heading.is_filler(&row) {
            continue;
        }
        let is_padded = row.width > heading.max_cells() && !row.has_extra;
        let width = *row_width.get_or_insert(if is_padded { row.width } else { heading.layout.names.len() });
        let line = block.first_line + u64::from(row.offset);
        let is_sound = heading.fits(&row) || is_padded && row.width == width;
        for &(index, is_integer) in numbers.iter().filter(|_| is_sound) {
            match rows.cells.get(index).and_then(|cell| heading.notation(line).clue(cell, is_integer)) {
                Some(Clue::Doubt) => first_doubt = first_doubt.or(Some(line)),
                Some(Clue::Shows(mark)) => decimal = decimal.or(Some((mark, first_doubt.unwrap_or(line)))),
                None => {}
            }
        }
        if decimal.is_some() || numbers.is_empty() {
            budget = 0;
        }
    }
    if first_doubt.is_some() && budget > 0 && ending == Ending::Open {
        return None;
    }
    let has_learned = decimal.is_some() || row_width != heading.layout.row_width;
    Some((budget, has_learned.then(|| Layout { row_width, decimal, ..heading.layout.clone() })))
}
