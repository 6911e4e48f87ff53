//! How the state of a step goes into a checkpoint and comes back. Only here must the user's types be serde.
//!
//! A segment of keyed state is what its keys have in common, and then its rows. Each row is a key, a byte that
//! says which parts follow, and those parts.

use super::keyed::Keyed;
use super::ledger::Standing;
use super::terminal::Collected;
use super::total::Total;
use crate::checkpoint::Saved;
use crate::checkpoint::codec::{Decoder, Encoder};
use crate::error::{Error, Flow};
use crate::key::Stored;
use crate::query::shared::Shared;
use crate::state::{Listing, Row, Stock};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::HashMap;

const NOTE: u8 = 1;
const VALUE: u8 = 2;
const OTHER: u8 = 4;

/// A value that a checkpoint can hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is part of this job's state, and cannot be stored in a checkpoint",
    label = "this needs all state to be `Serialize` and `DeserializeOwned`",
    note = "derive `serde::Serialize` and `serde::Deserialize` on it, and give it no borrowed fields",
    note = "state is keys, what aggregates and `process` keep, the records of joins and of `apply`, and what \
            `collect` gathers"
)]
pub trait Storable: Serialize + DeserializeOwned {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned> Storable for T {}

/// Reads a value in an earlier version of its type, and gives it in today's.
pub type Upgrade<'a> = &'a dyn Fn(&mut Decoder<'_>) -> Result<Saved, Error>;

pub struct Segment {
    pub(crate) bytes: Vec<u8>,
    pub(crate) rows: u64,
    /// Whether it needs none of the step's earlier segments.
    pub(crate) is_whole: bool,
    pub(crate) standing: Standing,
}

/// Why stored state cannot be read.
pub enum Misfit {
    /// A value, which a migration could convert.
    Value(Error),
    /// A part that none can, in words.
    Other(&'static str, Error),
}

/// The state of one step.
pub trait Keep {
    /// Unless it `must_be_whole`, it may give only what has changed since it was last told to [`track`](Keep::track).
    fn save(&mut self, must_be_whole: bool) -> Result<Segment, Error>;

    fn track(&mut self) {}

    /// Whether it fires or forgets as time passes, so that the end of its input is the end of it.
    fn acts_on_time(&self) -> bool;

    /// `segments` are the oldest first. If this fails, the state is as it was.
    fn load(
        &mut self,
        standing: Standing,
        segments: &[&[u8]],
        upgrade: Option<Upgrade<'_>>,
    ) -> Result<(), Misfit>;
}

/// The state of a job's steps, as the list `(first, (second, ()))`.
pub trait KeepAll {
    fn each(&mut self, visit: &mut dyn FnMut(&mut dyn Keep) -> Flow) -> Flow;
}

impl KeepAll for () {
    fn each(&mut self, _: &mut dyn FnMut(&mut dyn Keep) -> Flow) -> Flow {
        Ok(())
    }
}

impl<First: Keep, Rest: KeepAll> KeepAll for (First, Rest) {
    fn each(&mut self, visit: &mut dyn FnMut(&mut dyn Keep) -> Flow) -> Flow {
        visit(&mut self.0)?;
        self.1.each(visit)
    }
}

fn take<T: Storable>(decoder: &mut Decoder<'_>, upgrade: Option<Upgrade<'_>>) -> Result<T, Misfit> {
    let value = match upgrade {
        Some(upgrade) => upgrade(decoder).and_then(|value| value.get()),
        None => decoder.take(),
    };
    value.map_err(Misfit::Value)
}

fn take_part<T: Storable>(decoder: &mut Decoder<'_>, part: &'static str) -> Result<T, Misfit> {
    decoder.take().map_err(|cause| Misfit::Other(part, cause))
}

struct Writer {
    encoder: Encoder,
    rows: u64,
    is_whole: bool,
}

impl<S: Stock<Key: Stored<Key: Storable>, Value: Storable, Other: Storable>> Listing<S> for Writer {
    #[inline]
    fn row(
        &mut self,
        key: &S::Key,
        note: &S::Note,
        value: Option<&S::Value>,
        other: Option<&S::Other>,
    ) -> Flow {
        self.rows += 1;
        key.with_key(|key| self.encoder.put(key))?;
        self.encoder.put(&(NOTE | value.map_or(0, |_| VALUE) | other.map_or(0, |_| OTHER)))?;
        self.encoder.put(note)?;
        value.map_or(Ok(()), |value| self.encoder.put(value))?;
        other.map_or(Ok(()), |other| self.encoder.put(other))
    }

    fn gone(&mut self, key: &S::Key) -> Flow {
        if self.is_whole {
            return Ok(());
        }
        self.rows += 1;
        key.with_key(|key| self.encoder.put(key))?;
        self.encoder.put(&0_u8)
    }
}

impl<S: Stock<Key: Stored<Key: Storable>, Value: Storable, Other: Storable>> Keep for Keyed<S> {
    fn save(&mut self, must_be_whole: bool) -> Result<Segment, Error> {
        let is_whole = must_be_whole || !self.states().flat_map(S::marks).all(|marks| marks.is_on());
        if is_whole {
            self.states().flat_map(S::marks).for_each(|marks| marks.give_up());
        }
        let mut writer = Writer { encoder: Encoder::new(), rows: 0, is_whole };
        writer.encoder.put(&self.states().next().and_then(|state| state.common()))?;
        self.states().try_for_each(|state| state.list(&mut writer))?;
        Ok(Segment {
            bytes: writer.encoder.into_bytes(),
            rows: writer.rows,
            is_whole,
            standing: self.standing(),
        })
    }

    fn track(&mut self) {
        self.states().flat_map(S::marks).for_each(|marks| marks.restart());
    }

    fn acts_on_time(&self) -> bool {
        self.acts_on_time
    }

    fn load(
        &mut self,
        standing: Standing,
        segments: &[&[u8]],
        upgrade: Option<Upgrade<'_>>,
    ) -> Result<(), Misfit> {
        // The newest segment that mentions each key. The oldest need not be noted, and is the largest.
        let (mut newest, mut rows, mut common) = (HashMap::new(), Vec::new(), None);
        for (age, bytes) in segments.iter().rev().enumerate() {
            let mut decoder = Decoder::new(bytes);
            let shared: Option<S::Other> = take_part(&mut decoder, "the broadcast state")?;
            common = common.or(shared);
            while !decoder.is_empty() {
                let key: <S::Key as Stored>::Key =
                    decoder.take_in_full().map_err(|cause| Misfit::Other("a key", cause))?;
                let parts: u8 = take_part(&mut decoder, "a row")?;
                let note = (parts & NOTE != 0).then(|| take_part(&mut decoder, "a row")).transpose()?;
                let value = (parts & VALUE != 0).then(|| take(&mut decoder, upgrade)).transpose()?;
                let other = (parts & OTHER != 0)
                    .then(|| take_part(&mut decoder, "a right record or a trigger's state"))
                    .transpose()?;
                #[cfg(feature = "cluster")]
                if !self.owns(&key) {
                    continue;
                }
                let identity = (key, note.as_ref().map_or(0, S::scope));
                let is_current = match age + 1 < segments.len() {
                    true => *newest.entry(identity.clone()).or_insert(age) == age,
                    false => !newest.contains_key(&identity),
                };
                if let Some(note) = note.filter(|_| is_current) {
                    rows.push(Row { key: S::Key::from_key(identity.0), hash: 0, note, value, other });
                }
            }
        }
        common.into_iter().for_each(|common| S::restore_common(self.states(), common));
        self.resume(standing, rows);
        Ok(())
    }
}

impl<S: Stock> Keep for Shared<S>
where
    Keyed<S>: Keep,
{
    fn save(&mut self, must_be_whole: bool) -> Result<Segment, Error> {
        self.lock().save(must_be_whole)
    }

    fn track(&mut self) {
        self.lock().track();
    }

    fn acts_on_time(&self) -> bool {
        self.lock().acts_on_time
    }

    fn load(
        &mut self,
        standing: Standing,
        segments: &[&[u8]],
        upgrade: Option<Upgrade<'_>>,
    ) -> Result<(), Misfit> {
        self.lock().load(standing, segments, upgrade)
    }
}

impl<S: Storable> Keep for Total<S> {
    fn acts_on_time(&self) -> bool {
        true
    }

    fn save(&mut self, _: bool) -> Result<Segment, Error> {
        let (state, gate) = self.parts();
        let standing = Standing { watermark: gate.lowest.at, ..Standing::START };
        Ok(Segment { bytes: Saved::of(state)?.0, rows: 1, is_whole: true, standing })
    }

    fn load(
        &mut self,
        standing: Standing,
        segments: &[&[u8]],
        upgrade: Option<Upgrade<'_>>,
    ) -> Result<(), Misfit> {
        let (state, gate) = self.parts();
        *state = take(&mut Decoder::new(segments.last().copied().unwrap_or_default()), upgrade)?;
        gate.resume(standing.watermark);
        Ok(())
    }
}

/// A segment is the records that have been added.
impl<T: Storable> Keep for Collected<T> {
    fn acts_on_time(&self) -> bool {
        false
    }

    fn save(&mut self, must_be_whole: bool) -> Result<Segment, Error> {
        let saved = self.saved.replace(self.records.len()).filter(|_| !must_be_whole);
        let (added, mut encoder) = (&self.records[saved.unwrap_or(0)..], Encoder::new());
        added.iter().try_for_each(|record| encoder.put(record))?;
        Ok(Segment {
            bytes: encoder.into_bytes(),
            rows: added.len() as u64,
            is_whole: saved.is_none(),
            standing: Standing::START,
        })
    }

    fn load(&mut self, _: Standing, segments: &[&[u8]], upgrade: Option<Upgrade<'_>>) -> Result<(), Misfit> {
        let mut records = Vec::new();
        for mut decoder in segments.iter().map(|bytes| Decoder::new(bytes)) {
            while !decoder.is_empty() {
                records.push(take(&mut decoder, upgrade)?);
            }
        }
        self.records = records;
        Ok(())
    }
}
