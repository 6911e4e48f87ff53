//! What a table's columns can hold, in terms that all databases share.

use std::ops::RangeInclusive;

pub(super) const DAY_MICROS: i64 = 86_400_000_000;
/// The years 1 to 9999, less the last day, which not every zone can show.
pub(super) const COMMON_ERA: RangeInclusive<i64> = -62_135_596_800_000_000..=253_402_207_200_000_000;

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub(super) name: String,
    /// Its type, as the table spells it.
    pub(super) declared: String,
    pub(super) kind: Kind,
    pub(super) is_nullable: bool,
    /// Whether the database alone may set it.
    pub(super) is_generated: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    /// SQLite's columns of no fixed type. With `converts`, text that looks like a number would become one.
    Any {
        converts: bool,
    },
    Bool,
    Integer(RangeInclusive<i128>),
    Float {
        is_single: bool,
        has_infinity: bool,
        has_nan: bool,
    },
    /// How many digits it has, and how many of them follow the point, if that is limited.
    Decimal(Option<(i64, i64)>),
    Text {
        chars: usize,
        bytes: usize,
        has_nul: bool,
    },
    Bytes(usize),
    /// In microseconds. A date is a time whose `step` is a day.
    Time {
        step: i64,
        range: RangeInclusive<i64>,
    },
    /// With `converts`, as in SQLite, a document that is only a number would become an integer or a double.
    Json {
        converts: bool,
    },
    Array(Box<Kind>),
    /// The server parses it from text. It would round a fraction of more `digits`.
    Parsed {
        digits: usize,
    },
}

impl Kind {
    pub(super) const PARSED: Self = Self::Parsed { digits: usize::MAX };

    pub(super) fn integer(bits: u32, is_signed: bool) -> Self {
        Self::Integer(if is_signed {
            -(1 << (bits - 1))..=(1 << (bits - 1)) - 1
        } else {
            0..=(1 << bits) - 1
        })
    }

    /// With so many `digits` after the second.
    pub(super) fn time(digits: u32, range: RangeInclusive<i64>) -> Self {
        Self::Time { step: 10_i64.pow(6 - digits.min(6)), range }
    }
}

/// The item that is called `name`, or else that is but for case.
pub(super) fn find<'a>(names: impl Iterator<Item = &'a str> + Clone, name: &str) -> Option<usize> {
    let exact = names.clone().position(|known| known == name);
    exact.or_else(|| { names }.position(|known| known.eq_ignore_ascii_case(name)))
}

/// Names for an error.
pub(super) fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
