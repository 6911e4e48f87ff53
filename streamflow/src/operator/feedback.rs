//! The records that are on their way back to the start of an `iterate`.
//!
//! Each record that enters a loop is taken to its fixed point, turn by turn, before the next one enters.
//! So the queue is empty between two records: the watermark never passes one, and no schedule shows.

use super::Type;
use crate::error::{Error, Flow};
use crate::runtime::pacer;

/// The settings of an `iterate`.
#[derive(Clone, Copy)]
pub struct Limits {
    step: &'static str,
    turns: u64,
    pending: usize,
}

impl Limits {
    #[inline(always)]
    pub fn new(step: &'static str) -> Self {
        Self { step, turns: 100_000, pending: 10_000_000 }
    }

    #[inline(always)]
    pub fn max_turns(self, &turns: &u64) -> Self {
        Self { turns, ..self }
    }

    #[inline(always)]
    pub fn max_pending(self, &pending: &usize) -> Self {
        Self { pending, ..self }
    }

    #[cold]
    fn too_many_turns(self) -> Error {
        let problem = format!(
            "a record is still coming back after {} turns; make the loop end, or raise `.max_turns(n)`",
            self.turns
        );
        Error::new(problem).in_step(self.step)
    }

    #[cold]
    fn too_many_records(self) -> Error {
        let problem = format!(
            "more than {} records are waiting for their next turn; make the loop shrink, or raise `.max_pending(n)`",
            self.pending
        );
        Error::new(problem).in_step(self.step)
    }
}

/// Each record is with its time.
pub struct Feedback<T> {
    /// The last first.
    this_turn: Vec<(T, i64)>,
    /// Most loops feed back one record at a time, which then needs no allocation.
    next_first: Option<(T, i64)>,
    next_others: Vec<(T, i64)>,
    turns: u64,
    /// How often the timers of one tide have fed records back.
    firings: u64,
    limits: Limits,
}

impl<T> Feedback<T> {
    #[inline(always)]
    pub fn new(_: Type<T>, limits: Limits) -> Self {
        Self {
            this_turn: Vec::new(),
            next_first: None,
            next_others: Vec::new(),
            turns: 0,
            firings: 0,
            limits,
        }
    }

    #[inline(always)]
    pub fn push(&mut self, record: T, time: i64) -> Flow {
        if usize::from(self.next_first.is_some()) + self.next_others.len() >= self.limits.pending {
            return Err(self.limits.too_many_records());
        }
        match self.next_first {
            None => self.next_first = Some((record, time)),
            Some(_) => self.next_others.push((record, time)),
        }
        Ok(())
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Result<Option<(T, i64)>, Error> {
        if let Some(next) = self.this_turn.pop() {
            return Ok(Some(next));
        }
        if self.next_first.is_none() {
            self.turns = 0;
            return Ok(None);
        }
        self.turns += 1;
        if self.turns > self.limits.turns {
            return Err(self.limits.too_many_turns());
        }
        if !self.next_others.is_empty() {
            pacer::note_fan_out(self.next_others.len() as u64 + 1);
            self.next_others.reverse();
            std::mem::swap(&mut self.this_turn, &mut self.next_others);
        }
        Ok(self.next_first.take())
    }

    /// Whether the steps of the loop have fed records back as they fired.
    #[inline]
    pub fn has_fired(&mut self) -> Result<bool, Error> {
        self.firings = if self.next_first.is_none() { 0 } else { self.firings + 1 };
        if self.firings > self.limits.turns {
            Err(self.limits.too_many_turns())
        } else {
            Ok(self.firings > 0)
        }
    }
}
