//! The tokens of JSON, read straight from a block of lines.
//!
//! A line feed is neither white space nor part of a string, so no value runs into the next line,
//! and nobody has to look for line ends first. Only records whose ends are known may span lines.
//! Past the end of the text, every byte reads as zero.

use super::lead::Lead;
use crate::format::protocol::Arena;
use crate::text::lanes::{Lanes, short_quoted, window};
use std::fmt;

/// The line is left to serde_json. It may or may not be valid.
#[derive(Debug)]
pub(super) struct Declined;

pub(super) type Result<T> = std::result::Result<T, Declined>;

impl fmt::Display for Declined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the JSON value does not fit its type")
    }
}

impl std::error::Error for Declined {}

impl serde::de::Error for Declined {
    #[inline]
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self
    }
}

/// As deep as serde_json goes.
const MAX_DEPTH: u8 = 127;

/// How many keys of a line are remembered.
const LEADS: usize = 64;

pub(super) struct Scanner<'de> {
    pub(super) text: &'de str,
    pub(super) at: usize,
    pub(super) arena: Arena<'de>,
    pub(super) spans_lines: bool,
    depth: u8,
    /// Outlives the error, which a `Deserialize` may swallow.
    declined: bool,
    keys_read: usize,
    /// What led to each value of the previous line's objects.
    leads: [Lead<'de>; LEADS],
}

impl<'de> Scanner<'de> {
    pub(super) fn new(text: &'de str, arena: Arena<'de>) -> Self {
        Self {
            text,
            at: 0,
            arena,
            spans_lines: false,
            depth: 0,
            declined: false,
            keys_read: 0,
            leads: [Lead::NONE; LEADS],
        }
    }

    #[inline(always)]
    pub(super) fn begin_line(&mut self) {
        (self.depth, self.declined, self.keys_read) = (0, false, 0);
    }

    /// Passes the line feed, and says whether the line was read in full.
    #[inline(always)]
    pub(super) fn end_line(&mut self) -> bool {
        self.eat(b'\n') && !self.declined
    }

    #[inline(always)]
    pub(super) fn ends_at(&self, end: usize) -> bool {
        self.at == end && !self.declined
    }

    /// Whether what has been read from `start` is an object, and another comes next on its line.
    pub(super) fn is_between_objects(&self, start: usize) -> bool {
        let is_object = |read: &str| read.trim_end_matches([' ', '\t', '\r']).ends_with('}');
        !self.declined && self.byte(self.at) == b'{' && self.text.get(start..self.at).is_some_and(is_object)
    }

    #[inline(always)]
    pub(super) fn decline<T>(&mut self) -> Result<T> {
        std::hint::cold_path();
        self.declined = true;
        Err(Declined)
    }

    #[inline(always)]
    pub(super) fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub(super) fn bytes<const N: usize>(&self, at: usize) -> [u8; N] {
        window(self.text.as_bytes(), at)
    }

    /// Skips white space, and returns the byte after it.
    #[inline(always)]
    pub(super) fn peek(&mut self) -> u8 {
        loop {
            let byte = self.byte(self.at);
            if byte > b' ' || !(matches!(byte, b' ' | b'\t' | b'\r') || byte == b'\n' && self.spans_lines) {
                return byte;
            }
            self.at += 1;
        }
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let found = self.byte(self.at) == byte || self.peek() == byte;
        if found {
            self.at += 1;
        }
        found
    }

    #[inline(always)]
    pub(super) fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { self.decline() }
    }

    #[inline(always)]
    pub(super) fn literal<const N: usize>(&mut self, word: &[u8; N]) -> Result<()> {
        if self.bytes(self.at) != *word {
            return self.decline();
        }
        self.at += N;
        Ok(())
    }

    /// Passes the bracket that opens an array or object.
    #[inline(always)]
    pub(super) fn open(&mut self, bracket: u8) -> Result<()> {
        if self.depth >= MAX_DEPTH {
            return self.decline();
        }
        self.depth += 1;
        self.expect(bracket)
    }

    #[inline(always)]
    pub(super) fn close(&mut self, bracket: u8) -> Result<()> {
        self.depth -= 1;
        self.expect(bracket)
    }

    /// Moves to the next item of an array or object, unless `bracket` closes it here.
    #[inline(always)]
    pub(super) fn has_next(&mut self, is_first: bool, bracket: u8) -> Result<bool> {
        if !is_first && self.eat(b',') {
            Ok(true)
        } else if self.peek() == bracket {
            Ok(false)
        } else if is_first {
            Ok(true)
        } else {
            self.decline()
        }
    }

    /// Moves to the next value of an object and returns its key, unless the object closes here.
    #[inline(always)]
    pub(super) fn next_key(&mut self, is_first: bool) -> Result<Option<&'de str>> {
        if let Some(lead) = self.leads.get(self.keys_read)
            && let Some((key, length)) = lead.repeated(self.text.as_bytes(), self.at, is_first)
        {
            self.keys_read += 1;
            self.at += length;
            return Ok(Some(key));
        }
        if self.byte(self.at) == b'}' { Ok(None) } else { self.unexpected_key(is_first) }
    }

    #[inline(never)]
    fn unexpected_key(&mut self, is_first: bool) -> Result<Option<&'de str>> {
        let start = self.at;
        if self.has_next(is_first, b'}')? { self.key_after(start, is_first).map(Some) } else { Ok(None) }
    }

    /// Reads a key and its colon, and remembers all from `start` for the next line.
    #[inline(always)]
    fn key_after(&mut self, start: usize, is_first: bool) -> Result<&'de str> {
        let key = self.string()?;
        self.expect(b':')?;
        self.peek();
        if let Some(lead) = self.leads.get_mut(self.keys_read) {
            *lead = Lead::new(self.text.as_bytes(), start..self.at, key, is_first);
        }
        self.keys_read += 1;
        Ok(key)
    }

    #[inline(always)]
    pub(super) fn string(&mut self) -> Result<&'de str> {
        let Some(text) = short_quoted(self.text, self.at) else { return self.any_string() };
        self.at += text.len() + 2;
        Ok(text)
    }

    #[inline(never)]
    fn any_string(&mut self) -> Result<&'de str> {
        self.expect(b'"')?;
        let (start, stop) = (self.at, self.next_stop(self.at));
        if self.byte(stop) != b'"' {
            return self.unescape();
        }
        self.at = stop + 1;
        Ok(&self.text[start..stop])
    }

    /// The next byte that does not stand for itself in a string.
    #[inline(always)]
    fn next_stop(&self, mut at: usize) -> usize {
        loop {
            let run = Lanes::new(self.bytes(at));
            let stops = run.equal(b'"').or(run.equal(b'\\')).or(run.between(0, 0x1F)).mask();
            if stops != 0 {
                return at + stops.trailing_zeros() as usize;
            }
            at += 16;
        }
    }

    /// Reads the rest of a string into the arena, so that it can be lent like any other.
    #[inline(never)]
    fn unescape(&mut self) -> Result<&'de str> {
        let (bytes, mut length) = (self.text.as_bytes(), 0);
        loop {
            let stop = self.next_stop(self.at);
            let plain = &bytes[self.at..stop];
            self.arena.free()[length..][..plain.len()].copy_from_slice(plain);
            length += plain.len();
            if self.byte(stop) == b'"' {
                self.at = stop + 1;
                return self.arena.keep(length).map_or_else(|| self.decline(), Ok);
            }
            let Some((character, size)) = escape(&bytes[stop..]) else { return self.decline() };
            length += character.encode_utf8(&mut self.arena.free()[length..]).len();
            self.at = stop + size;
        }
    }

    /// Checks and passes one value.
    #[inline(always)]
    pub(super) fn skip_value(&mut self) -> Result<()> {
        match self.peek() {
            b'"' => self.skip_string(),
            b'n' => self.literal(b"null"),
            b't' => self.literal(b"true"),
            b'f' => self.literal(b"false"),
            b'[' | b'{' => self.skip_nested(),
            _ => self.skip_number(),
        }
    }

    #[inline(always)]
    fn skip_string(&mut self) -> Result<()> {
        if let Some(text) = short_quoted(self.text, self.at) {
            self.at += text.len() + 2;
            return Ok(());
        }
        let mut stop = self.next_stop(self.at + 1);
        while self.byte(stop) != b'"' {
            // Like serde_json, this lets half a surrogate pair pass in a value that nobody reads.
            let Some((_, size)) = code_unit(&self.text.as_bytes()[stop..]) else { return self.decline() };
            stop = self.next_stop(stop + size);
        }
        self.at = stop + 1;
        Ok(())
    }

    #[inline(never)]
    fn skip_nested(&mut self) -> Result<()> {
        let (open, close) = if self.byte(self.at) == b'{' { (b'{', b'}') } else { (b'[', b']') };
        self.open(open)?;
        let mut is_first = true;
        loop {
            let is_first = std::mem::take(&mut is_first);
            let has_next = if open == b'{' {
                self.next_key(is_first)?.is_some()
            } else {
                self.has_next(is_first, close)?
            };
            if !has_next {
                return self.close(close);
            }
            self.skip_value()?;
        }
    }

    /// Passes one value and returns its text.
    #[inline(never)]
    pub(super) fn raw_value(&mut self) -> Result<&'de str> {
        let start = self.at;
        self.skip_value()?;
        Ok(&self.text[start..self.at])
    }
}

/// The character that `bytes` start with an escape for, and the length of that escape.
pub(super) fn escape(bytes: &[u8]) -> Option<(char, usize)> {
    let (unit, size) = code_unit(bytes)?;
    if let Some(character) = char::from_u32(unit.into()) {
        return Some((character, size));
    }
    let (low, low_size) = code_unit(&bytes[size..])?;
    Some((char::decode_utf16([unit, low]).next()?.ok()?, size + low_size))
}

fn code_unit(bytes: &[u8]) -> Option<(u16, usize)> {
    let byte = match bytes.strip_prefix(b"\\")? {
        [byte @ (b'"' | b'\\' | b'/'), ..] => *byte,
        [b'b', ..] => 0x08,
        [b'f', ..] => 0x0C,
        [b'n', ..] => b'\n',
        [b'r', ..] => b'\r',
        [b't', ..] => b'\t',
        [b'u', rest @ ..] => {
            let add = |unit: u16, digit: &u8| Some(unit << 4 | char::from(*digit).to_digit(16)? as u16);
            return Some((rest.get(..4)?.iter().try_fold(0, add)?, 6));
        }
        _ => return None,
    };
    Some((byte.into(), 2))
}
