//! Files as people save them read as the clean file does, or with a message that says what to do.

mod csv;
mod fuzz;
mod json;
mod values;

use super::resuming::step;
use crate::Error;
use crate::connector::Place;
use crate::connector::testing::{Memory, Numbered, piped, read, stored};
use crate::source::{Source, Status};
use std::fmt::Debug;

/// Reads `bytes` in one piece. It must be the same in small blocks, from a pipe, and with a restart after each block.
#[track_caller]
fn every_way<S: Source<Record: Debug>>(
    bytes: &[u8],
    drip: usize,
    format: impl Fn(Place<Memory>) -> S,
) -> Result<Numbered<S::Record>, Error> {
    let restarted = || {
        let (mut position, mut rows) = (None, Vec::new());
        while step(format(stored(bytes)), &mut position, &mut rows)? != Status::End {}
        Ok(rows)
    };
    let show = |outcome: &Result<_, Error>| format!("{:?}", outcome.as_ref().map_err(Error::to_string));
    let whole = read(format(stored(bytes)), 1 << 20);
    for other in [read(format(stored(bytes)), 1), read(format(piped(bytes, drip)), 1), restarted()] {
        assert_eq!(show(&other), show(&whole), "{}", bytes[..bytes.len().min(4000)].escape_ascii());
    }
    whole
}

/// The records, with a message in place of each bad one, or the message that stops the job.
#[track_caller]
fn outcomes<S: Source<Record: Debug>>(
    bytes: impl AsRef<[u8]>,
    format: impl Fn(Place<Memory>) -> S,
) -> Vec<Result<S::Record, String>> {
    let bytes = bytes.as_ref();
    match every_way(bytes, 1 + bytes.len() / 500, format) {
        Ok(rows) => rows.into_iter().map(|(_, row)| row.map_err(|bad| bad.to_string())).collect(),
        Err(error) => vec![Err(error.to_string())],
    }
}

#[track_caller]
fn records<S: Source<Record: Debug>>(
    bytes: impl AsRef<[u8]>,
    format: impl Fn(Place<Memory>) -> S,
) -> Vec<S::Record> {
    let records: Result<_, _> = outcomes(&bytes, format).into_iter().collect();
    records.map_err(|message| format!("{message} in {}", bytes.as_ref().escape_ascii())).unwrap()
}

#[track_caller]
fn assert_says<T: Debug>(outcome: &Result<T, String>, words: &[&str]) {
    let says_all = |message: &String| words.iter().all(|word| message.contains(word));
    assert!(outcome.as_ref().is_err_and(says_all), "{outcome:?} does not say {words:?}");
}
