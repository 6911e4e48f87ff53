//! Reads a line with serde_json, and says what is wrong with it.

use super::field_named_in;
use crate::format::protocol::Arena;
use serde::Deserialize;
use serde_path_to_error::Segment;

pub(super) struct Fault {
    /// A path such as `items[2].price`. Empty if the line as a whole is at fault.
    pub(super) field: String,
    pub(super) cause: String,
}

pub(super) fn parse<'r, T: Deserialize<'r>>(line: &'r str, arena: &mut Arena<'r>) -> Result<T, Fault> {
    with_path(line).map_err(|fault| {
        // serde_json cannot lend a string with escapes, but the scanner can: the fault is further on.
        let lends_escapes = fault.cause.ends_with("expected a borrowed string");
        let plain = lends_escapes.then(|| without_escapes(line, arena)).flatten();
        plain.and_then(|plain| with_path::<T>(plain).err()).unwrap_or(fault)
    })
}

fn with_path<'r, T: Deserialize<'r>>(line: &'r str) -> Result<T, Fault> {
    let mut json = serde_json::Deserializer::from_str(line);
    let record = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        let known = error.path().iter().any(|segment| !matches!(segment, Segment::Unknown));
        let path = if known { error.path().to_string() } else { String::new() };
        explain(path.trim_end_matches(".?"), error.inner(), line)
    })?;
    json.end().map_err(|error| explain("", &error, line))?;
    Ok(record)
}

fn explain(path: &str, error: &serde_json::Error, record: &str) -> Fault {
    // To serde_json, every record starts on line 1.
    let message = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    let message = message.strip_suffix(&position).unwrap_or(&message);
    let field = match field_named_in(message) {
        Some(name) if path.is_empty() => name.to_owned(),
        Some(name) => format!("{path}.{name}"),
        None => path.to_owned(),
    };
    let message = match word_at(record, error).filter(|_| message == "expected value") {
        Some(word) => &format!("expected a JSON value, found `{word}`"),
        None => message,
    };
    let cause = match (error.line(), error.column()) {
        _ if error.is_data() => message.to_owned(),
        (..2, column) => format!("{message} at column {column}"),
        (line, column) => format!("{message} at column {column} of the record's line {line}"),
    };
    Fault { field, cause }
}

/// What stands where `error` is, such as the `NaN` that Python writes.
fn word_at<'r>(record: &'r str, error: &serde_json::Error) -> Option<&'r str> {
    let rest = record.lines().nth(error.line().checked_sub(1)?)?.get(error.column().checked_sub(1)?..)?;
    rest[..rest.floor_char_boundary(20)].split([',', ']', '}', ' ']).next().filter(|word| !word.is_empty())
}

/// A copy of `line`, of the same length, with each well-formed escape blanked out.
fn without_escapes<'r>(line: &str, arena: &mut Arena<'r>) -> Option<&'r str> {
    let copy = arena.free().get_mut(..line.len())?;
    copy.copy_from_slice(line.as_bytes());
    let mut at = 0;
    while let Some(distance) = memchr::memchr(b'\\', &copy[at..]) {
        at += distance;
        match super::scanner::escape(&copy[at..]) {
            Some((_, length)) => copy[at..at + length].fill(b'_'),
            None => at += 1,
        }
    }
    arena.keep(line.len())
}
