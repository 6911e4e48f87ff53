//! Finds the header row and the separator, by what the record type expects.
//!
//! Rows are judged in order, and each only once it is whole, so later bytes never change a verdict.

use super::Csv;
use super::dialect::{Dialect, unquoted};
use super::heading::{Heading, Layout};
use super::number::{Decimal, is_number};
use super::split::Splitter;
use crate::Error;
use crate::format::block::count_lines;
use crate::format::columns::{Columns, counts_up, field_of, is_alike};
use crate::format::outline::Outline;
use crate::format::{Block, Ending, misspelling};
use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

const SEPARATORS: [u8; 4] = *b",;\t|";

/// How many rows that are not empty may be searched for the header.
const MAX_ROWS: usize = 50;

const MAX_COLUMNS: usize = 1_000_000;

/// A row as one separator splits it.
struct Candidate {
    dialect: Dialect,
    names: Vec<String>,
    /// Where it is, line ending included, and how many lines come before it.
    span: Range<usize>,
    offset: u32,
    text: Vec<u8>,
    flaw: Option<&'static str>,
    /// How many of the record's fields it names.
    score: usize,
}

/// The number of bytes before the first record, and the layout unless the input has no rows.
type Found = (usize, Option<Layout>);

/// `None` if it takes more than `start` to tell.
pub(super) fn find(
    csv: &Arc<Csv>,
    block: &Block,
    start: &[u8],
    ending: Ending,
) -> Result<Option<Found>, Error> {
    let bytes = &*whole_lines(start, ending);
    let (mut rows, mut separator) = (Vec::<Candidate>::new(), csv.separator);
    let (mut at, mut offset, mut is_settled) = (0, 0, false);
    while !is_settled && let Some(length) = memchr::memchr(b'\n', &bytes[at..]) {
        let (line, mut end) = (&bytes[at..at + length], at + length + 1);
        let is_above = csv.header_line.is_some_and(|header| u64::from(offset) + 1 < header);
        let is_empty = line.iter().all(|&byte| byte.is_ascii_whitespace() || is_separator(byte, separator));
        if let Some(named) = separator_named_in(line).filter(|_| rows.is_empty()) {
            separator = separator.or(Some(named));
        } else if !is_above && (!is_empty || csv.header_line.is_some()) {
            let Some(row) = best_split(csv, separator, bytes, (at, offset), block, ending) else {
                return Ok(None);
            };
            is_settled = is_convincing(csv, &row) || rows.len() + 1 == MAX_ROWS;
            end = row.span.end;
            rows.push(row);
        }
        offset += count_lines(&bytes[at..end]) as u32;
        at = end;
    }
    if !is_settled && ending == Ending::Open {
        return Ok(None);
    }
    let likeliest = rows.iter().min_by_key(|row| (Reverse(row.score), row.score > 0 && row.names.len() == 1));
    let Some(row) = rows.last().filter(|row| is_convincing(csv, row)).or(likeliest) else {
        return match csv.header_line {
            Some(line) if !start.is_empty() => {
                Err(block.bad(0, b"", format_args!("`.header_line({line})` is beyond the input")).into())
            }
            _ if ending == Ending::Input => Ok(Some((start.len(), None))),
            _ => Err(block.bad(0, b"", "the input starts with too many empty lines").into()),
        };
    };
    let dialect =
        Dialect { trims: row.dialect.trims && (csv.trims.is_some() || is_padded(row)), ..row.dialect };
    let lines_above = bytes[..row.span.start].split(|&byte| byte == b'\n');
    let preamble = lines_above.map(|line| line.strip_suffix(b"\r").unwrap_or(line).to_vec());
    let preamble = preamble.filter(|line| !line.is_empty()).take(MAX_ROWS).collect();
    if let Some(names) = &csv.columns {
        let checked = misspelling::check(&Columns::new(names.clone()), &csv.record);
        checked.map_err(|cause| Error::setup(format!("in `.columns(..)`, {cause}")))?;
    }
    if !csv.has_header() {
        return Ok(Some((
            row.span.start,
            Some(Layout { preamble, ..Layout::new(dialect, csv.own_names()) }),
        )));
    }
    let names = csv.columns.clone().unwrap_or_else(|| row.names.clone());
    let layout = Layout { header: Some(row.text.clone()), preamble, ..Layout::new(dialect, names) };
    if csv.columns.is_none() {
        // An unreadable row is the likeliest reason that no field was found.
        let is_lost = row.score == 0 && matches!(*csv.record, Outline::Struct(..));
        for suspect in rows.iter().filter(|other| is_lost || other.span == row.span) {
            block.check(suspect.offset, &suspect.text)?;
        }
        if let Some(cause) = row.flaw.map(str::to_owned).or_else(|| objection(csv, row, &layout)) {
            return Err(block.bad(row.offset, &row.text, cause).into());
        }
    }
    Ok(Some((row.span.end.min(start.len()), Some(layout))))
}

fn whole_lines(start: &[u8], ending: Ending) -> Cow<'_, [u8]> {
    let whole = memchr::memrchr(b'\n', start).map_or(0, |last| last + 1);
    if ending == Ending::Open || whole == start.len() {
        start[..whole].into()
    } else {
        [start, b"\n"].concat().into()
    }
}

fn is_separator(byte: u8, known: Option<u8>) -> bool {
    known.map_or(SEPARATORS.contains(&byte), |separator| separator == byte)
}

/// Reads the line `sep=;`, with which Excel is told the separator.
fn separator_named_in(line: &[u8]) -> Option<u8> {
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    let line = line.strip_prefix(b"\"").and_then(|line| line.strip_suffix(b"\"")).unwrap_or(line);
    let (word, [separator, padding @ ..]) = line.split_at_checked(4)? else { return None };
    let is_padded = padding.iter().all(|byte| byte == separator || *byte == b' ');
    (word.eq_ignore_ascii_case(b"sep=") && is_padded && Csv::can_separate(char::from(*separator)))
        .then_some(*separator)
}

/// The row at `at`, split by the separator that suits the record best. `None` if the row may not be whole.
fn best_split(
    csv: &Csv,
    separator: Option<u8>,
    bytes: &[u8],
    (at, offset): (usize, u32),
    block: &Block,
    ending: Ending,
) -> Option<Candidate> {
    let (mut splits, mut space) = (Vec::new(), Vec::new());
    let usual = SEPARATORS.into_iter().filter(|_| separator.is_none());
    for separator in separator.into_iter().chain(usual) {
        let trims = csv.trims.unwrap_or(true) && separator != b' ';
        let dialect = Dialect { separator, trims, has_quotes: !csv.is_unquoted };
        let mut splitter =
            Splitter::new(&bytes[at..], &mut space, dialect, block.max_record_size, csv.verbatim);
        let row = splitter.next(MAX_COLUMNS)?;
        if splitter.has_run_out && ending == Ending::Open {
            return None;
        }
        let names: Vec<String> = splitter.cells.iter().map(|&name| name.to_owned()).collect();
        let flaw =
            row.flaw.or((row.width > MAX_COLUMNS).then_some("the header has more than a million columns"));
        let (span, score) = (at..bytes.len() - splitter.unread(), score(&csv.record, &names));
        splits.push(Candidate { dialect, names, span, offset, text: row.bytes.to_vec(), flaw, score });
    }
    let wanted = match csv.record.present() {
        _ if csv.columns.is_some() || !csv.has_header() => csv.own_names().len(),
        Outline::Tuple(elements) => elements.len(),
        Outline::Struct(..) | Outline::List(_) | Outline::Map(_) | Outline::Any => 2,
        _ => 1,
    };
    splits.into_iter().min_by_key(|split| {
        let (width, is_comma) = (split.names.len(), split.dialect.separator == b',');
        let fit = match () {
            // A lone cell with a decimal comma is not two cells.
            () if is_comma && wanted == 1 && csv.decimal == Some(Decimal::Comma) => 0,
            // Data has commas in it far more often than other separators, and names have neither.
            () if !csv.has_header() && width == wanted && width > 1 => usize::MAX - usize::from(is_comma),
            () if is_comma && width >= wanted && wanted > 0 => usize::MAX - 2,
            () => width,
        };
        let score = if csv.has_header() && csv.columns.is_none() { split.score } else { 0 };
        (Reverse(score), split.flaw.is_some(), Reverse(fit))
    })
}

fn score(record: &Outline, names: &[String]) -> usize {
    match record.present() {
        Outline::Struct(all, fields) => {
            let named: Vec<_> = names.iter().filter_map(|name| Some(field_of(name, all)?.field)).collect();
            fields.iter().filter(|field| named.iter().any(|name| field.names.contains(name))).count()
        }
        Outline::Map(Some(field)) => usize::from(names.iter().any(|name| is_alike(name, field))),
        _ => 0,
    }
}

/// Whether `row` is the header, whatever follows. A title or a note may name one field by chance.
fn is_convincing(csv: &Csv, row: &Candidate) -> bool {
    let width = row.names.len();
    match csv.record.present() {
        _ if !csv.has_header() || csv.header_line.is_some() => true,
        Outline::Struct(_, fields) if !fields.is_empty() => {
            let required = fields.iter().filter(|field| !field.outline.is_optional()).count();
            row.score > 1 || row.score == 1 && required <= 1 && (width > 1 || fields.len() == 1)
        }
        Outline::Map(Some(_)) => row.score > 0,
        Outline::Tuple(elements) if elements.len() > 1 => {
            width >= elements.len() && row.names[1..].iter().any(|name| !name.is_empty())
        }
        _ => true,
    }
}

/// Whether spaces pad the cells: there is one beside each separator, or at the end of the line.
fn is_padded(row: &Candidate) -> bool {
    let (text, separator) = (&row.text, row.dialect.separator);
    let mut separators =
        unquoted(text).filter(|&(at, byte)| byte == separator && at > 0 && at + 1 < text.len()).peekable();
    let is_spaced =
        separators.peek().is_some() && separators.all(|(at, _)| text[at - 1] == b' ' || text[at + 1] == b' ');
    is_spaced || text.ends_with(b" ")
}

/// Why `row` will not do as the header. Taking it would lose a record or a column, or make a field `None`.
fn objection(csv: &Arc<Csv>, row: &Candidate, layout: &Layout) -> Option<String> {
    let names = &row.names;
    match csv.record.present() {
        Outline::Struct(fields, _) if row.score == 0 && !fields.is_empty() => Some(format!(
            "no row names any of the fields {fields:?}, and the first has {:?}; if there is no header, use \
             `.no_header()` or `.columns(..)`, and otherwise see `.separator(..)` and `.header_line(..)`",
            &names[..names.len().min(20)]
        )),
        Outline::Struct(..) => misspelling::check(&Columns::new(names.clone()), &csv.record).err(),
        Outline::Map(None) | Outline::Any if let Some(name) = repeated(names) => Some(format!(
            "two columns are called {name:?}, and a map holds only one; name them anew with \
             `.header_line({}).columns(..)`, or read each row as a `Vec`",
            row.offset + 1
        )),
        _ if csv.header_line.is_some() || counts_up(names.iter().filter(|name| !name.is_empty())) => None,
        _ => {
            let numbers = Heading::new(layout.clone(), Arc::clone(csv)).numbers();
            let is_data = !numbers.is_empty() && numbers.iter().all(|&(index, _)| is_number(&names[index]));
            is_data.then(|| {
                let line = row.offset + 1;
                format!("the first row could be a record; say so with `.no_header()`, or else use `.header_line({line})`")
            })
        }
    }
}

fn repeated(names: &[String]) -> Option<&String> {
    let mut seen = HashSet::new();
    names.iter().find(|&name| !name.is_empty() && !seen.insert(name))
}
