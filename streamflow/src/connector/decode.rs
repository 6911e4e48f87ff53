//! Turns stored bytes into UTF-8. Their first bytes, and not their name, tell how.

use super::input::Bytes;
use super::transcode::Transcoded;
use encoding_rs::{Encoding, UTF_8};
use flate2::bufread::MultiGzDecoder;
use std::io::{self, BufReader, Cursor, ErrorKind, Read};

/// The encoding that the user has named, if any.
pub(super) type Declared = Option<&'static Encoding>;

/// Small, since each of many files that overlap in time has one.
const BUFFER_SIZE: usize = 16 << 10;

#[derive(Clone, Copy)]
enum Packing {
    Gzip,
    Zstd,
    Other(&'static str),
}

const PACKINGS: [(&[u8], Packing); 9] = [
    (b"\x1F\x8B", Packing::Gzip),
    (b"\x28\xB5\x2F\xFD", Packing::Zstd),
    // A frame that is to be skipped, with which pzstd begins.
    (b"\x50\x2A\x4D\x18", Packing::Zstd),
    (b"BZh91AY&SY", Packing::Other("compressed with bzip2")),
    (b"\xFD7zXZ\0", Packing::Other("compressed with xz")),
    (b"\x04\x22\x4D\x18", Packing::Other("compressed with LZ4")),
    (b"PK\x03\x04", Packing::Other("a zip archive or a workbook")),
    (b"\xD0\xCF\x11\xE0", Packing::Other("a workbook or another Office document")),
    (b"PAR1\x15", Packing::Other("Parquet")),
];

const UTF_32_MARKS: [&[u8]; 2] = [b"\xFF\xFE\0\0", b"\0\0\xFE\xFF"];
const OTHER_MARKS: [&[u8]; 2] = [b"\xEF\xBB\xBF", b"\xFE\xFF"];
const UTF_16_SAMPLE: usize = 8;

pub(super) struct Decoded {
    pub(super) bytes: Bytes,
    /// Whether they are the stored bytes, so that an offset in one is an offset in the other.
    pub(super) is_plain: bool,
}

/// The text of `input`, which is called `name`. After `WouldBlock`, start again with a new input.
pub(super) fn decode(input: Bytes, name: &str, declared: Declared) -> io::Result<Decoded> {
    let Decoded { bytes, is_plain } = unpack(input, name)?;
    let (head, bytes) = peek(bytes, |head| {
        UTF_32_MARKS.iter().chain(&OTHER_MARKS).any(|mark| is_start_of(head, mark))
            || head.len() < UTF_16_SAMPLE && bare_utf_16(head).is_some()
    })?;
    if UTF_32_MARKS.iter().any(|mark| head.starts_with(mark)) {
        return Err(unsupported("it is UTF-32; convert it to UTF-8".to_owned()));
    }
    match Encoding::for_bom(&head).map(|(encoding, _)| encoding).or(declared) {
        Some(encoding) if encoding != UTF_8 => {
            Ok(Decoded { bytes: Box::new(Transcoded::new(bytes, encoding)), is_plain: false })
        }
        // It would pass for UTF-8 with a zero beside every letter.
        None if let Some(label) = head.get(..UTF_16_SAMPLE).and_then(bare_utf_16) => {
            Err(unsupported(format!(
                "it looks like UTF-16 without a byte-order mark; say `.encoding({label:?})`, or else `.encoding(\"utf-8\")`"
            )))
        }
        _ => Ok(Decoded { bytes, is_plain }),
    }
}

/// Undoes the compression of `input`, if it has any.
pub(super) fn unpack(input: Bytes, name: &str) -> io::Result<Decoded> {
    let is_undecided = |head: &[u8]| PACKINGS.iter().any(|(magic, _)| is_start_of(head, magic));
    let (head, bytes) = peek(input, is_undecided)?;
    let is_cut_short = !head.is_empty() && (name.ends_with(".gz") || name.ends_with(".zst"));
    let found = PACKINGS
        .iter()
        .find(|(magic, _)| head.starts_with(magic) || is_cut_short && magic.starts_with(&head));
    let Some(&(_, packing)) = found else { return Ok(Decoded { bytes, is_plain: true }) };
    let bytes = BufReader::with_capacity(BUFFER_SIZE, bytes);
    let bytes: Bytes = match packing {
        Packing::Gzip => Box::new(Archive(MultiGzDecoder::new(bytes), "gzip")),
        #[cfg(feature = "zstd")]
        Packing::Zstd => Box::new(Archive(zstd::Decoder::with_buffer(bytes)?, "zstd")),
        #[cfg(not(feature = "zstd"))]
        Packing::Zstd => {
            return Err(unsupported(
                "it is compressed with zstd; turn on streamflow's feature `zstd`".to_owned(),
            ));
        }
        Packing::Other(what) => {
            return Err(unsupported(format!(
                "it is {what}, and this format reads text: plain, gzip or zstd"
            )));
        }
    };
    Ok(Decoded { bytes, is_plain: false })
}

fn unsupported(problem: String) -> io::Error {
    io::Error::new(ErrorKind::Unsupported, problem)
}

fn is_start_of(head: &[u8], magic: &[u8]) -> bool {
    head.len() < magic.len() && magic.starts_with(head)
}

/// The kind of UTF-16 in which `head` would be printable ASCII.
fn bare_utf_16(head: &[u8]) -> Option<&'static str> {
    let fits = |zeros: usize| {
        let fits = |(index, &byte): (usize, &u8)| {
            if index % 2 == zeros { byte == 0 } else { matches!(byte, b' '..=b'~') }
        };
        head.iter().enumerate().all(fits)
    };
    [(1, "utf-16le"), (0, "utf-16be")].into_iter().find(|&(zeros, _)| fits(zeros)).map(|(_, label)| label)
}

/// The first bytes of `input`, and all of it. No line end leaves anything undecided, so no record waits for this.
fn peek(mut input: Bytes, is_undecided: impl Fn(&[u8]) -> bool) -> io::Result<(Vec<u8>, Bytes)> {
    let (mut head, mut buffer) = (Vec::new(), [0; 16]);
    while is_undecided(&head) {
        match input.read(&mut buffer) {
            // A terminal would have to be told of the end a second time.
            Ok(0) => return Ok((head.clone(), Box::new(Cursor::new(head)))),
            Ok(size) => head.extend(&buffer[..size]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok((head.clone(), Box::new(Cursor::new(head).chain(input))))
}

/// A decompressor, whose errors say which.
struct Archive<R>(R, &'static str);

impl<R: Read> Read for Archive<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(decoder, packing) = self;
        decoder.read(buffer).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => {
                io::Error::new(error.kind(), format!("the {packing} data is cut short"))
            }
            ErrorKind::WouldBlock | ErrorKind::Interrupted => error,
            kind => io::Error::new(kind, format!("{packing}: {error}")),
        })
    }
}
