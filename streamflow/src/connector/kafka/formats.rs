//! A message holds one record. This is all that Kafka knows of the formats.
//!
//! A message that breaks off must not swallow the next. So each is parsed as a block of its own, except that
//! JSON on one line shares a block as JSON Lines, which is much faster.

use super::Topic;
use crate::connector::Connector;
use crate::error::{Error, Flow};
use crate::format::{Block, Csv, Encode, Encoder, Format, Header, Json, Lines, Parse, Scratch};
use crate::sink::Specimen;
use crate::source::BadRecord;
use serde::Deserialize;
use std::fmt::Display;
use std::str::Utf8Error;

/// Values as they are: the format of [`Kafka::bytes`](super::Kafka::bytes).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Bytes;

/// A format of the values of messages.
pub trait Codec {
    /// What decoding needs of the format's options.
    type Header: Send;
    /// Memory for decoding a batch, which its records may borrow from.
    type Space: Default + Send;
    type Encoder;

    fn header(&self) -> Self::Header;
    fn encoder(&self) -> Self::Encoder;

    /// Shows the encoder what values look like, where the first has a `None` that does not.
    fn foresee<X: Specimen>(_encoder: &mut Self::Encoder) {}
}

/// A format that can be read. `T` is the record type where the user names that, and otherwise `()`.
pub trait Decode<'r, T>: Codec {
    type Value;

    /// Gives one result for each of `values`.
    fn decode(
        values: impl Iterator<Item = &'r [u8]> + Clone,
        header: &'r Self::Header,
        space: &'r mut Self::Space,
    ) -> impl Iterator<Item = Result<Self::Value, BadRecord>>;
}

/// A format that can write a `V`.
pub trait Spell<V>: Codec {
    fn spell(encoder: &mut Self::Encoder, value: &V, out: &mut Vec<u8>) -> Flow;
}

/// A bad record whose place is yet to be filled in.
#[cold]
pub(super) fn bad(cause: impl Display) -> BadRecord {
    BadRecord::new("", 0, &[], cause)
}

impl Codec for Bytes {
    type Header = ();
    type Space = ();
    type Encoder = ();

    fn header(&self) {}

    fn encoder(&self) {}
}

impl<'r> Decode<'r, ()> for Bytes {
    type Value = &'r [u8];

    #[inline]
    fn decode(
        values: impl Iterator<Item = &'r [u8]> + Clone,
        (): &'r (),
        (): &'r mut (),
    ) -> impl Iterator<Item = Result<&'r [u8], BadRecord>> {
        values.map(Ok)
    }
}

impl<V: AsRef<[u8]>> Spell<V> for Bytes {
    #[inline]
    fn spell((): &mut (), value: &V, out: &mut Vec<u8>) -> Flow {
        out.extend_from_slice(value.as_ref());
        Ok(())
    }
}

impl Codec for Lines {
    type Header = ();
    type Space = ();
    type Encoder = Headless<Self>;

    fn header(&self) {}

    fn encoder(&self) -> Headless<Self> {
        Headless::new(self)
    }
}

impl<'r> Decode<'r, ()> for Lines {
    type Value = &'r str;

    #[inline]
    fn decode(
        values: impl Iterator<Item = &'r [u8]> + Clone,
        (): &'r (),
        (): &'r mut (),
    ) -> impl Iterator<Item = Result<&'r str, BadRecord>> {
        let invalid =
            |error: Utf8Error| bad(format_args!("invalid UTF-8 at byte {}", error.valid_up_to() + 1));
        values.map(move |value| str::from_utf8(value).map_err(invalid))
    }
}

/// The formats that are read through serde, and are text.
pub trait Structured: Parse {
    /// `value` as a line that is exactly one row under the `lined_header`, whatever lines are around it.
    fn as_line(_value: &[u8]) -> Option<&[u8]> {
        None
    }
}

impl Structured for Json {
    #[inline]
    fn as_line(value: &[u8]) -> Option<&[u8]> {
        let line = value.strip_suffix(b"\n").unwrap_or(value);
        (line.first()?.is_ascii_graphic() && memchr::memchr(b'\n', line).is_none()).then_some(line)
    }
}

impl Structured for Csv {}

/// A block, and the memory for parsing it.
#[derive(Default)]
struct Cell {
    block: Block,
    scratch: Scratch,
}

impl Cell {
    fn clear(&mut self) {
        self.block.clear();
        self.block.max_record_size = usize::MAX;
    }

    #[inline]
    fn add(&mut self, value: &[u8]) {
        self.block.append(value);
        self.block.append(b"\n");
    }

    #[inline(never)]
    fn parse_alone<'r, F: Parse, T: Deserialize<'r>>(
        &'r mut self,
        value: &[u8],
        header: &'r Header<F>,
    ) -> Result<T, BadRecord> {
        // There are many cells, and a rare giant message would otherwise enlarge them one by one.
        if self.block.bytes().len() > 8 * value.len().max(512) {
            *self = Self::default();
        }
        self.clear();
        self.add(value);
        let mut rows = F::parse(&self.block, header, &mut self.scratch);
        let record = rows.next().ok_or_else(|| bad("the message is blank"))?.1?;
        if rows.next().is_some() { Err(bad("the message holds more than one record")) } else { Ok(record) }
    }
}

#[derive(Default)]
pub struct Cells {
    shared: Cell,
    /// For each value, whether it is in that, or has the next of these.
    is_shared: Vec<bool>,
    lone: Vec<Cell>,
}

impl<F: Structured> Codec for F {
    /// For the shared block, and for the others.
    type Header = (Header<F>, Header<F>);
    type Space = Cells;
    type Encoder = Headless<F>;

    fn header(&self) -> Self::Header {
        (self.lined_header(), self.lone_header())
    }

    fn encoder(&self) -> Headless<F> {
        Headless::new(self)
    }

    fn foresee<X: Specimen>(headless: &mut Headless<F>) {
        headless.encoder.foresee::<X>();
    }
}

impl<'r, F: Structured, T: Deserialize<'r>> Decode<'r, T> for F {
    type Value = T;

    #[inline]
    fn decode(
        values: impl Iterator<Item = &'r [u8]> + Clone,
        (shared_header, lone_header): &'r Self::Header,
        Cells { shared, is_shared, lone }: &'r mut Cells,
    ) -> impl Iterator<Item = Result<T, BadRecord>> {
        shared.clear();
        is_shared.clear();
        is_shared
            .extend(values.clone().map(|value| F::as_line(value).map(|line| shared.add(line)).is_some()));
        let lone_count = is_shared.iter().filter(|&&is_shared| !is_shared).count();
        lone.resize_with(lone.len().max(lone_count), Cell::default);

        let (mut lines, mut lone) =
            (F::parse(&shared.block, shared_header, &mut shared.scratch), lone.iter_mut());
        values.zip(&*is_shared).map(move |(value, &is_shared)| match is_shared {
            true => lines.next().expect("each line is a row").1,
            false => lone.next().expect("the cells were counted").parse_alone::<F, T>(value, lone_header),
        })
    }
}

/// A format's encoder, without its header row and line endings.
pub struct Headless<F: Format> {
    encoder: F::Encoder,
    has_begun: bool,
}

impl<F: Format> Headless<F> {
    fn new(format: &F) -> Self {
        Self { encoder: format.encoder(), has_begun: false }
    }

    /// The first record cannot wait for others to settle the columns.
    #[cold]
    fn drop_header(&mut self, out: &mut Vec<u8>, start: usize) -> Flow {
        let mut header = Vec::new();
        self.encoder.release(out)?;
        self.encoder.repeat_header(&mut header);
        if !out[start..].starts_with(&header) {
            return Err(Error::new("the format did not begin with its header"));
        }
        out.drain(start..start + header.len());
        self.has_begun = true;
        Ok(())
    }
}

impl<F: Encode<V> + Codec<Encoder = Headless<F>>, V> Spell<V> for F {
    #[inline]
    fn spell(headless: &mut Headless<F>, value: &V, out: &mut Vec<u8>) -> Flow {
        let start = out.len();
        F::encode(&mut headless.encoder, value, out)?;
        if !headless.has_begun {
            headless.drop_header(out, start)?;
        }
        let _line_feed = out.pop();
        Ok(())
    }
}

macro_rules! csv_options {
    ($($option:ident($($argument:ident: $kind:ty)?);)+) => {
        impl<T, S> Topic<Csv, T, S> {$(
            #[doc = concat!("As [for a file](Connector::", stringify!($option), ").")]
            #[track_caller]
            pub fn $option(self $(, $argument: $kind)?) -> Self {
                let format = Connector::<(), Csv>::new((), self.format).$option($($argument)?).reader.format;
                Self { format, ..self }
            }
        )+}
    };
}

csv_options! {
    columns(names: impl IntoIterator<Item = impl Into<String>>);
    decimal(mark: char);
    missing(words: impl IntoIterator<Item = impl Into<String>>);
    separator(separator: char);
    time_format(format: impl Into<String>);
    trim(trims: bool);
    unquoted();
    verbatim();
}
