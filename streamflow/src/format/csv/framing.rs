//! Finds the line feeds that are outside quotes, and takes the header off the stream.

use super::Rows;
use super::columns::Heading;
use crate::Error;
use crate::format::lines::LineFeeds;
use crate::format::{Block, Framing};
use crate::text::lanes::{mask_64, window};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

pub struct Quotes {
    is_quoted: bool,
    /// Whether a quote would open quotes if it came next. Just after a closing quote it reopens them,
    /// which is all that a doubled quote means here.
    may_open: bool,
    heading: Option<Arc<Heading>>,
    verbatim: bool,
}

impl Quotes {
    pub(super) fn new(verbatim: bool) -> Self {
        Self { is_quoted: false, may_open: true, heading: None, verbatim }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Context {
    is_quoted: bool,
    may_open: bool,
    names: Option<Vec<String>>,
}

impl Framing for Quotes {
    type Header = Option<Arc<Heading>>;
    type Context = Context;

    fn context(&self, is_mid_record: bool) -> Context {
        let Self { is_quoted, may_open, .. } = if is_mid_record { self } else { &Self::new(self.verbatim) };
        let names = self.heading.as_ref().map(|heading| heading.names.clone());
        Context { is_quoted: *is_quoted, may_open: *may_open, names }
    }

    fn resume(&mut self, Context { is_quoted, may_open, names }: Context) {
        let heading = names.map(|names| Arc::new(Heading::new(&names, self.verbatim)));
        *self = Self { is_quoted, may_open, heading, verbatim: self.verbatim };
    }

    fn scan(&mut self, bytes: &[u8]) -> Option<(usize, usize)> {
        let mut ends = None;
        let mut reopens_at = self.may_open.then_some(0);
        let may_open_at =
            |at: usize, reopens_at| reopens_at == Some(at) || at > 0 && matches!(bytes[at - 1], b',' | b'\n');
        if memchr::memchr(b'"', bytes).is_none() {
            ends = LineFeeds.scan(bytes).filter(|_| !self.is_quoted);
        } else {
            for base in (0..bytes.len()).step_by(64) {
                let mut marks = mask_64(&window(bytes, base), |run| run.equal(b'"').or(run.equal(b'\n')));
                while marks != 0 {
                    let at = base + marks.trailing_zeros() as usize;
                    marks &= marks - 1;
                    match (bytes[at], self.is_quoted) {
                        (b'"', true) => (self.is_quoted, reopens_at) = (false, Some(at + 1)),
                        (b'"', false) => self.is_quoted = may_open_at(at, reopens_at),
                        (_, true) => {}
                        (_, false) => ends = Some((ends.map_or(at + 1, |(first, _)| first), at + 1)),
                    }
                }
            }
        }
        self.may_open = may_open_at(bytes.len(), reopens_at);
        ends
    }

    fn header(&mut self, block: &mut Block) -> Result<Self::Header, Error> {
        if self.heading.is_none() {
            let mut space = Vec::new();
            let mut rows = Rows::new(block, &mut space, self.verbatim);
            if let Some((offset, row)) = rows.next(None) {
                let (bytes, names) = (row?, &rows.splitter.cells);
                // Such a file would otherwise read as one long header and no records.
                if names.iter().any(|name| name.contains('\r') && !name.contains('\n')) {
                    return Err(block
                        .bad(offset, bytes, "lines end in CR alone; convert them to LF or CRLF")
                        .into());
                }
                self.heading = Some(Arc::new(Heading::new(names, self.verbatim)));
            }
            let read = block.range.len() - rows.splitter.unread();
            drop(rows);
            block.skip(read);
        }
        Ok(self.heading.clone())
    }
}
