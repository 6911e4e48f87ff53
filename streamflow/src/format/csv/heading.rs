//! All that is known of a stream, which each of its blocks is parsed with.

use super::Csv;
use super::dialect::Dialect;
use super::missing::Rejections;
use super::number::{Decimal, Notation};
use super::split::RawRow;
use crate::format::columns::{Columns, Content, counts_up, positional_names};
use crate::format::outline::Outline;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// What the stream itself has shown. A checkpoint keeps it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Layout {
    pub(super) dialect: Dialect,
    /// With none, rows may have any number of cells.
    pub(super) names: Vec<String>,
    /// The header row as it was written, and the lines above it.
    pub(super) header: Option<Vec<u8>>,
    pub(super) preamble: Vec<Vec<u8>>,
    /// The number of cells in the first row, if those beyond the header's are empty.
    pub(super) row_width: Option<usize>,
    /// The decimal mark, and the first line that it matters for.
    pub(super) decimal: Option<(Decimal, u64)>,
}

pub struct Heading {
    pub(super) layout: Layout,
    pub(super) format: Arc<Csv>,
    pub(super) columns: Columns,
    pub(super) rejections: Rejections,
    /// Up to the last column that has a name.
    named_width: usize,
    /// Whether a row that equals the header is one, even if it could be a record.
    is_header_distinct: bool,
    /// Whether a row of empty cells is a record, as it is if all fields are optional.
    keeps_empty_rows: bool,
}

impl Layout {
    pub(super) fn new(dialect: Dialect, names: Vec<String>) -> Self {
        Self { dialect, names, header: None, preamble: Vec::new(), row_width: None, decimal: None }
    }
}

impl Csv {
    /// The names of the columns of an input that has no header.
    pub(super) fn own_names(&self) -> Vec<String> {
        self.columns.clone().unwrap_or_else(|| positional_names(&self.record))
    }
}

impl Heading {
    pub(super) fn new(layout: Layout, format: Arc<Csv>) -> Self {
        let names = &layout.names;
        let is_wordy = |name: &String| name.starts_with(char::is_alphabetic);
        let is_uniform =
            format.is_collection && !(counts_up(names.iter()) && names.iter().any(|name| name.contains('.')));
        Self {
            columns: Columns::for_record(&format.record, names.clone()),
            rejections: Rejections::new(if is_uniform { 1 } else { names.len() }),
            named_width: names.iter().rposition(|name| !name.is_empty()).map_or(names.len(), |last| last + 1),
            is_header_distinct: names.len() > 1 && names.iter().any(is_wordy),
            keeps_empty_rows: match &*format.record {
                Outline::Struct(_, fields) => fields.iter().all(|field| field.outline.is_optional()),
                Outline::Tuple(elements) => elements.iter().all(Outline::is_optional),
                Outline::List(element) => element.is_optional(),
                other => other.is_optional(),
            },
            layout,
            format,
        }
    }

    #[inline]
    pub(super) fn max_cells(&self) -> usize {
        if self.layout.names.is_empty() { usize::MAX } else { self.layout.names.len() }
    }

    /// Whether `row` has the cells that it should. Trailing separators may be in the header alone, or in all rows.
    #[inline]
    pub(super) fn fits(&self, row: &RawRow<'_>) -> bool {
        (self.named_width..=self.max_cells()).contains(&row.width)
            || Some(row.width) == self.layout.row_width && !row.has_extra
    }

    /// Whether `row` is blank, only separators, or the header again.
    #[inline]
    pub(super) fn is_filler(&self, row: &RawRow<'_>) -> bool {
        let Layout { dialect, names, header, .. } = &self.layout;
        if row.bytes.iter().all(|&byte| byte == dialect.separator || byte.is_ascii_whitespace()) {
            let is_record = row.width == names.len() && (row.width == 1 || self.keeps_empty_rows);
            return row.bytes.is_empty() || !is_record;
        }
        header.as_deref() == Some(row.bytes) && (self.is_header_distinct || row.has_mark)
    }

    /// Whether a row that is no record is no mistake either: files that were joined repeat their first lines.
    #[cold]
    pub(super) fn is_excused(&self, row: &RawRow<'_>, cells: &[&str]) -> bool {
        let Layout { names, header, preamble, .. } = &self.layout;
        let is_sound = row.flaw.is_none() && row.is_utf8 && !row.has_extra;
        let cells = || cells.iter().map(|cell| cell.trim_ascii());
        preamble.iter().chain(header).any(|line| line == row.bytes)
            || is_sound && header.is_some() && cells().eq(names)
            || is_sound && row.width > 1 && cells().all(str::is_empty)
    }

    #[inline]
    pub(super) fn notation(&self, line: u64) -> Notation {
        let shown = self.layout.decimal.filter(|&(_, since)| line >= since).map(|(decimal, _)| decimal);
        Notation {
            decimal: self.format.decimal.or(shown),
            allows_thousands_points: self.format.decimal.is_some() || self.layout.dialect.separator == b';',
        }
    }

    /// The cells that are known to be read as numbers, and whether as integers.
    pub(super) fn numbers(&self) -> Vec<(usize, bool)> {
        let mut found = Vec::new();
        numbers_in(&self.columns, &self.format.record, &mut found);
        found
    }
}

fn numbers_in(columns: &Columns, outline: &Outline, found: &mut Vec<(usize, bool)>) {
    let mut add = |content: &Content, outline: &Outline| match (content, outline.present()) {
        (&Content::Cell(index), Outline::Integer) => found.push((index, true)),
        (&Content::Cell(index), Outline::Float) => found.push((index, false)),
        (Content::Nested(columns), outline) => numbers_in(columns, outline, found),
        _ => {}
    };
    match outline.present() {
        Outline::Struct(names, fields) => {
            for member in &*columns.by_name(names) {
                let field = fields.iter().find(|field| field.names.contains(&&*member.name));
                field.into_iter().for_each(|field| add(&member.content, &field.outline));
            }
        }
        Outline::Tuple(elements) => {
            let members = columns.for_tuple(elements.len());
            members.iter().zip(elements).for_each(|(member, element)| add(&member.content, element));
        }
        Outline::List(element) => {
            columns.by_position().iter().for_each(|member| add(&member.content, element))
        }
        single => columns.all.iter().take(1).for_each(|&(_, index)| add(&Content::Cell(index), single)),
    }
}
