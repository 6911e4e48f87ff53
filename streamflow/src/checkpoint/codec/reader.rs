//! Turns bytes into tokens. It borrows from its input, so no length in that can make it allocate.

use super::MAX_DEPTH;
use super::mismatch::Mismatch;
use super::tag::{self, Numbers};

/// Leaves room for the type that reads to have wrapped every level in an `Option`.
const MAX_READ_DEPTH: usize = 2 * MAX_DEPTH + 1;

/// A whole value, or the start of one that holds others.
#[derive(Clone, Copy)]
pub(super) enum Token<'a> {
    Unit,
    Bool(bool),
    Unsigned(u128),
    Signed(i128),
    F32(f32),
    F64(f64),
    Char(char),
    Text(&'a str),
    Bytes(&'a [u8]),
    None,
    Some,
    Sequence,
    Map,
    UnitVariant(&'a str),
    Variant(&'a str),
}

#[derive(Clone)]
pub(super) struct Reader<'a> {
    rest: &'a [u8],
    names: Vec<&'a str>,
    depth: usize,
    /// How many values the types that were read had no place for.
    pub(super) ignored: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Position<'a> {
    rest: &'a [u8],
    names: usize,
}

impl<'a> Reader<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, names: Vec::new(), depth: 0, ignored: 0 }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline]
    pub(super) fn position(&self) -> Position<'a> {
        Position { rest: self.rest, names: self.names.len() }
    }

    pub(super) fn rewind(&mut self, position: Position<'a>) {
        self.rest = position.rest;
        self.names.truncate(position.names);
    }

    /// Consumes `tag` if it comes next.
    #[inline]
    pub(super) fn eat(&mut self, tag: u8) -> bool {
        let is_next = self.rest.first() == Some(&tag);
        if is_next {
            self.rest = &self.rest[1..];
        }
        is_next
    }

    /// Reads one level further in.
    #[inline]
    pub(super) fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Mismatch>,
    ) -> Result<T, Mismatch> {
        if self.depth == MAX_READ_DEPTH {
            return Err(Mismatch::new("the stored value is nested too deeply for this type"));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    #[inline]
    pub(super) fn token(&mut self) -> Result<Token<'a>, Mismatch> {
        match self.rest.first() {
            Some(&next) if tag::UNSIGNED.has(next) => self.number(tag::UNSIGNED).map(Token::Unsigned),
            Some(&next) if tag::SIGNED.has(next) => {
                let zigzag = self.number(tag::SIGNED)?;
                Ok(Token::Signed((zigzag >> 1) as i128 ^ -((zigzag & 1) as i128)))
            }
            _ if self.is_at_text() => self.text_or_name().map(Token::Text),
            _ => self.other_token(),
        }
    }

    /// Reads a number of this `kind`, if one of at most a word comes next and `convert` takes it. It may refuse any.
    #[inline(always)]
    pub(super) fn word<T>(&mut self, kind: Numbers, convert: impl FnOnce(u64) -> Option<T>) -> Option<T> {
        let [tag, bytes @ ..] = *self.rest.first_chunk::<9>()?;
        let (width, number) = match usize::from(tag.wrapping_sub(kind.wide)) + 1 {
            width @ ..=8 => (width, u64::from_le_bytes(bytes) & u64::MAX >> (64 - 8 * width)),
            _ if (kind.small..=kind.last_small).contains(&tag) => (0, u64::from(tag - kind.small)),
            _ => return None,
        };
        convert(number).inspect(|_| self.rest = &self.rest[1 + width..])
    }

    fn other_token(&mut self) -> Result<Token<'a>, Mismatch> {
        let [tag] = self.array()?;
        Ok(match tag {
            tag::UNIT => Token::Unit,
            tag::FALSE => Token::Bool(false),
            tag::TRUE => Token::Bool(true),
            tag::F32 => Token::F32(f32::from_le_bytes(self.array()?)),
            tag::F64 => Token::F64(f64::from_le_bytes(self.array()?)),
            tag::CHAR => {
                let code = u32::try_from(self.number(tag::UNSIGNED)?).ok();
                Token::Char(code.and_then(char::from_u32).ok_or_else(|| Mismatch::damaged("a bad `char`"))?)
            }
            tag::BYTES => Token::Bytes(self.counted(tag::UNSIGNED)?),
            tag::NONE => Token::None,
            tag::SOME => Token::Some,
            tag::SEQUENCE => Token::Sequence,
            tag::MAP => Token::Map,
            tag::UNIT_VARIANT => Token::UnitVariant(self.text_or_name()?),
            tag::VARIANT => Token::Variant(self.text_or_name()?),
            _ => return Err(Mismatch::damaged("a value is missing")),
        })
    }

    #[inline]
    pub(super) fn is_at_text(&self) -> bool {
        self.rest
            .first()
            .is_some_and(|&next| tag::TEXT.has(next) || tag::NAME.has(next) || next == tag::NEW_NAME)
    }

    fn text_or_name(&mut self) -> Result<&'a str, Mismatch> {
        if self.eat(tag::NEW_NAME) {
            let name = self.text()?;
            self.names.push(name);
            Ok(name)
        } else if self.rest.first().is_some_and(|&next| tag::NAME.has(next)) {
            let index = usize::try_from(self.number(tag::NAME)?).unwrap_or(usize::MAX);
            self.names.get(index).copied().ok_or_else(|| Mismatch::damaged("an unknown name"))
        } else {
            self.text()
        }
    }

    pub(super) fn text(&mut self) -> Result<&'a str, Mismatch> {
        str::from_utf8(self.counted(tag::TEXT)?).map_err(|_| Mismatch::damaged("text is not UTF-8"))
    }

    fn counted(&mut self, kind: Numbers) -> Result<&'a [u8], Mismatch> {
        let length = usize::try_from(self.number(kind)?).unwrap_or(usize::MAX);
        self.slice(length)
    }

    #[inline]
    fn number(&mut self, kind: Numbers) -> Result<u128, Mismatch> {
        let [tag] = self.array()?;
        if !kind.has(tag) {
            return Err(Mismatch::damaged("a number is missing"));
        }
        if tag <= kind.last_small {
            return Ok((tag - kind.small).into());
        }
        let (width, word) = (usize::from(tag - kind.wide) + 1, self.rest.first_chunk().copied());
        let bytes = self.slice(width)?;
        // Reading all eight bytes and dropping those of the next value beats a loop of varying length.
        if let (Some(word), ..=8) = (word, width) {
            return Ok((u64::from_le_bytes(word) & u64::MAX >> (64 - 8 * width)).into());
        }
        Ok(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u128::from(byte)))
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], Mismatch> {
        Ok(self.slice(N)?.try_into().expect("the slice has the length that was asked for"))
    }

    #[inline]
    fn slice(&mut self, length: usize) -> Result<&'a [u8], Mismatch> {
        self.rest.split_off(..length).ok_or_else(|| Mismatch::damaged("it ends too soon"))
    }
}
