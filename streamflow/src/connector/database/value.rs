//! One cell of a row, and its form as bytes, which checkpoints keep.
//!
//! That is a tag, and then nothing, eight bytes, or a length in four bytes and so many more.

use crate::time::Timestamp;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// A [`Timestamp`], until its column has given it a type.
    Millis(i64),
    /// Microseconds since 1970 began in UTC.
    Time(i64),
    /// The same, from a column that has no time zone.
    LocalTime(i64),
    /// A number that neither `Int` nor `Float` can hold.
    Decimal(&'a str),
    Text(&'a str),
    /// Text that is never JSON source: the name of a variant, or the string in a `serde_json::Value`.
    Word(&'a str),
    Json(&'a str),
    Bytes(&'a [u8]),
}

const NULL: u8 = 0;
const BOOL: u8 = 1;
const INT: u8 = 2;
const FLOAT: u8 = 3;
const MILLIS: u8 = 4;
const TIME: u8 = 5;
const LOCAL_TIME: u8 = 6;
pub(super) const DECIMAL: u8 = 7;
pub(super) const TEXT: u8 = 8;
const WORD: u8 = 9;
pub(super) const JSON: u8 = 10;
const BYTES: u8 = 11;

/// No database takes a longer value.
pub(super) const MAX_BYTES: usize = 1 << 30;

#[inline(always)]
fn put_word(tag: u8, word: i64, out: &mut Vec<u8>) {
    let mut bytes = [tag; 9];
    bytes[1..].copy_from_slice(&word.to_le_bytes());
    out.extend_from_slice(&bytes);
}

/// Text that is not UTF-8 is taken back as bytes.
#[inline(always)]
pub(super) fn put_bytes(tag: u8, bytes: &[u8], out: &mut Vec<u8>) {
    let mut head = [tag; 5];
    head[1..].copy_from_slice(&(bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(&head);
    out.extend_from_slice(bytes);
}

/// Puts the length of what `write` appends in front of it.
#[inline]
pub(super) fn sized<R>(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> R) -> R {
    out.extend_from_slice(&[0; 4]);
    let start = out.len();
    let outcome = write(out);
    let length = (out.len() - start) as u32;
    out[start - 4..start].copy_from_slice(&length.to_le_bytes());
    outcome
}

/// Takes what [`sized`] wrote.
#[inline(always)]
pub(super) fn take_sized<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let (length, rest) = bytes.split_first_chunk().expect("a length is whole");
    let (taken, rest) = rest.split_at(u32::from_le_bytes(*length) as usize);
    *bytes = rest;
    taken
}

/// What follows the first value.
#[inline(always)]
pub(super) fn skip(bytes: &[u8]) -> &[u8] {
    let mut rest = &bytes[1..];
    match bytes[0] {
        NULL => {}
        BOOL..DECIMAL => rest = &rest[8..],
        _ => drop(take_sized(&mut rest)),
    }
    rest
}

/// Takes the next value if it is text, without the cost of checking that it is UTF-8.
#[inline(always)]
pub(super) fn take_text<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    *bytes = bytes.strip_prefix(&[TEXT])?;
    Some(take_sized(bytes))
}

#[inline(always)]
pub(super) fn is_null(bytes: &[u8]) -> bool {
    bytes[0] == NULL
}

impl<'a> Value<'a> {
    #[inline(always)]
    pub(super) fn put(self, out: &mut Vec<u8>) {
        match self {
            Self::Null => out.push(NULL),
            Self::Bool(value) => put_word(BOOL, value.into(), out),
            Self::Int(value) => put_word(INT, value, out),
            Self::Float(value) => put_word(FLOAT, value.to_bits().cast_signed(), out),
            Self::Millis(millis) => put_word(MILLIS, millis, out),
            Self::Time(micros) => put_word(TIME, micros, out),
            Self::LocalTime(micros) => put_word(LOCAL_TIME, micros, out),
            Self::Decimal(text) => put_bytes(DECIMAL, text.as_bytes(), out),
            Self::Text(text) => put_bytes(TEXT, text.as_bytes(), out),
            Self::Word(text) => put_bytes(WORD, text.as_bytes(), out),
            Self::Json(text) => put_bytes(JSON, text.as_bytes(), out),
            Self::Bytes(bytes) => put_bytes(BYTES, bytes, out),
        }
    }

    #[inline(always)]
    pub(super) fn take(bytes: &mut &'a [u8]) -> Self {
        let tag = *bytes.split_off_first().expect("a row has a value for each column");
        if tag == NULL {
            return Self::Null;
        } else if tag < DECIMAL {
            let (word, rest) = bytes.split_first_chunk().expect("a number is whole");
            let word = i64::from_le_bytes(*word);
            *bytes = rest;
            return match tag {
                INT => Self::Int(word),
                FLOAT => Self::Float(f64::from_bits(word.cast_unsigned())),
                BOOL => Self::Bool(word != 0),
                MILLIS => Self::Millis(word),
                TIME => Self::Time(word),
                _ => Self::LocalTime(word),
            };
        }
        let content = take_sized(bytes);
        match (tag, (tag != BYTES).then(|| simdutf8::basic::from_utf8(content).ok()).flatten()) {
            (_, None) => Self::Bytes(content),
            (TEXT, Some(text)) => Self::Text(text),
            (DECIMAL, Some(text)) => Self::Decimal(text),
            (WORD, Some(text)) => Self::Word(text),
            (_, Some(text)) => Self::Json(text),
        }
    }

    #[inline(always)]
    pub(super) fn first(mut bytes: &'a [u8]) -> Self {
        Self::take(&mut bytes)
    }

    pub(super) fn all(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || (!bytes.is_empty()).then(|| Self::take(&mut bytes)))
    }

    /// Names it in an error.
    #[cold]
    pub(super) fn describe(self) -> String {
        let start = |text: &str| match text.char_indices().nth(40) {
            Some((end, _)) => format!("{:?}..", &text[..end]),
            None => format!("{text:?}"),
        };
        match self {
            Self::Text(text) | Self::Word(text) => format!("the text {}", start(text)),
            Self::Json(text) => format!("the JSON {}", start(text)),
            Self::Bytes(bytes) => format!("{} bytes", bytes.len()),
            Self::Millis(_) | Self::Time(_) | Self::LocalTime(_) => format!("the time {self}"),
            _ => self.to_string(),
        }
    }
}

/// The double that is written as `single` is, so that `0.1f32` stays 0.1.
pub(super) fn widen(single: f32) -> f64 {
    let written = ryu::Buffer::new().format(single).parse().ok();
    written.filter(|&double: &f64| double as f32 == single).unwrap_or(single.into())
}

/// As databases parse it.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Null => f.write_str("NULL"),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => f.write_str(itoa::Buffer::new().format(value)),
            Self::Float(value) => f.write_str(ryu::Buffer::new().format(value)),
            // With a fixed width, times sort as text.
            Self::Millis(millis) => match jiff::Timestamp::from_millisecond(millis) {
                Ok(time) => write!(f, "{time:.3}"),
                Err(_) => Timestamp::from_millis(millis).fmt(f),
            },
            Self::Time(micros) | Self::LocalTime(micros) => match jiff::Timestamp::from_microsecond(micros) {
                Ok(time) if matches!(self, Self::Time(_)) => time.fmt(f),
                Ok(time) => jiff::tz::Offset::UTC.to_datetime(time).fmt(f),
                Err(_) => write!(f, "{micros} microseconds after 1970"),
            },
            Self::Decimal(text) | Self::Text(text) | Self::Word(text) | Self::Json(text) => f.write_str(text),
            Self::Bytes(bytes) => {
                f.write_str("\\x")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
            }
        }
    }
}
