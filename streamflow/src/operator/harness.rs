//! Drives one partition of an operator by hand, for unit tests.
//!
//! It asks no more of an operator than the runtime may: a sweep comes only when the deadline says
//! that it has work, so a deadline that is too late shows as missing output.

use super::{Domain, END, Moment, NO_TIME, Operator, Outlet, Rank, Stamp, Sweep, Type};
use crate::error::Flow;
use crate::key::{ByValue, Found, Key, KeyOf, Part, Probe, Seed};

/// The witness of a key that [`Harness::keyed`] takes.
pub(crate) fn key_type<K: Key>() -> Type<KeyOf<K>> {
    Type::UNKNOWN
}

pub(crate) struct Harness<O: Operator> {
    pub(crate) operator: O,
    pub(crate) state: O::State,
    /// Every result so far, with its time.
    pub(crate) output: Vec<(O::Output, i64)>,
    pub(crate) late: Vec<O::Input>,
    /// Every rank that was admitted, in order.
    pub(crate) ranks: Vec<Rank>,
    seed: Seed,
    watermark: i64,
    now: i64,
    pub(crate) stamp: Stamp,
    /// How many firings one call of `fire` is allowed.
    patience: usize,
}

impl<O: Operator> Harness<O> {
    /// Starts with no watermark and the clock at 0. Panics if the operator's settings are refused.
    pub(crate) fn new(operator: O) -> Self {
        Self::seeded(operator, Seed::random())
    }

    /// One of several partitions, which share a seed.
    pub(crate) fn seeded(operator: O, seed: Seed) -> Self {
        operator.check().unwrap();
        let (state, (output, late, ranks)) = (operator.state(&seed), Default::default());
        let (watermark, patience) = (NO_TIME, usize::MAX);
        Self { operator, state, output, late, ranks, seed, watermark, now: 0, stamp: 0, patience }
    }

    /// Makes the outlet refuse each time it has admitted `firings`, which is at least 1.
    pub(crate) fn refusing_after(self, firings: usize) -> Self {
        Self { patience: firings, ..self }
    }

    /// Gives the operator a record under any probe, such as `NoKey`.
    pub(crate) fn record(&mut self, key: impl Probe<Stored = O::Key>, input: O::Input, time: i64) -> Flow {
        let hash = key.hash(&self.seed);
        let mut moment = Moment::new(time, self.watermark, self.now, self.stamp);
        self.operator.prefetch(&self.state, hash, hash);
        let slot = self.operator.locate(&mut self.state, key, hash, &mut moment);
        let late = self.operator.apply(&mut self.state, slot, input, &mut moment, |record, time| {
            self.output.push((record, time));
            Ok(())
        });
        self.stamp = moment.next_stamp();
        self.late.extend(late?);
        Ok(())
    }

    /// Gives the operator a record under a plain key.
    pub(crate) fn keyed<K: Key>(&mut self, key: K, input: O::Input, time: i64) -> Flow
    where
        O: Operator<Key = KeyOf<K>>,
    {
        self.record(ByValue::part(&mut Found::new(key)).probe(), input, time)
    }

    /// Raises the watermark. One that does not rise does nothing.
    pub(crate) fn watermark(&mut self, watermark: i64) -> Flow {
        if watermark <= self.watermark {
            return Ok(());
        }
        self.watermark = watermark;
        self.sweep(Domain::Event, watermark)
    }

    /// Moves the clock on to `now`.
    pub(crate) fn tick(&mut self, now: i64) -> Flow {
        self.now = self.now.max(now);
        self.sweep(Domain::Processing, self.now)
    }

    /// Ends the input.
    pub(crate) fn finish(&mut self) -> Flow {
        self.watermark(END)
    }

    /// Takes the results so far, without their times.
    pub(crate) fn take(&mut self) -> Vec<O::Output> {
        self.output.drain(..).map(|(record, _)| record).collect()
    }

    fn sweep(&mut self, domain: Domain, reached: i64) -> Flow {
        if !O::FIRES || self.operator.deadline(&self.state, domain) > reached {
            return Ok(());
        }
        let sweep = Sweep { domain, watermark: self.watermark, now: self.now };
        loop {
            let (output, ranks) = (&mut self.output, &mut self.ranks);
            let mut outlet = Rationed { output, ranks, left: self.patience, refused: false };
            self.operator.fire(&mut self.state, sweep, &mut outlet)?;
            if !outlet.refused {
                return Ok(());
            }
        }
    }
}

struct Rationed<'a, T> {
    output: &'a mut Vec<(T, i64)>,
    ranks: &'a mut Vec<Rank>,
    left: usize,
    refused: bool,
}

impl<T> Outlet<T> for Rationed<'_, T> {
    fn admit(&mut self, rank: Rank) -> bool {
        assert!(!self.refused, "asked again after a refusal");
        self.refused = self.left == 0;
        if !self.refused {
            self.left -= 1;
            self.ranks.push(rank);
        }
        !self.refused
    }

    fn emit(&mut self, record: T, time: i64) -> Flow {
        assert!(!self.refused, "emitted after a refusal");
        self.output.push((record, time));
        Ok(())
    }
}
