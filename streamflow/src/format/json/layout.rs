//! Tells JSON Lines from an array of records, and from values that span lines.
//!
//! A verdict rests only on bytes that have arrived, and no later byte could change it.

use crate::format::Ending;
use crate::format::outline::Outline;
use serde::{Deserialize, Serialize};

/// A first line of this size is taken for the only one, if only the next could tell.
const LONG_LINE: usize = 8 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    #[default]
    Lines,
    /// Each value is a record, and may span lines.
    Values,
    /// Each element of each array is a record.
    Arrays,
    /// The same, chosen before the end of the first line. A second array shows that it may have been wrong.
    OneArray,
}

/// The layout of an input that begins with `start`, unless it takes more to tell.
pub(super) fn detect(start: &[u8], record: &Outline, ending: Ending) -> Option<Layout> {
    let is_all = ending != Ending::Open;
    let text = start.trim_ascii_start();
    if !matches!(text.first(), Some(b'[' | b'{')) {
        return (is_all || !text.is_empty()).then_some(Layout::Lines);
    }
    let mut tokens = text.iter().filter(|byte| !byte.is_ascii_whitespace());
    let mut depth = 0;
    let Some(&first) = tokens.find(|&&byte| {
        depth += usize::from(byte == b'[');
        byte != b'['
    }) else {
        return is_all.then_some(Layout::Lines);
    };
    let depth = depth - usize::from(first == b']');
    let fits_whole = accepts(record, depth, first);
    let is_list = matches!(record.present(), Outline::List(_) | Outline::Tuple(_));
    let fits_elements = match depth.checked_sub(1) {
        Some(depth) => accepts(record, depth, first),
        None => first == b']' && !matches!(record.present(), Outline::List(_)),
    };
    if fits_elements && !fits_whole {
        return Some(Layout::Arrays);
    }

    let (line, rest) = match memchr::memchr(b'\n', &text[..text.len().min(LONG_LINE)]) {
        Some(end) => (text[..end].trim_ascii_end(), &text[end + 1..]),
        None if fits_elements && !is_list && (text.len() >= LONG_LINE || ending == Ending::Overlong) => {
            return Some(Layout::OneArray);
        }
        None if is_all || text.len() >= LONG_LINE => (text.trim_ascii_end(), &[][..]),
        None if !fits_elements && text.trim_ascii_end().len() > 1 => {
            return Some(Layout::Lines);
        }
        None => return None,
    };
    let next = rest.trim_ascii_start().first();
    if !fits_elements {
        // A lone bracket could also be a line that was cut short.
        let continues = matches!(rest.first(), Some(b' ' | b'\t' | b'"'));
        return match line.len() {
            1 if continues => Some(Layout::Values),
            1 if rest.is_empty() && !is_all => None,
            _ => Some(Layout::Lines),
        };
    }
    match (line.last(), next) {
        (Some(b'[' | b'{' | b','), _) => Some(Layout::Arrays),
        (Some(b']'), _) if is_list => Some(Layout::Lines),
        (_, Some(b',' | b']')) => Some(Layout::Arrays),
        (_, Some(_)) => Some(Layout::Lines),
        (_, None) => is_all.then_some(if is_list { Layout::Lines } else { Layout::Arrays }),
    }
}

/// Whether a `record` can start with `depth` opening brackets and then `first`. A `]` is an empty array.
fn accepts(record: &Outline, depth: usize, first: u8) -> bool {
    let Some(depth) = depth.checked_sub(1) else {
        return match first {
            _ if *record.present() == Outline::Any => true,
            b'n' => true,
            b']' => matches!(record.present(), Outline::List(_)),
            b'{' => matches!(record.present(), Outline::Struct(..) | Outline::Map(_) | Outline::Enum),
            b'"' => matches!(record.present(), Outline::Word | Outline::Time | Outline::Enum),
            b't' | b'f' => *record.present() == Outline::Word,
            b'-' | b'0'..=b'9' => {
                matches!(record.present(), Outline::Integer | Outline::Float | Outline::Time)
            }
            _ => false,
        };
    };
    match record.present() {
        Outline::Any => true,
        Outline::List(element) => accepts(element, depth, first),
        Outline::Tuple(elements) => elements.first().is_some_and(|element| accepts(element, depth, first)),
        // serde reads a struct from an array of its fields.
        Outline::Struct(_, fields) => {
            fields.first().is_some_and(|field| accepts(&field.outline, depth, first))
        }
        _ => false,
    }
}
