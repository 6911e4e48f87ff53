//! Encodes a sink's records in the parallel stage that makes them, if the sink has a [`Scribe`].
//!
//! Each morsel, and each turn of a lane, writes a sheet with a [`Pen`]. What travels to the tail is then a
//! [`Delivery`] that points into the sheet: one for each record, or from a morsel whose records go only to sinks,
//! one for each run of them.

use super::Type;
use crate::blame;
use crate::error::Flow;
use crate::sink::{Encodes, Run, Scribe, Sheet, Sink};
use parking_lot::{Mutex, MutexGuard};
use std::mem;

/// Later records travel as they are, where the pacer and the lanes count them.
const MAX_SHEET_SIZE: usize = 4 << 20;

pub enum Delivery<T, R> {
    Record(T),
    Encoded(R),
}

/// The sheets of one sink in one round.
pub struct Sheets<S> {
    scribe: Mutex<Option<S>>,
    filled: Mutex<Vec<Sheet>>,
}

#[inline]
pub fn scribe<T, S: Sink<T>>(_: Type<T>, sink: &S) -> Option<impl Encodes<T> + use<T, S>> {
    sink.scribe()
}

impl<S: Scribe> Sheets<S> {
    #[inline]
    pub fn new(scribe: Option<S>) -> Self {
        Self { scribe: Mutex::new(scribe), filled: Mutex::default() }
    }

    /// A sink may get its scribe only from the first records, and one firing may have millions more.
    #[inline]
    pub fn renew(&self, scribe: Option<S>) {
        if S::EXISTS {
            *self.scribe.lock() = scribe;
        }
    }

    #[inline(always)]
    pub fn pen(&self) -> Pen<'_, S> {
        Pen { sheets: self, scribe: None, has_asked: false, number: 0, sheet: Sheet::default(), sent: 0 }
    }

    /// For the tail, while no pen is out.
    #[inline]
    pub fn filled(&self) -> Filled<'_> {
        Filled(self.filled.lock())
    }

    /// Tells inference what a delivery is.
    #[inline(always)]
    pub fn of<T>(&self, _: Type<T>, delivery: Delivery<T, S::Run>) -> Delivery<T, S::Run> {
        delivery
    }
}

/// Hands in its sheet when it is dropped.
pub struct Pen<'a, S: Scribe> {
    sheets: &'a Sheets<S>,
    scribe: Option<S>,
    has_asked: bool,
    number: u32,
    sheet: Sheet,
    /// How many of the sheet's records have had their delivery.
    sent: usize,
}

impl<S: Scribe> Pen<'_, S> {
    #[inline(always)]
    fn takes<T>(&mut self, step: &'static str, record: &T, assists: bool) -> bool
    where
        S: Encodes<T>,
    {
        if const { !S::EXISTS } {
            return false;
        }
        if !self.has_asked {
            self.begin(assists);
        }
        let Some(scribe) = &mut self.scribe else { return false };
        blame::watch(step, || self.sheet.add(scribe, record, MAX_SHEET_SIZE))
    }

    #[cold]
    fn begin(&mut self, assists: bool) {
        self.has_asked = true;
        let Some((scribe, buffer)) = self.sheets.scribe.lock().as_ref().and_then(S::fork) else { return };
        if assists {
            scribe.assist();
        }
        let mut filled = self.sheets.filled.lock();
        (self.scribe, self.sheet, self.number) = (Some(scribe), Sheet::new(buffer), filled.len() as u32);
        filled.push(Sheet::default());
    }

    /// What to send for `record`.
    #[inline(always)]
    pub fn write<T>(&mut self, step: &'static str, record: T) -> Delivery<T, S::Run>
    where
        S: Encodes<T>,
    {
        // A lane cannot pass work on to another thread, so it takes on no more.
        match self.takes(step, &record, false) {
            true => Delivery::Encoded(Run { sheet: self.number, count: 1 }.into()),
            false => Delivery::Record(record),
        }
    }

    /// What to send for `record`, unless it has joined the run that the next [`seal`](Self::seal) ends.
    #[inline(always)]
    pub fn add<T>(&mut self, step: &'static str, record: T) -> Option<Delivery<T, S::Run>>
    where
        S: Encodes<T>,
    {
        if self.takes(step, &record, true) { None } else { Some(Delivery::Record(record)) }
    }

    /// The run so far, which has to be sent before anything else is.
    #[inline(always)]
    pub fn seal<T>(&mut self) -> Option<Delivery<T, S::Run>> {
        if const { !S::EXISTS } || self.sent == self.sheet.count() {
            return None;
        }
        let count = self.sheet.count() - mem::replace(&mut self.sent, self.sheet.count());
        Some(Delivery::Encoded(Run { sheet: self.number, count: count as u32 }.into()))
    }

    /// Runs a morsel so that its last run can be sealed even after a panic.
    #[inline(always)]
    pub fn guard(&mut self, work: impl FnOnce(&mut Self) -> Flow) -> Flow {
        if const { S::EXISTS } { blame::catch_inline(|| work(self)) } else { work(self) }
    }
}

impl<S: Scribe> Drop for Pen<'_, S> {
    #[inline]
    fn drop(&mut self) {
        if S::EXISTS && self.scribe.is_some() {
            self.sheets.filled.lock()[self.number as usize] = mem::take(&mut self.sheet);
        }
    }
}

pub struct Filled<'a>(MutexGuard<'a, Vec<Sheet>>);

impl Filled<'_> {
    #[inline(always)]
    pub fn deliver<T, S: Sink<T>>(
        &mut self,
        _: Type<T>,
        step: &'static str,
        sink: &mut S,
        run: impl Into<Run>,
    ) -> Flow {
        let Run { sheet, count } = run.into();
        blame::attempt(step, || sink.write_encoded(&mut self.0[sheet as usize], count as usize))
    }
}
