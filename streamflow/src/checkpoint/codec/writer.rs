//! Turns tags, numbers, text and names into bytes.

use super::MAX_DEPTH;
use super::mismatch::Mismatch;
use super::reader::Reader;
use super::tag::{self, Numbers};
use foldhash::HashMap;

#[derive(Default)]
pub(super) struct Writer {
    bytes: Vec<u8>,
    names: HashMap<Box<str>, usize>,
    depth: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Position {
    bytes: usize,
    names: usize,
    depth: usize,
}

impl Writer {
    #[cfg(feature = "cluster")]
    pub(super) fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), ..Self::default() }
    }

    pub(super) fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    #[inline]
    pub(super) fn position(&self) -> Position {
        Position { bytes: self.bytes.len(), names: self.names.len(), depth: self.depth }
    }

    /// Forgets all that was written since `position`.
    #[cold]
    pub(super) fn rewind(&mut self, position: Position) {
        self.bytes.truncate(position.bytes);
        self.names.retain(|_, index| *index < position.names);
        self.depth = position.depth;
    }

    #[inline]
    pub(super) fn tag(&mut self, tag: u8) {
        self.bytes.push(tag);
    }

    #[inline]
    pub(super) fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    pub(super) fn number(&mut self, kind: Numbers, number: u64) {
        if number <= u64::from(kind.last_small - kind.small) {
            return self.tag(kind.small + number as u8);
        }
        // Writing all eight bytes and dropping the zeros beats a copy of varying length.
        let width = number.ilog2() as usize / 8 + 1;
        let end = self.bytes.len() + 1 + width;
        let mut padded = [kind.wide + (width - 1) as u8; 9];
        padded[1..].copy_from_slice(&number.to_le_bytes());
        self.raw(&padded);
        self.bytes.truncate(end);
    }

    pub(super) fn number_128(&mut self, kind: Numbers, number: u128) {
        if let Ok(number) = u64::try_from(number) {
            return self.number(kind, number);
        }
        let width = number.ilog2() as usize / 8 + 1;
        self.tag(kind.wide + (width - 1) as u8);
        self.raw(&number.to_le_bytes()[..width]);
    }

    #[inline]
    pub(super) fn text(&mut self, text: &str) {
        self.number(tag::TEXT, text.len() as u64);
        self.raw(text.as_bytes());
    }

    /// Writes text in full the first time, and as an index from then on.
    #[inline]
    pub(super) fn name(&mut self, name: &str) {
        match self.names.get(name) {
            Some(&index) => self.number(tag::NAME, index as u64),
            None => self.new_name(name),
        }
    }

    #[cold]
    fn new_name(&mut self, name: &str) {
        self.names.insert(name.into(), self.names.len());
        self.tag(tag::NEW_NAME);
        self.text(name);
    }

    /// If the one value since `position` is text, writes it as a name instead.
    pub(super) fn turn_into_name(&mut self, position: Position) {
        let Ok(text) = Reader::new(&self.bytes[position.bytes..]).text() else { return };
        if let Some(&index) = self.names.get(text) {
            self.bytes.truncate(position.bytes);
            self.number(tag::NAME, index as u64);
        } else {
            let name = text.to_owned();
            self.bytes.truncate(position.bytes);
            self.new_name(&name);
        }
    }

    /// Starts a value that holds others.
    #[inline]
    pub(super) fn enter(&mut self, tag: u8) -> Result<(), Mismatch> {
        if self.depth == MAX_DEPTH {
            return Err(too_deep());
        }
        self.depth += 1;
        self.tag(tag);
        Ok(())
    }

    #[inline]
    pub(super) fn leave(&mut self, levels: usize) {
        self.depth -= levels;
    }
}

#[cold]
fn too_deep() -> Mismatch {
    Mismatch::new(format_args!(
        "a checkpoint cannot hold a value nested more than {MAX_DEPTH} deep; keep its parts in a `Vec`"
    ))
}
