//! One batch of a round, and how its records are traced back to the input.

use super::blame;
use super::round::Round;
use crate::error::{Error, Flow};
use crate::operator::Type;
use crate::source::feed::Lend;
use crate::source::{BadRecord, Origin, Row, Rows};
use std::marker::PhantomData;

/// The most morsels in a round.
pub(super) const MAX_MORSELS: usize = 255;
/// The largest morsel that is staged. A text morsel may hold 64 times as many lines as it expects.
pub(super) const MAX_STAGED_SIZE: usize = 1 << 17;

pub(crate) struct Morsel {
    pub(crate) first: Origin,
    pub(crate) size: usize,
}

/// The input record of this round that something came from.
#[derive(Clone, Copy)]
pub(super) struct Cause(u32);

impl Cause {
    pub(super) const NONE: Self = Self(u32::MAX);
    const MAX_OFFSET: u32 = (1 << 24) - 1;

    #[inline(always)]
    pub(super) fn new(morsel: u32, offset: u32) -> Self {
        Self(morsel << 24 | offset.min(Self::MAX_OFFSET))
    }

    pub(super) fn morsel(self) -> usize {
        (self.0 >> 24) as usize
    }

    pub(super) fn offset(self) -> u32 {
        self.0 & Self::MAX_OFFSET
    }
}

/// A source's batches, lent for `'round`. See `Lend` for `As`.
pub struct Morsels<'round, B, As> {
    pub(super) step: &'static str,
    pub(super) batches: &'round mut [B],
    parsing: PhantomData<fn() -> As>,
}

impl<'round, B: Lend<'round, As>, As> Morsels<'round, B, As> {
    /// `batches` is a local variable, so that rustc names it when a borrowed record is kept too long.
    #[inline]
    pub fn new(step: &'static str, _: Type<As>, batches: &'round mut [B]) -> (Self, Type<B::Record>) {
        (Self { step, batches, parsing: PhantomData }, Type::UNKNOWN)
    }

    /// The records of one morsel, for a fused round.
    #[inline]
    pub fn open(
        self,
        round: &mut Round,
        morsel: usize,
    ) -> Result<Records<impl Iterator<Item = Row<B::Record>> + use<'round, B, As>>, Error> {
        Records::lend(self.step, &mut self.batches[morsel], &mut round.morsels[morsel].first)
    }
}

pub struct Records<I> {
    step: &'static str,
    first: Origin,
    rows: I,
}

impl Records<()> {
    /// Corrects `first` if the batch numbers its own rows.
    #[inline]
    pub(super) fn lend<'round, B: Lend<'round, As>, As>(
        step: &'static str,
        batch: &'round mut B,
        first: &mut Origin,
    ) -> Result<Records<impl Iterator<Item = Row<B::Record>> + use<'round, B, As>>, Error> {
        let Rows { first_number, rows } = blame::attempt(step, move || batch.lend())?;
        first.number = first_number.unwrap_or(first.number);
        Ok(Records { step, first: *first, rows })
    }
}

impl<T, I: Iterator<Item = Row<T>>> Records<I> {
    /// Calls `body` with each row and its offset, until that fails.
    #[inline(always)]
    pub fn each(self, mut body: impl FnMut(Result<T, BadRecord>, u32) -> Flow) -> Flow {
        let Self { step, first, rows } = self;
        blame::attempt(
            step,
            #[inline(always)]
            || {
                for (offset, row) in rows {
                    if let Err(error) = body(row, offset) {
                        return Err(error.at(Some(first.plus(offset))));
                    }
                }
                Ok(())
            },
        )
    }
}

/// Keeps a hot loop in a function of its own, where the rest of the round cannot crowd its registers.
#[inline(never)]
pub fn apart(work: impl FnOnce() -> Flow) -> Flow {
    work()
}
