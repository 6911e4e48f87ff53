//! However an input is cut into batches, it reads as it does in one piece.

use crate::Error;
use crate::connector::Place;
use crate::connector::testing::{Memory, Numbered, jumble, piped, read, read_lines, seeds, stored};
use std::fmt::Debug;

const WHOLE: usize = 1 << 20;

fn any_cut_reads_the_same<T: PartialEq + Debug>(
    start: &str,
    pieces: &[&[u8]],
    read: impl Fn(Place<Memory>, usize, usize) -> Result<Numbered<T>, Error>,
) {
    for mut random in seeds(300) {
        let mark = random.choice(["", "\u{FEFF}", "\n"]).unwrap();
        let bytes = [mark.as_bytes(), start.as_bytes(), &jumble(&mut random, pieces, 150)].concat();
        let max_size = random.choice([random.clone().usize(1..40), 100, WHOLE]).unwrap();
        let read = |place, limit| read(place, max_size, limit).map_err(|error| error.to_string());
        let (whole, shown) = (read(stored(&bytes), WHOLE), bytes.escape_ascii());
        assert_eq!(read(stored(&bytes), random.usize(1..4)), whole, "{shown}");
        assert_eq!(read(piped(&bytes, random.usize(1..20)), 1), whole, "{shown}");
    }
}

const LINE_PIECES: &[&[u8]] = &[b"\n", b"\r\n", b"\r", b"a", b"a few more words", b"\xC3\xA9", b"\xC3", b" "];

#[test]
fn lines() {
    any_cut_reads_the_same("", LINE_PIECES, |place, size, limit| {
        read_lines(place.lines().max_record_size(size), limit)
    });
}

#[test]
fn json() {
    let pieces: &[&[u8]] = &[
        b"\n",
        b"\n",
        b"\r\n",
        b"{\"a\":[1,\"\\n\"]}\n",
        b"12",
        b"\"\xC3\xA9\"",
        b"\"",
        b"[",
        b"]",
        b"\xC3",
        b" ",
    ];
    any_cut_reads_the_same("", pieces, |place, size, limit| {
        read(place.json::<serde_json::Value>().max_record_size(size), limit)
    });
}

#[test]
fn csv() {
    let pieces: &[&[u8]] = &[
        b"\n",
        b"\r\n",
        b"\r",
        b"a,b\n",
        b"\"x\ny\",\"\"\"\"\n",
        b",",
        b"\"",
        b"\"\"",
        b"text",
        b"\xC3\xA9",
        b"\xC3",
    ];
    for header in ["a,b\n", "\"a\n\",\"b\"\r\n", ""] {
        any_cut_reads_the_same(header, pieces, |place, size, limit| {
            read(place.csv::<Vec<String>>().max_record_size(size), limit)
        });
    }
}

#[test]
fn lines_are_those_of_the_standard_library() {
    for mut random in seeds(300) {
        let bytes = [jumble(&mut random, LINE_PIECES, 200), b"end".to_vec()].concat();
        let lines = std::io::BufRead::lines(&bytes[..]).map(Result::ok);
        let read = read_lines(stored(&bytes).lines(), random.usize(1..10)).unwrap();
        let read: Vec<_> = read.into_iter().map(|(number, line)| (number, line.ok())).collect();
        assert_eq!(read, (1..).zip(lines).collect::<Vec<_>>());
    }
}
