use crate::ErrorKind;
use crate::connector::input::{Input, Stream};
use crate::connector::place::Named;
use crate::connector::testing::{drive, numbered, read_lines, stored, wait_for};
use crate::connector::{Place, file};
use crate::sink::JobInfo;
use crate::source::feed::{Feed, IntoFeed, Lend};
use crate::source::{Request, Splits, Status};
use std::io::{self, Read, Write};
use std::sync::Mutex;
use std::{fs, thread};

fn lines(bytes: &[u8]) -> Vec<String> {
    let lines = read_lines(stored(bytes).lines().max_record_size(8), 1).unwrap();
    lines.into_iter().map(|(_, line)| line.unwrap_or_else(|bad| bad.to_string())).collect()
}

#[test]
fn line_endings_and_the_byte_order_mark_are_not_text() {
    assert_eq!(lines(b"\xEF\xBB\xBFone\r\n\r\n\ntwo"), ["one", "", "", "two"]);
    assert!(lines(b"").is_empty() && lines(b"\xEF\xBB\xBF").is_empty());
}

#[test]
fn a_bad_line_does_not_harm_the_next() {
    let too_long = "input, line 4: the record is longer than 8 bytes; `max_record_size` sets that limit";
    assert_eq!(
        lines(b"a\nb\xFF\n12345678\r\n123456789\nc"),
        [
            "a",
            "input, line 2: invalid UTF-8 at byte 2; `.encoding(..)` names another encoding",
            "12345678",
            too_long,
            "c"
        ]
    );
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let missing = folder.path().join("missing.log");
    for (path, kind) in [(&*missing, io::ErrorKind::NotFound), (folder.path(), io::ErrorKind::NotFound)] {
        let error = read_lines(file(path).lines(), 1).unwrap_err();
        assert!(error.to_string().starts_with(&format!("cannot read {}: ", path.display())), "{error}");
        assert_eq!((error.kind(), error.downcast_ref::<io::Error>().unwrap().kind()), (ErrorKind::Io, kind));
    }
}

#[test]
fn threads_share_the_batches_of_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("numbers");
    fs::write(&path, (1..=20_000).map(|number| format!("{number}\n")).collect::<String>()).unwrap();
    let (mut feed, mut splits) = (file(&path).lines().into_feed(), Splits::default());
    feed.open(&mut splits, &crate::connector::testing::BOUNDED).unwrap();
    let (mut batches, mut status) = (Vec::new(), Status::More);
    while status != Status::End {
        let batch = batches.push_mut(Default::default());
        status = feed.read(batch, &mut Request { limit: 10, splits: &mut splits }).unwrap();
    }
    let queue = Mutex::new(batches.iter_mut());
    let work = || {
        let claimed = std::iter::from_fn(|| queue.lock().unwrap().next());
        let lines = claimed.flat_map(|batch| numbered(batch.lend().unwrap()));
        lines.inspect(|(number, line)| assert_eq!(*line, Ok(&*number.to_string()))).count()
    };
    let counts = thread::scope(|scope| [(); 3].map(|()| scope.spawn(work)).map(|done| done.join().unwrap()));
    assert_eq!(counts.iter().sum::<usize>(), 20_000);
}

/// A place that hands out one prepared stream.
struct Once(Mutex<Option<Stream>>);

fn once(stream: Stream) -> Place<Once> {
    Place(Once(Mutex::new(Some(stream))))
}

impl Named for Once {
    fn name(&self) -> String {
        "stream".to_owned()
    }
}

impl Input for Once {
    fn open(&self, _: &JobInfo) -> io::Result<Stream> {
        Ok(self.0.lock().unwrap().take().unwrap())
    }
}

#[test]
fn a_pipe_delivers_each_whole_line_without_waiting_for_more() {
    let (reader, mut writer) = io::pipe().unwrap();
    let mut feed = once(Stream::Live(Box::new(|| Ok(Box::new(reader))))).lines().into_feed();
    let (mut splits, mut batch) = (Splits::default(), Default::default());
    feed.open(&mut splits, &crate::connector::testing::BOUNDED).unwrap();
    let mut next = || loop {
        match feed.read(&mut batch, &mut Request { limit: 1000, splits: &mut splits }).unwrap() {
            Status::Quiet => wait_for(&feed),
            _ => {
                return batch
                    .lend()
                    .unwrap()
                    .rows
                    .map(|(_, line)| line.unwrap().to_owned())
                    .collect::<Vec<_>>();
            }
        }
    };
    writer.write_all(b"one\ntw").unwrap();
    assert_eq!(next(), ["one"]);
    writer.write_all(b"o\n").unwrap();
    assert_eq!(next(), ["two"]);
}

#[test]
fn a_failed_read_is_not_taken_for_the_end() {
    struct Broken(io::Cursor<&'static str>);
    impl Read for Broken {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            Some(self.0.read(buffer)?).filter(|&size| size > 0).ok_or_else(|| io::Error::other("unplugged"))
        }
    }
    impl io::Seek for Broken {
        fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
            self.0.seek(to)
        }
    }
    let bytes = || Box::new(Broken(io::Cursor::new("one\ntw")));
    for stream in
        [Stream::Stored { bytes: bytes(), length: None }, Stream::Live(Box::new(move || Ok(bytes())))]
    {
        let mut seen = Vec::new();
        let outcome = drive(once(stream).lines().into_feed(), 1, |batch| {
            seen.extend(batch.lend()?.rows.map(|(_, line)| line.unwrap().to_owned()));
            Ok(())
        });
        assert_eq!(outcome.unwrap_err().to_string(), "cannot read stream: unplugged");
        assert!(seen.iter().all(|line| line == "one"), "{seen:?}");
    }
}
