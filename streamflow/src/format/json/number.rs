//! JSON numbers, read eight digits at a time. Floats are rounded exactly.

use super::scanner::{Result, Scanner};
use crate::text::lanes::{Lanes, chunk};

/// A number, sorted as serde_json sorts it.
pub(super) enum Number {
    Unsigned(u64),
    Negative(i64),
    Float(f64),
}

pub(in crate::format) const POWERS_OF_TEN: [u64; 16] = {
    let mut powers = [1; 16];
    let mut i = 1;
    while i < powers.len() {
        powers[i] = 10 * powers[i - 1];
        i += 1;
    }
    powers
};

impl Scanner<'_> {
    /// Reads a number. With `SINGLE`, a float is rounded to an `f32`, since rounding twice can differ.
    #[inline(always)]
    pub(super) fn number<const SINGLE: bool>(&mut self) -> Result<Number> {
        if let Some(bytes) = chunk::<16>(self.text.as_bytes(), self.at) {
            let (value, length) = digits(bytes);
            if (1..16).contains(&length) && (bytes[0] != b'0' || length == 1) && !continues(bytes[length]) {
                self.at += length;
                return Ok(Number::Unsigned(value));
            }
        }
        self.signed_or_decimal(SINGLE)
    }

    #[inline(never)]
    fn signed_or_decimal(&mut self, single: bool) -> Result<Number> {
        let negative = self.peek() == b'-';
        let start = self.at + usize::from(negative);
        let (whole, length) = digits(&self.bytes(start));
        let end = start + length;
        if (1..16).contains(&length) && (self.byte(start) != b'0' || length == 1) {
            if !continues(self.byte(end)) && (whole != 0 || !negative) {
                self.at = end;
                return Ok(if negative {
                    Number::Negative(-(whole as i64))
                } else {
                    Number::Unsigned(whole)
                });
            }
            let (fraction, places) = digits(&self.bytes(end + 1));
            let is_short_decimal = self.byte(end) == b'.' && places > 0 && length + places < 16;
            if is_short_decimal && !single && !continues(self.byte(end + 1 + places)) {
                self.at = end + 1 + places;
                // Both operands are exact below 2^53, so the division is the only rounding.
                let scale = POWERS_OF_TEN[places];
                let value = (whole * scale + fraction) as i64 as f64 / scale as i64 as f64;
                return Ok(Number::Float(if negative { -value } else { value }));
            }
        }
        self.any_number(single)
    }

    fn any_number(&mut self, single: bool) -> Result<Number> {
        let start = self.at;
        self.skip_number()?;
        let text = &self.text[start..self.at];
        if !text.bytes().any(continues) {
            if let Ok(value) = text.parse() {
                return Ok(Number::Unsigned(value));
            } else if let Ok(value @ ..0) = text.parse() {
                return Ok(Number::Negative(value));
            }
        }
        match if single { text.parse::<f32>().map(f64::from) } else { text.parse() } {
            Ok(value) if value.is_finite() => Ok(Number::Float(value)),
            _ => self.decline(),
        }
    }

    #[inline(always)]
    pub(super) fn skip_number(&mut self) -> Result<()> {
        let start = self.at + usize::from(self.byte(self.at) == b'-');
        let mut end = self.skip_digits(start)?;
        if self.byte(start) == b'0' && end > start + 1 {
            return self.decline();
        }
        if self.byte(end) == b'.' {
            end = self.skip_digits(end + 1)?;
        }
        if self.byte(end) | 0x20 == b'e' {
            end = self.skip_digits(end + 1 + usize::from(matches!(self.byte(end + 1), b'+' | b'-')))?;
        }
        self.at = end;
        Ok(())
    }

    /// The end of the one or more digits at `start`.
    #[inline(always)]
    fn skip_digits(&mut self, start: usize) -> Result<usize> {
        let mut end = start;
        loop {
            let length = Lanes::new(self.bytes(end)).between(b'0', b'9').mask().trailing_ones() as usize;
            end += length;
            if length < 16 {
                return if end > start { Ok(end) } else { self.decline() };
            }
        }
    }
}

/// The value and the count of the digits that `bytes` start with.
#[inline(always)]
fn digits(bytes: &[u8; 16]) -> (u64, usize) {
    let (halves, _) = bytes.as_chunks();
    let (high, length) = leading_digits(halves[0]);
    if length < 8 {
        return (high, length);
    }
    let (low, length) = leading_digits(halves[1]);
    (high * POWERS_OF_TEN[length] + low, 8 + length)
}

/// Whether `byte` starts a fraction or an exponent.
#[inline(always)]
fn continues(byte: u8) -> bool {
    matches!(byte, b'.' | b'e' | b'E')
}

#[inline(always)]
fn leading_digits(bytes: [u8; 8]) -> (u64, usize) {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let values = u64::from_le_bytes(bytes) ^ (EACH * 0x30);
    // A carry can spoil only the bytes after the first that is not a digit.
    let others = (values.wrapping_add(EACH * 0x76) | values) & (EACH * 0x80);
    let length = others.trailing_zeros() / 8;
    // Shifting pads with leading zeros. Neighbours then merge into pairs, fours and the whole.
    let ones = values.unbounded_shl(64 - 8 * length);
    let pairs = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32, length as usize)
}
