//! Numbers as people write them: `1.234,5`, `1 234`, `(12)`, or `3.0` for an integer.
//!
//! Text is read once with each decimal mark. If both work and differ, only the rest of the input can tell.

use crate::format::json::POWERS_OF_TEN;
use arrayvec::ArrayString;
use serde::{Deserialize, Serialize};

/// A number as Rust parses it.
pub(super) type Plain = ArrayString<96>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Decimal {
    Point,
    Comma,
}

/// What is known of how a row spells its numbers.
#[derive(Clone, Copy)]
pub(super) struct Notation {
    pub(super) decimal: Option<Decimal>,
    /// Whether `1.234` can be 1234: the user has said so, or the separator is a semicolon.
    pub(super) allows_thousands_points: bool,
}

pub(super) enum Unread {
    NoNumber,
    Ambiguous,
    /// It has the other decimal mark than this, which the input has.
    Contradicts(Decimal),
}

/// What a cell says about the decimal mark.
pub(super) enum Clue {
    Doubt,
    Shows(Decimal),
}

impl Notation {
    /// Whether what Rust parses as a float is one.
    #[inline]
    pub(super) fn is_plain(self) -> bool {
        self.decimal.map_or(!self.allows_thousands_points, |decimal| decimal == Decimal::Point)
    }

    /// A short cut for the usual float: at most 15 digits, with the input's decimal mark.
    #[inline]
    pub(super) fn short_decimal(self, text: &str) -> Option<f64> {
        let is_negative = text.starts_with('-');
        let digits = text
            .as_bytes()
            .get(usize::from(is_negative)..)
            .filter(|digits| (1..=15).contains(&digits.len()))?;
        let mark = match self.decimal {
            Some(Decimal::Comma) => b',',
            _ if self.is_plain() => b'.',
            _ => return None,
        };
        let (mut value, mut point) = (0, None);
        for (at, &byte) in digits.iter().enumerate() {
            match byte {
                b'0'..=b'9' => value = 10 * value + i64::from(byte - b'0'),
                _ if byte == mark && point.is_none() && at > 0 => point = Some(at + 1),
                _ => return None,
            }
        }
        // Both operands are exact below 2^53, so the division is the only rounding.
        let value = value as f64 / POWERS_OF_TEN[digits.len() - point.unwrap_or(digits.len())] as i64 as f64;
        Some(if is_negative { -value } else { value })
    }

    pub(super) fn read(self, text: &str, is_integer: bool) -> Result<Plain, Unread> {
        let (plain, _) = self.choose(text, is_integer)?;
        if is_integer { whole(&plain).ok_or(Unread::NoNumber) } else { Ok(plain) }
    }

    pub(super) fn clue(self, text: &str, is_integer: bool) -> Option<Clue> {
        if text.bytes().all(|byte| byte != b'.' && byte != b',') {
            return None;
        }
        match self.choose(text, is_integer) {
            Ok((plain, decimal)) if !is_integer || whole(&plain).is_some() => Some(Clue::Shows(decimal)),
            Err(Unread::Ambiguous) => Some(Clue::Doubt),
            _ => None,
        }
    }

    fn choose(self, text: &str, is_integer: bool) -> Result<(Plain, Decimal), Unread> {
        use Decimal::{Comma, Point};
        if let Some(decimal) = self.decimal.filter(|_| self.allows_thousands_points)
            && let Some(plain) = with_mark(text, decimal)
        {
            return Ok((plain, decimal));
        }
        match (with_mark(text, Point), with_mark(text, Comma), self.decimal) {
            (None, None, _) => Err(Unread::NoNumber),
            (Some(_), None, Some(Comma)) if self.allows_thousands_points => Err(Unread::Contradicts(Comma)),
            (None, Some(_), Some(Point)) => Err(Unread::Contradicts(Point)),
            (Some(point), None, _) | (Some(point), _, Some(Point)) => Ok((point, Point)),
            (None, Some(comma), _) => Ok((comma, Comma)),
            (Some(point), Some(comma), _) if point == comma => Ok((point, Point)),
            (_, Some(comma), Some(Comma)) if text.contains(',') => Ok((comma, Comma)),
            (Some(point), _, None) if self.is_plain() && !is_integer && text.contains('.') => {
                Ok((point, Point))
            }
            _ => Err(Unread::Ambiguous),
        }
    }
}

pub(super) fn is_number(text: &str) -> bool {
    [Decimal::Point, Decimal::Comma].into_iter().any(|decimal| with_mark(text, decimal).is_some())
}

/// The number that `text` is if its decimal mark is `decimal`.
fn with_mark(text: &str, decimal: Decimal) -> Option<Plain> {
    let text = text.trim();
    let negative = (text.strip_prefix(['-', '\u{2212}']))
        .or_else(|| text.strip_suffix('-'))
        .or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    let text = negative.or_else(|| text.strip_prefix('+')).unwrap_or(text);
    let (text, exponent) =
        text.split_at(text.bytes().position(|byte| byte | 0x20 == b'e').unwrap_or(text.len()));
    let mark = if decimal == Decimal::Point { b'.' } else { b',' };
    let (whole, fraction) = text.split_at(text.bytes().position(|byte| byte == mark).unwrap_or(text.len()));
    let digits = fraction.get(1..).unwrap_or_default();
    let is_exponent = exponent.is_empty() || exponent[1..].parse::<i16>().is_ok();
    if !is_exponent || !is_digits(digits) || whole.len() + digits.len() == 0 {
        return None;
    }
    let mut plain = Plain::new();
    plain.try_push_str(if negative.is_some() { "-" } else { "" }).ok()?;
    match whole.chars().find(|letter| !letter.is_ascii_digit()) {
        None => plain.try_push_str(whole).ok()?,
        Some(gap) if exponent.is_empty() && is_grouped(whole, gap) => {
            whole.split(gap).try_for_each(|group| plain.try_push_str(group)).ok()?;
        }
        Some(_) => return None,
    }
    let point = if fraction.is_empty() { "" } else { "." };
    [point, digits, exponent].into_iter().try_for_each(|part| plain.try_push_str(part)).ok()?;
    Some(plain)
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `gap` sets off thousands in `whole`. India has pairs before the last three digits.
fn is_grouped(whole: &str, gap: char) -> bool {
    let mut groups = whole.split(gap);
    let (first, last) = (groups.next().unwrap_or_default(), groups.next_back().unwrap_or_default());
    let has_groups_of =
        |size| (1..=size).contains(&first.len()) && groups.clone().all(|group| group.len() == size);
    matches!(gap, ',' | '.' | ' ' | '\'' | '\u{2019}' | '\u{A0}' | '\u{202F}' | '\u{2009}')
        && whole.split(gap).all(is_digits)
        && !first.starts_with('0')
        && last.len() == 3
        && (has_groups_of(3) || gap == ',' && has_groups_of(2))
}

/// The digits of `plain`, if it is exactly an integer.
fn whole(plain: &str) -> Option<Plain> {
    let (sign, plain) = plain.split_at(usize::from(plain.starts_with('-')));
    let (mantissa, exponent) = plain.split_once(['e', 'E']).unwrap_or((plain, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let shift: usize = exponent.parse().ok()?;
    // Excel rounds numbers of twelve digits or more, such as ids, to `1.23457E+11`. Those digits are lost.
    if shift > fraction.len() && shift >= 11 && !fraction.is_empty() {
        return None;
    }
    let (moved, rest) = fraction.split_at(shift.min(fraction.len()));
    let zeros = std::iter::repeat_n("0", shift - moved.len());
    let mut digits = Plain::new();
    [sign, "0", whole, moved].into_iter().chain(zeros).try_for_each(|part| digits.try_push_str(part)).ok()?;
    rest.bytes().all(|digit| digit == b'0').then_some(digits)
}
