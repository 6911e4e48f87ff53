//! A topic as a source: a [`Feed`] for records that borrow, and a [`Source`] for values that do not.
//!
//! The job's thread only claims messages. They are decoded where their batch runs.

use super::Topic;
use super::formats::{Bytes, Codec, Decode, Structured, bad};
use super::message::{Headers, Message, Messages, Values};
use super::native::{Fetched, Haul};
use crate::checkpoint::Saved;
use crate::format::Lines;
use crate::sink::JobInfo;
use crate::source::feed::{Feed, IntoFeed, IntoParsingFeed, Lend, Parsed, UsePushTo};
use crate::source::{BadRecord, Batch, Remainder, Request, Row, Rows, Source, Splits, Status, Wake};
use crate::time::Timestamp;
use crate::{Error, Shutdown};
use serde::de::{Deserialize, DeserializeOwned};
use std::marker::PhantomData;

/// What a message with a value of type `V` becomes.
pub trait Shape<'r, V> {
    type Record;
    /// Whether it needs the headers and the timestamp.
    const IS_WHOLE: bool;

    fn record(message: Message<'r, V>) -> Result<Self::Record, BadRecord>;
}

impl<'r, V> Shape<'r, V> for Values {
    type Record = V;
    const IS_WHOLE: bool = false;

    #[inline(always)]
    fn record(message: Message<'r, V>) -> Result<V, BadRecord> {
        message
            .value
            .ok_or_else(|| bad("the message is a tombstone, with no value; `.messages()` reads those"))
    }
}

impl<'r, V> Shape<'r, V> for Messages {
    type Record = Message<'r, V>;
    const IS_WHOLE: bool = true;

    #[inline(always)]
    fn record(message: Message<'r, V>) -> Result<Message<'r, V>, BadRecord> {
        Ok(message)
    }
}

/// Messages of one partition, and the means to decode them.
pub struct Claim<F: Codec, T, S> {
    haul: Haul,
    header: Option<F::Header>,
    space: F::Space,
    record: PhantomData<fn() -> (T, S)>,
}

impl<F: Codec, T, S> Default for Claim<F, T, S> {
    fn default() -> Self {
        Self { haul: Haul::default(), header: None, space: Default::default(), record: PhantomData }
    }
}

#[cold]
fn locate(bad: BadRecord, haul: &Haul, message: &Fetched) -> BadRecord {
    let (topic, partition) = haul.topic_and_partition();
    bad.in_message(topic, partition, message.offset(), message.value().unwrap_or_default())
}

impl<F: Codec, T, S> Claim<F, T, S> {
    #[inline]
    fn decode<'r, U>(
        &'r mut self,
    ) -> Result<Rows<impl Iterator<Item = Row<S::Record>> + use<'r, F, T, S, U>>, Error>
    where
        F: Decode<'r, U>,
        S: Shape<'r, F::Value>,
    {
        if S::IS_WHOLE {
            self.haul.parse_headers();
        }
        let (haul, header) = (&self.haul, self.header.as_ref().expect("a batch is filled before it is lent"));
        let ((topic, partition), messages) = (haul.topic_and_partition(), haul.messages());
        let mut values = F::decode(messages.iter().filter_map(Fetched::value), header, &mut self.space);
        let first = messages.first().map_or(0, Fetched::offset);
        let rows = messages.iter().map(move |fetched| {
            let record = fetched.value().and_then(|_| values.next()).transpose().and_then(|value| {
                if S::IS_WHOLE && fetched.has_malformed_headers {
                    return Err(bad("its headers are malformed"));
                }
                let timestamp = Timestamp::from_millis(if S::IS_WHOLE { fetched.timestamp() } else { 0 });
                let (offset, key, headers) = (fetched.offset(), fetched.key(), Headers(fetched));
                S::record(Message { topic, partition, offset, timestamp, key, headers, value })
            });
            ((fetched.offset() - first) as u32, record.map_err(|bad| locate(bad, haul, fetched)))
        });
        // Records are numbered from 1.
        Ok(Rows { first_number: Some(first as u64 + 1), rows })
    }
}

impl<'r, F: Decode<'r, T>, T, S: Shape<'r, F::Value>> Lend<'r> for Claim<F, T, S> {
    type Record = S::Record;

    #[inline]
    fn lend(&'r mut self) -> Result<Rows<impl Iterator<Item = Row<S::Record>>>, Error> {
        self.decode::<T>()
    }
}

impl<'r, F: Decode<'r, U>, U, S: Shape<'r, F::Value>> Lend<'r, Parsed<U>> for Claim<F, (), S> {
    type Record = S::Record;

    #[inline]
    fn lend(&'r mut self) -> Result<Rows<impl Iterator<Item = Row<S::Record>>>, Error> {
        self.decode::<U>()
    }
}

/// A [`Claim`] whose records own their data.
pub struct OwnedClaim<F: Codec, T>(Claim<F, T, Values>);

impl<F: Codec, T> Default for OwnedClaim<F, T> {
    fn default() -> Self {
        Self(Claim::default())
    }
}

impl<F: Structured, T: DeserializeOwned> Batch for OwnedClaim<F, T> {
    type Record = T;

    fn size(&self) -> usize {
        self.0.haul.messages().len()
    }

    #[inline]
    fn rows(&mut self) -> Result<Rows<impl Iterator<Item = Row<T>>>, Error> {
        self.0.decode::<T>()
    }
}

impl<F: Codec, T, S> Topic<F, T, S> {
    fn claim(&mut self, claim: &mut Claim<F, T, S>, request: &mut Request<'_>) -> Result<Status, Error> {
        claim.header.get_or_insert_with(|| self.format.header());
        self.reader.read(&mut claim.haul, request)
    }
}

/// The methods that are the same in a [`Source`] and a [`Feed`].
macro_rules! forward_to {
    ($($reader:tt).+) => {
        fn is_bounded(&self) -> bool {
            self.$($reader).+.is_bounded()
        }

        fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
            self.$($reader).+.wake_on(wake);
        }

        fn can_replay(&self) -> bool {
            true
        }

        fn position(&mut self) -> Result<Saved, Error> {
            self.$($reader).+.position()
        }

        fn restore(&mut self, position: Saved) -> Result<(), Error> {
            self.$($reader).+.restore(position)
        }

        fn commit(&mut self) -> Result<(), Error> {
            self.$($reader).+.commit()
        }

        fn close(&mut self, _: Shutdown) -> Remainder {
            self.$($reader).+.close()
        }

        fn progress(&self) -> Option<f64> {
            self.$($reader).+.progress()
        }

        #[cfg(feature = "cluster")]
        fn divisible(&mut self) -> Option<&mut dyn crate::cluster::division::Divisible> {
            Some(&mut self.$($reader).+)
        }

        fn describe(&self, split: &str, number: u64) -> String {
            format!("{split}, offset {}", number.saturating_sub(1))
        }
    };
}

impl<F: Structured, T: DeserializeOwned + Send> Source for Topic<F, T> {
    type Record = T;
    type Batch = OwnedClaim<F, T>;

    fn open(&mut self, splits: &mut Splits, job: &JobInfo) -> Result<(), Error> {
        self.format.expect::<T>();
        self.reader.open(splits, job)
    }

    fn read(&mut self, batch: &mut Self::Batch, request: &mut Request<'_>) -> Result<Status, Error> {
        self.claim(&mut batch.0, request)
    }

    forward_to!(reader);
}

pub struct Lender<F: Codec, T, S>(Topic<F, T, S>);

impl<F: Codec, T, S> Feed for Lender<F, T, S> {
    type Batch = Claim<F, T, S>;
    type Pushed = UsePushTo;
    type PushedAfter<Earlier> = UsePushTo;

    fn open(&mut self, splits: &mut Splits, job: &JobInfo) -> Result<(), Error> {
        self.0.reader.open(splits, job)
    }

    fn read(&mut self, batch: &mut Self::Batch, request: &mut Request<'_>) -> Result<Status, Error> {
        self.0.claim(batch, request)
    }

    fn size(batch: &Self::Batch) -> usize {
        batch.haul.messages().len()
    }

    fn given(_: &Self::Batch) -> Option<usize> {
        None
    }

    forward_to!(0.reader);
}

impl<S> IntoFeed for Topic<Lines, (), S> {
    type Feed = Lender<Lines, (), S>;

    fn into_feed(self) -> Self::Feed {
        Lender(self)
    }
}

impl<S> IntoFeed for Topic<Bytes, (), S> {
    type Feed = Lender<Bytes, (), S>;

    fn into_feed(self) -> Self::Feed {
        Lender(self)
    }
}

impl<F: Structured, T: DeserializeOwned> IntoFeed for Topic<F, T, Messages> {
    type Feed = Lender<F, T, Messages>;

    fn into_feed(mut self) -> Self::Feed {
        self.format.expect::<T>();
        Lender(self)
    }
}

impl<F: Structured, T, S> IntoParsingFeed for Topic<F, T, S> {
    type Feed = Lender<F, (), S>;

    fn expect<'de, R: Deserialize<'de>>(&mut self) {
        self.format.expect::<R>();
    }

    fn into_parsing_feed(self) -> Self::Feed {
        Lender(self.retyped())
    }
}
