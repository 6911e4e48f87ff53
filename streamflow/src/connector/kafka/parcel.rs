//! Messages that have been encoded but not sent, as bytes that a checkpoint can keep.
//!
//! A parcel is a timestamp, a key, a value, a count of headers, and the name and value of each. Numbers are
//! little-endian, and a field is its length as a `u32`, or `ABSENT`, and then its bytes.

use super::message::{Message, Messages, Outgoing, Values};
use crate::error::{Error, Flow};
use crate::time::Timestamp;

const ABSENT: u32 = u32::MAX;

type Header<'a> = (&'a [u8], Option<&'a [u8]>);

/// Says which part of a record `R` is which part of a message.
#[diagnostic::on_unimplemented(
    message = "`{R}` is not a Kafka message",
    note = "`.messages()` writes `(key, value)` pairs, `kafka::Outgoing` and `kafka::Message`; a key is text or bytes"
)]
pub trait Parts<R> {
    type Value;
    /// Whether the record is nothing but the value.
    const IS_BARE: bool = false;

    /// The key, the value and the timestamp.
    fn parts(record: &R) -> (Option<&[u8]>, Option<&Self::Value>, Option<Timestamp>);

    fn each_header(_record: &R, _visit: impl FnMut(Header<'_>)) {}
}

impl<R> Parts<R> for Values {
    type Value = R;
    const IS_BARE: bool = true;

    fn parts(record: &R) -> (Option<&[u8]>, Option<&R>, Option<Timestamp>) {
        (None, Some(record), None)
    }
}

impl<K: AsRef<[u8]>, V> Parts<(K, V)> for Messages {
    type Value = V;

    fn parts((key, value): &(K, V)) -> (Option<&[u8]>, Option<&V>, Option<Timestamp>) {
        (Some(key.as_ref()), Some(value), None)
    }
}

impl<K: AsRef<[u8]>, V> Parts<Outgoing<V, K>> for Messages {
    type Value = V;

    fn parts(record: &Outgoing<V, K>) -> (Option<&[u8]>, Option<&V>, Option<Timestamp>) {
        (record.key.as_ref().map(K::as_ref), record.value.as_ref(), record.timestamp)
    }

    fn each_header(record: &Outgoing<V, K>, mut visit: impl FnMut(Header<'_>)) {
        record.headers.iter().for_each(|(name, value)| visit((name.as_bytes(), Some(value))));
    }
}

impl<'a, V> Parts<Message<'a, V>> for Messages {
    type Value = V;

    fn parts<'r>(record: &'r Message<'a, V>) -> (Option<&'r [u8]>, Option<&'r V>, Option<Timestamp>) {
        (record.key, record.value.as_ref(), Some(record.timestamp).filter(|time| time.as_millis() > 0))
    }

    fn each_header(record: &Message<'a, V>, visit: impl FnMut(Header<'_>)) {
        record.headers.raw().for_each(visit);
    }
}

#[inline]
fn put(out: &mut Vec<u8>, field: Option<&[u8]>) {
    out.extend(field.map_or(ABSENT, |bytes| bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(field.unwrap_or_default());
}

/// Lets `fill` append what the number in front of it then measures.
#[inline]
fn put_measured(out: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>) -> Result<usize, Error>) -> Flow {
    let at = out.len();
    out.extend([0; 4]);
    let measure = fill(out)? as u32;
    out[at..at + 4].copy_from_slice(&measure.to_le_bytes());
    Ok(())
}

/// Appends `record` as a parcel. The caller refuses one that is too long for its lengths.
#[inline]
pub(super) fn pack<S: Parts<R>, R>(
    record: &R,
    out: &mut Vec<u8>,
    spell: impl FnOnce(&S::Value, &mut Vec<u8>) -> Flow,
) -> Flow {
    let (key, value, timestamp) = S::parts(record);
    // librdkafka takes 0 to mean now, and brokers keep no time before it.
    if let Some(time) = timestamp.filter(|time| time.as_millis() <= 0) {
        return Err(Error::new(format!("its timestamp, {time}, is not after the start of 1970")));
    }
    out.extend(timestamp.map_or(0, Timestamp::as_millis).to_le_bytes());
    put(out, key);
    match value {
        None => put(out, None),
        Some(value) => put_measured(out, |out| {
            let start = out.len();
            spell(value, out).map(|()| out.len() - start)
        })?,
    }
    put_measured(out, |out| {
        let mut count = 0;
        S::each_header(record, |(name, value)| {
            put(out, Some(name));
            put(out, value);
            count += 1;
        });
        Ok(count)
    })
}

#[derive(Clone, Copy)]
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    fn array<const N: usize>(&mut self) -> [u8; N] {
        let (first, rest) = self.0.split_first_chunk().expect("a chunk holds whole parcels");
        self.0 = rest;
        *first
    }

    #[inline]
    fn field(&mut self) -> Option<&'a [u8]> {
        let length = Some(u32::from_le_bytes(self.array())).filter(|&length| length != ABSENT)?;
        self.0.split_off(..length as usize)
    }

    #[inline]
    fn header(&mut self) -> Header<'a> {
        (self.field().unwrap_or_default(), self.field())
    }
}

#[derive(Clone, Copy)]
pub(super) struct Parcel<'a> {
    pub(super) timestamp: i64,
    pub(super) key: Option<&'a [u8]>,
    pub(super) value: Option<&'a [u8]>,
    headers: (u32, Cursor<'a>),
}

impl<'a> Parcel<'a> {
    pub(super) fn of(key: &'a str, value: &'a str) -> Self {
        Self {
            timestamp: 0,
            key: Some(key.as_bytes()),
            value: Some(value.as_bytes()),
            headers: (0, Cursor(&[])),
        }
    }

    /// Whether it is only a key and a value.
    #[inline]
    pub(super) fn is_plain(&self) -> bool {
        self.timestamp == 0 && self.headers.0 == 0
    }

    #[inline]
    pub(super) fn headers(&self) -> impl ExactSizeIterator<Item = Header<'a>> + use<'a> {
        let (count, mut cursor) = self.headers;
        (0..count).map(move |_| cursor.header())
    }
}

#[inline]
pub(super) fn unpack(chunk: &[u8]) -> impl Iterator<Item = Parcel<'_>> {
    let mut cursor = Cursor(chunk);
    std::iter::from_fn(move || {
        cursor.0.first()?;
        let (timestamp, key, value) = (i64::from_le_bytes(cursor.array()), cursor.field(), cursor.field());
        let headers = (u32::from_le_bytes(cursor.array()), cursor);
        (0..headers.0).for_each(|_| _ = cursor.header());
        Some(Parcel { timestamp, key, value, headers })
    })
}
