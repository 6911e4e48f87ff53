//! Drives connectors through their traits, as a job would, over bytes in memory.

use super::input::{Input, Stream};
use super::place::{Named, Outlet, Output};
use super::{Connector, Place};
use crate::Error;
use crate::checkpoint::Saved;
use crate::format::Lines;
use crate::sink::{JobInfo, Sink};
use crate::source::feed::{Feed, IntoFeed, Lend};
use crate::source::{BadRecord, Batch, Request, Row, Rows, Source, Splits, Status, Wake};
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Cursor, Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

pub(crate) const BOUNDED: JobInfo = JobInfo {
    is_bounded: true,
    has_checkpoints: false,
    parallelism: 1,
    pool: None,
    metrics: None,
    watch: crate::control::Watch::NONE,
    claims: crate::sink::Claims::NONE,
    checkpoint_folder: None,
};
pub(crate) const ENDLESS: JobInfo = JobInfo {
    is_bounded: false,
    has_checkpoints: false,
    parallelism: 1,
    pool: None,
    metrics: None,
    watch: crate::control::Watch::NONE,
    claims: crate::sink::Claims::NONE,
    checkpoint_folder: None,
};

pub(crate) fn durable(job: &JobInfo) -> JobInfo {
    JobInfo { has_checkpoints: true, ..job.clone() }
}

/// Takes a whole checkpoint of `sink`, and returns what it keeps.
pub(crate) fn checkpoint<T>(sink: &mut dyn Sink<T>) -> Saved {
    let prepared = sink.prepare().unwrap();
    prepared.sync.unwrap()().and_then(|()| sink.commit()).unwrap();
    prepared.saved.unwrap()
}

/// The text of each file, by its path in a folder. The locks of open sinks are left out.
pub(crate) type Files = BTreeMap<String, String>;

pub(crate) fn files_in(folder: &Path) -> Files {
    let mut files = Files::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (name, path) = (entry.file_name().into_string().unwrap(), entry.path());
        if path.is_dir() {
            files.extend(files_in(&path).into_iter().map(|(file, text)| (format!("{name}/{file}"), text)));
        } else if !name.ends_with(".lock") {
            files.insert(name, fs::read_to_string(path).unwrap());
        }
    }
    files
}

/// Records or bad records, each with its line.
pub(crate) type Numbered<T> = Vec<(u64, Result<T, BadRecord>)>;

/// A place called `input`.
pub(crate) struct Memory {
    bytes: Vec<u8>,
    /// Makes it a pipe that delivers this many bytes at a time.
    drip: Option<usize>,
}

pub(crate) fn stored(bytes: impl AsRef<[u8]>) -> Place<Memory> {
    Place(Memory { bytes: bytes.as_ref().to_vec(), drip: None })
}

pub(crate) fn piped(bytes: impl AsRef<[u8]>, drip: usize) -> Place<Memory> {
    Place(Memory { bytes: bytes.as_ref().to_vec(), drip: Some(drip) })
}

impl Named for Memory {
    fn name(&self) -> String {
        "input".to_owned()
    }
}

impl Input for Memory {
    fn open(&self, _: &JobInfo) -> io::Result<Stream> {
        let bytes = Cursor::new(self.bytes.clone());
        Ok(match self.drip {
            Some(size) => Stream::Live(Box::new(move || Ok(Box::new(Drip(bytes, size))))),
            None => Stream::Stored { bytes: Box::new(bytes), length: Some(self.bytes.len() as u64) },
        })
    }
}

struct Drip(Cursor<Vec<u8>>, usize);

impl Read for Drip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = buffer.len().min(self.1);
        self.0.read(&mut buffer[..size])
    }
}

/// A place called `output`.
#[derive(Clone, Default)]
pub(crate) struct Captured(Arc<Mutex<Vec<u8>>>);

impl Named for Captured {
    fn name(&self) -> String {
        "output".to_owned()
    }
}

impl Output for Captured {
    fn create(&self, _: &JobInfo) -> io::Result<Box<dyn Outlet>> {
        Ok(Box::new(self.clone()))
    }
}

impl Outlet for Captured {
    fn write(&mut self, records: &[u8]) -> io::Result<()> {
        self.0.lock().unwrap().write_all(records)
    }
}

/// Runs a bounded job that writes `records` to `sink`.
pub(crate) fn write<T>(mut sink: impl Sink<T>, records: impl IntoIterator<Item = T>) -> Result<(), Error> {
    sink.open(&BOUNDED)?;
    records.into_iter().try_for_each(|record| sink.write(record))?;
    sink.finish()?;
    sink.commit()
}

/// The text that `records` become in a `format`.
pub(crate) fn written<T, S: Sink<T>>(
    format: impl FnOnce(Place<Captured>) -> S,
    records: impl IntoIterator<Item = T>,
) -> Result<String, Error> {
    let output = Captured::default();
    write(format(Place(output.clone())), records)?;
    Ok(String::from_utf8(output.0.lock().unwrap().clone()).unwrap())
}

/// Reads `feed` to its end in rounds of three batches, which are all claimed before any is lent.
pub(crate) fn drive<F: Feed>(
    mut feed: F,
    limit: usize,
    mut lend: impl FnMut(&mut F::Batch) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut splits = Splits::default();
    feed.open(&mut splits, &BOUNDED)?;
    let mut batches: [F::Batch; 3] = Default::default();
    loop {
        let (mut status, mut claimed) = (Ok(Status::More), 0);
        while claimed < batches.len() && matches!(status, Ok(Status::More)) {
            status = feed.read(&mut batches[claimed], &mut Request { limit, splits: &mut splits });
            claimed += 1;
        }
        batches[..claimed].iter_mut().filter(|batch| F::size(batch) > 0).try_for_each(&mut lend)?;
        match status? {
            Status::More => {}
            Status::Quiet => wait_for(&feed),
            Status::End => return Ok(()),
        }
    }
}

pub(crate) fn wait_for(feed: &impl Feed) {
    let mut wake = Wake::default();
    feed.wake_on(&mut wake);
    wake.wait();
}

pub(crate) fn numbered<T>(
    rows: Rows<impl Iterator<Item = Row<T>>>,
) -> impl Iterator<Item = (u64, Result<T, BadRecord>)> {
    let first = rows.first_number.expect("text has line numbers");
    rows.rows.map(move |(offset, record)| (first + u64::from(offset), record))
}

pub(crate) fn read<S: Source>(source: S, limit: usize) -> Result<Numbered<S::Record>, Error> {
    let mut all = Vec::new();
    drive(source, limit, |batch| batch.rows().map(|rows| all.extend(numbered(rows))))?;
    Ok(all)
}

pub(crate) fn read_lines<P: Input>(
    lines: Connector<P, Lines>,
    limit: usize,
) -> Result<Numbered<String>, Error> {
    let mut all = Vec::new();
    drive(lines.into_feed(), limit, |batch| {
        all.extend(numbered(batch.lend()?).map(|(number, line)| (number, line.map(str::to_owned))));
        Ok(())
    })?;
    Ok(all)
}

/// The records of `source`, with a message in place of each bad one.
pub(crate) fn outcomes<S: Source>(source: S) -> Vec<Result<S::Record, String>> {
    let rows = read(source, 1000).unwrap();
    rows.into_iter().map(|(_, record)| record.map_err(|bad| bad.to_string())).collect()
}

/// The records of a `source` that has no bad ones.
pub(crate) fn records<S: Source>(source: S) -> Vec<S::Record> {
    outcomes(source).into_iter().map(Result::unwrap).collect()
}

/// Up to `most` of the `pieces`, at random.
pub(crate) fn jumble<T: AsRef<[u8]>>(random: &mut fastrand::Rng, pieces: &[T], most: usize) -> Vec<u8> {
    (0..random.usize(..=most)).flat_map(|_| random.choice(pieces).unwrap().as_ref()).copied().collect()
}

/// Text that is hard on quoting, escaping and guarding.
pub(crate) fn awkward_text(random: &mut fastrand::Rng) -> String {
    let pieces = [
        "a",
        "a longer stretch",
        "7",
        ",",
        "\"",
        "'",
        "=",
        "-",
        "\\",
        " ",
        "\t",
        "\r",
        "\n",
        "\0",
        "é",
        "😀",
        "\u{FEFF}",
    ];
    String::from_utf8(jumble(random, &pieces, 5)).unwrap()
}

/// The seeds of a property test. `STREAMFLOW_FUZZ=100` makes them a hundred times as many.
pub(crate) fn seeds(count: u64) -> impl Iterator<Item = fastrand::Rng> {
    let factor = std::env::var("STREAMFLOW_FUZZ").map_or(1, |factor| factor.parse().unwrap());
    (0..count * factor).map(fastrand::Rng::with_seed)
}
