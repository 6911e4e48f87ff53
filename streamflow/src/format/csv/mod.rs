//! Separated values, quoted as in RFC 4180.
//!
//! Reading starts in input order: `header` finds the dialect and the header row, `survey` looks at the first
//! rows, and `framing` finds where rows end. Their `Heading` then lets any thread read any block.

mod cell;
mod de;
mod dialect;
mod encoder;
mod fault;
mod formula;
mod framing;
mod header;
mod heading;
mod missing;
mod number;
mod records;
mod ser;
mod shape;
mod split;
mod survey;
#[cfg(test)]
mod tests;

pub(crate) use number::Decimal;

use super::outline::Outline;
use super::{Block, Format, Parse, Scratch};
use crate::source::Row;
use dialect::Dialect;
use heading::{Heading, Layout};
use records::Records;
use serde::Deserialize;
use std::sync::Arc;

/// CSV and its options: the format of [`Place::csv`](crate::connector::Place::csv).
#[derive(Clone, Debug, Default)]
pub struct Csv {
    pub(crate) verbatim: bool,
    pub(crate) separator: Option<u8>,
    pub(crate) is_unquoted: bool,
    pub(crate) trims: Option<bool>,
    pub(crate) header_line: Option<u64>,
    pub(crate) is_headless: bool,
    pub(crate) columns: Option<Vec<String>>,
    pub(crate) decimal: Option<Decimal>,
    pub(crate) missing: Option<Vec<String>>,
    pub(crate) time_format: Option<String>,
    /// The names to write over the columns.
    pub(crate) header: Option<Vec<String>>,
    record: Arc<Outline>,
    /// Whether the record is a standard `Vec`, set or map, whose elements all have one type.
    is_collection: bool,
}

impl Csv {
    pub(crate) fn can_separate(separator: char) -> bool {
        separator.is_ascii()
            && !separator.is_ascii_alphanumeric()
            && !matches!(separator, '"' | '\r' | '\n' | '\0')
    }

    /// Whether the input is read as having a header row.
    fn has_header(&self) -> bool {
        self.header_line.is_some() || !self.is_headless && self.columns.is_none()
    }
}

impl Format for Csv {
    type Framing = framing::Quotes;
    type Encoder = encoder::Table;

    fn framing(&self) -> Self::Framing {
        framing::Quotes::new(self.clone())
    }

    fn encoder(&self) -> Self::Encoder {
        encoder::Table::new(self)
    }
}

impl Parse for Csv {
    fn expect<'de, T: Deserialize<'de>>(&mut self) {
        self.record = Arc::new(Outline::of::<T>());
        let modules = ["alloc::vec::", "alloc::collections::", "std::collections::"];
        self.is_collection = modules.iter().any(|module| std::any::type_name::<T>().starts_with(module));
    }

    fn lone_header(&self) -> Option<Arc<Heading>> {
        let separator = self.separator.unwrap_or(b',');
        let trims = self.trims == Some(true) && separator != b' ';
        let layout =
            Layout::new(Dialect { separator, trims, has_quotes: !self.is_unquoted }, self.own_names());
        Some(Arc::new(Heading::new(layout, Arc::new(self.clone()))))
    }

    #[inline]
    fn parse<'r, T: Deserialize<'r>>(
        block: &'r Block,
        heading: &'r Option<Arc<Heading>>,
        scratch: &'r mut Scratch,
    ) -> impl Iterator<Item = Row<T>> {
        Records::new(block, heading.as_deref(), &mut scratch.text)
    }
}
