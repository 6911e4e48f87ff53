//! An input that is reopened at its position reads as it does in one go.

use crate::checkpoint::Saved;
use crate::connector::testing::{BOUNDED, Numbered, durable, jumble, numbered, read, seeds, stored};
use crate::connector::{file, stdin};
use crate::source::{Batch, Request, Source, Splits, Status};
use crate::{Error, ErrorKind};
use std::fmt::Debug;
use std::fs;

/// Opens `source` at `position`, reads one batch into `rows`, and moves `position` on.
pub(super) fn step<S: Source>(
    mut source: S,
    position: &mut Option<Saved>,
    rows: &mut Numbered<S::Record>,
) -> Result<Status, Error> {
    let (mut splits, mut batch) = (Splits::default(), S::Batch::default());
    position.take().into_iter().try_for_each(|position| source.restore(position))?;
    source.open(&mut splits, &durable(&BOUNDED))?;
    // Asking must not disturb the reading.
    source.position()?;
    let status = source.read(&mut batch, &mut Request { limit: 1, splits: &mut splits })?;
    rows.extend(numbered(batch.rows()?));
    *position = Some(source.position()?);
    Ok(status)
}

fn restarts_change_nothing<S: Source<Record: PartialEq + Debug>>(make: impl Fn(&[u8], usize) -> S) {
    let pieces =
        ["\n", "\r\n", "1,2\n", "[3]\n", "\"x\ny\",\"\"\"\"\n", ",", "\"", "some longer text", "\u{FEFF}"];
    for mut random in seeds(300) {
        let start = random.choice(["a,b\n", "\u{FEFF}a,b\n", "\n\n\"a\n\",b\r\n"]).unwrap();
        let bytes = [start.as_bytes(), &jumble(&mut random, &pieces, 150)].concat();
        let max_size = random.choice([12, 40, 1 << 20]).unwrap();
        let (mut position, mut rows) = (None, Vec::new());
        while step(make(&bytes, max_size), &mut position, &mut rows).unwrap() != Status::End {}
        assert_eq!(rows, read(make(&bytes, max_size), 1 << 20).unwrap(), "{}", bytes.escape_ascii());
    }
}

#[test]
fn csv() {
    restarts_change_nothing(|bytes, size| stored(bytes).csv::<Vec<String>>().max_record_size(size));
}

#[test]
fn json() {
    restarts_change_nothing(|bytes, size| stored(bytes).json::<Vec<u8>>().max_record_size(size));
}

#[test]
fn a_file_is_known_by_its_content() {
    let folder = tempfile::tempdir().unwrap();
    let (path, text) = (folder.path().join("numbers"), "1234567\n".repeat(20));
    let source = || file(&path).json::<u32>();
    fs::write(&path, &text).unwrap();
    let mut position = None;
    step(source(), &mut position, &mut Vec::new()).unwrap();
    let resume_on = |text: &str| {
        fs::remove_file(&path).and_then(|()| fs::write(&path, text)).unwrap();
        let (mut position, mut rows) = (position.clone(), Vec::new());
        while step(source(), &mut position, &mut rows)? != Status::End {}
        Ok::<_, Error>((rows[0].0, rows.len()))
    };
    assert_eq!(resume_on(&text).unwrap(), (9, 12));
    assert_eq!(resume_on(&format!("{text}8\n")).unwrap(), (9, 13));
    for changed in [&text.replacen('1', "9", 1), &text[..80], &text[..8], ""] {
        let error = resume_on(changed).unwrap_err();
        let message = error.to_string();
        assert_eq!(error.kind(), ErrorKind::Checkpoint, "{message}");
        assert!(message.contains("numbers") && message.ends_with("start over"), "{message}");
    }
    assert!(source().can_replay() && !stdin().json::<u32>().can_replay());
}
