//! Where cells start and stop. The framing and the splitter agree on rows because both ask here.
//!
//! A quote opens a cell only at its start. If it is not closed as it should be, or not within reach of the
//! start of the row, the row is bad, and ends with the line that the quote is on. So the rows after it are safe.

use crate::format::BYTE_ORDER_MARK;
use serde::{Deserialize, Serialize};

/// How many spaces may follow a closing quote.
const MAX_PADDING: usize = 1024;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Dialect {
    pub(super) separator: u8,
    /// Whether spaces around a cell are padding.
    pub(super) trims: bool,
    pub(super) has_quotes: bool,
}

/// What follows a quote inside quotes.
pub(super) enum AfterQuote {
    Quote,
    /// The separator or line feed at this index.
    Stop(usize),
    Text,
    /// It takes more bytes to tell.
    Unknown,
}

/// How far into a row a quote may close. With a low limit, a long cell is still one bad record and not many.
pub(super) fn reach(max_record_size: usize) -> usize {
    max_record_size.max(1 << 20).saturating_add(BYTE_ORDER_MARK.len() + "\r\n".len())
}

impl Dialect {
    /// Whether a quote outside quotes opens a cell, given the row `before` it.
    #[inline]
    pub(super) fn opens(self, mut before: &[u8]) -> bool {
        while let [rest @ .., b' '] = before
            && self.trims
        {
            before = rest;
        }
        before.last().is_none_or(|&last| last == self.separator) || before == BYTE_ORDER_MARK
    }

    #[inline]
    pub(super) fn after_quote(self, bytes: &[u8], quote: usize) -> AfterQuote {
        let mut at = quote + 1;
        if bytes.get(at) == Some(&b'"') {
            return AfterQuote::Quote;
        }
        loop {
            match bytes[at..] {
                [byte, ..] if byte == self.separator || byte == b'\n' => return AfterQuote::Stop(at),
                [b'\r', b'\n', ..] => return AfterQuote::Stop(at + 1),
                [] | [b'\r'] => return AfterQuote::Unknown,
                [b' ', ..] if at - quote <= MAX_PADDING => at += 1,
                _ => return AfterQuote::Text,
            }
        }
    }
}

/// The bytes of a `row` that are outside quotes, as far as can be told without knowing the separator.
pub(super) fn unquoted(row: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let mut is_quoted = false;
    row.iter().copied().enumerate().filter(move |&(_, byte)| {
        is_quoted ^= byte == b'"';
        !is_quoted
    })
}
