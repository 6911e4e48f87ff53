//! The records of a block.

use super::cell::Attempt;
use super::de::Group;
use super::fault::{Fault, column_name};
use super::heading::Heading;
use super::split::{RawRow, Splitter};
use crate::format::Block;
use crate::source::{BadRecord, Row};
use serde::Deserialize;
use smallvec::SmallVec;
use std::marker::PhantomData;

pub(super) struct Records<'r, T> {
    block: &'r Block,
    /// `None` for an input with no rows.
    rows: Option<(&'r Heading, Splitter<'r>)>,
    record: PhantomData<fn() -> T>,
}

impl<'r, T> Records<'r, T> {
    pub(super) fn new(block: &'r Block, heading: Option<&'r Heading>, space: &'r mut Vec<u8>) -> Self {
        let rows = heading.map(|heading| {
            let (dialect, verbatim) = (heading.layout.dialect, heading.format.verbatim);
            (heading, Splitter::new(block.bytes(), space, dialect, block.max_record_size, verbatim))
        });
        Self { block, rows, record: PhantomData }
    }
}

impl<'r, T: Deserialize<'r>> Iterator for Records<'r, T> {
    type Item = Row<T>;

    #[inline]
    fn next(&mut self) -> Option<Row<T>> {
        let (block, (heading, splitter)) = (self.block, self.rows.as_mut()?);
        loop {
            let row = splitter.next(heading.max_cells())?;
            let is_sound = row.is_utf8 && row.flaw.is_none() && row.bytes.len() <= block.max_record_size;
            if is_sound && heading.is_filler(&row) {
                continue;
            }
            let mut fault = None;
            if is_sound && heading.fits(&row) {
                while splitter.cells.len() < heading.layout.names.len() {
                    splitter.cells.push("");
                }
                match read(heading, &splitter.cells, block.first_line + u64::from(row.offset)) {
                    Ok(record) => return Some((row.offset, Ok(record))),
                    Err(cause) => fault = Some(cause),
                }
            }
            if let Some(bad) = blame(block, heading, &row, &splitter.cells, fault) {
                return Some((row.offset, Err(bad)));
            }
        }
    }
}

#[inline]
fn read<'r, T: Deserialize<'r>>(heading: &Heading, cells: &[&'r str], line: u64) -> Result<T, Fault> {
    let (notation, mut not_text) = (heading.notation(line), SmallVec::<[usize; 8]>::new());
    let mut earlier = None;
    loop {
        let row = Attempt { cells, heading, notation, not_text: &not_text, is_outdated: false.into() };
        match T::deserialize(Group { columns: &heading.columns, row: &row }) {
            _ if row.is_outdated.get() => {}
            Ok(record) => return Ok(record),
            Err(fault) => match fault.unwanted_text(cells).filter(|cell| !not_text.contains(cell)) {
                Some(cell) => {
                    not_text.push(cell);
                    earlier = Some(fault.in_cell(cell));
                }
                None => return Err(fault.or_earlier(earlier)),
            },
        }
    }
}

/// What is wrong with `row`, unless it is only a repeat of the start of the input.
#[cold]
fn blame(
    block: &Block,
    heading: &Heading,
    row: &RawRow<'_>,
    cells: &[&str],
    fault: Option<Fault>,
) -> Option<BadRecord> {
    if row.bytes.len() <= block.max_record_size && heading.is_excused(row, cells) {
        return None;
    } else if let Err(bad) = block.check(row.offset, row.bytes) {
        return Some(bad);
    }
    let (names, width) = (&heading.layout.names, row.width);
    let (cause, column) = match (fault, row.flaw) {
        (Some(fault), _) => fault.explain(names),
        (None, Some(flaw)) => (flaw.to_owned(), Some(column_name(names, width - 1))),
        (None, None) if heading.layout.header.is_some() => {
            (format!("the header has {} cells, but this row has {width}", names.len()), None)
        }
        (None, None) => (format!("expected {} cells, but this row has {width}", names.len()), None),
    };
    let bad = block.bad(row.offset, row.bytes, cause);
    Some(if let Some(column) = column { bad.in_field(column) } else { bad })
}
