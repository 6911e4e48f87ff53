//! One batch of a round, and how its records are traced back to the input.

use super::round::Round;
use super::sieve::{self, Passed};
use crate::blame;
use crate::cpu::Footprint;
use crate::error::{Error, Flow};
use crate::operator::Type;
use crate::source::feed::Lend;
use crate::source::{BadRecord, Origin, Row, Rows};
use std::marker::PhantomData;

/// The most morsels in a round.
pub(super) const MAX_MORSELS: usize = 255;
/// The largest morsel that is staged. A text morsel may hold 64 times as many lines as it expects.
pub(super) const MAX_STAGED_SIZE: usize = (1 << 18) - 1;

pub(crate) struct Morsel {
    pub(crate) first: Origin,
    pub(crate) size: usize,
}

/// The input record of this round that something came from.
#[derive(Clone, Copy)]
pub(super) struct Cause(u32);

impl Cause {
    pub(super) const NONE: Self = Self(u32::MAX);

    /// The first record of a morsel. The low 24 bits count the rest.
    pub(super) fn start_of(morsel: usize) -> Self {
        Self((morsel as u32) << 24)
    }

    #[inline(always)]
    pub(super) fn plus(self, offset: u32) -> Self {
        Self(self.0.wrapping_add(offset))
    }

    pub(super) fn morsel(self) -> usize {
        (self.0 >> 24) as usize
    }

    pub(super) fn offset(self) -> u32 {
        self.0 & 0xFF_FFFF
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

    /// The record of a single push, if this source is an `input`.
    #[inline(always)]
    pub fn take_pushed(self, record: &mut dyn std::any::Any) -> Option<Result<B::Record, BadRecord>> {
        B::take_pushed(record).map(Ok)
    }

    /// The records of one morsel, for a fused round.
    #[inline(always)]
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
    footprint: Footprint,
    rows: I,
}

impl Records<()> {
    /// Corrects `first` if the batch numbers its own rows.
    #[inline(always)]
    pub(super) fn lend<'round, B: Lend<'round, As>, As>(
        step: &'static str,
        batch: &'round mut B,
        first: &mut Origin,
    ) -> Result<Records<impl Iterator<Item = Row<B::Record>> + use<'round, B, As>>, Error> {
        let footprint = batch.footprint();
        let Rows { first_number, rows } = blame::attempt(step, move || batch.lend())?;
        first.number = first_number.unwrap_or(first.number);
        Ok(Records { step, first: *first, footprint, rows })
    }
}

#[expect(clippy::redundant_closure, reason = "a call through `&mut` is not always inlined")]
impl<R, I: Iterator<Item = (u32, R)>> Records<I> {
    /// Calls `body` with each row and its offset, until that fails.
    #[inline(always)]
    pub fn each(self, mut body: impl FnMut(R, u32) -> Flow) -> Flow {
        let Self { step, first, rows, .. } = self;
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

    /// As [`each`](Self::each), for a body that is cut in two at a filter, whose verdict `judge` returns.
    #[inline(always)]
    pub fn sift<U>(
        self,
        judge: impl Fn(R) -> Result<(U, bool), Error>,
        mut keep: impl FnMut(U, u32) -> Flow,
    ) -> Flow {
        if const { !sieve::suits::<U>() } {
            return self.each(
                #[inline(always)]
                |row, offset| {
                    judge(row).and_then(|(record, passes)| if passes { keep(record, offset) } else { Ok(()) })
                },
            );
        }
        self.each_block(
            judge,
            #[inline(always)]
            |block| {
                block.each(
                    #[inline(always)]
                    |record, offset| keep(record, offset),
                )
            },
        )
    }

    /// As [`sift`](Self::sift), with a second cut after `shape`. Two short loops keep more lookups in
    /// flight than one in which each waits for another.
    #[inline(always)]
    pub fn sift_and_shape<U, V>(
        self,
        judge: impl Fn(R) -> Result<(U, bool), Error>,
        shape: impl Fn(U) -> Result<V, Error>,
        mut keep: impl FnMut(V, u32) -> Flow,
    ) -> Flow {
        if const { !sieve::suits::<U>() || !sieve::suits::<V>() } {
            return self.sift(
                judge,
                #[inline(always)]
                |record, offset| keep(shape(record)?, offset),
            );
        }
        self.each_block(
            judge,
            #[inline(always)]
            |block| {
                block.sift(
                    #[inline(always)]
                    |row| Ok((shape(row)?, true)),
                    #[inline(always)]
                    |record, offset| keep(record, offset),
                )
            },
        )
    }

    #[inline(always)]
    fn each_block<U>(
        self,
        judge: impl Fn(R) -> Result<(U, bool), Error>,
        mut keep: impl FnMut(Records<Passed<'_, U>>) -> Flow,
    ) -> Flow {
        let Self { step, first, footprint, rows } = self;
        blame::attempt(
            step,
            #[inline(always)]
            || {
                sieve::sift(
                    (rows, footprint),
                    #[inline(always)]
                    |row, offset| judge(row).map_err(|error| error.at(Some(first.plus(offset)))),
                    #[inline(always)]
                    |rows| keep(Records { step, first, footprint: Footprint::NONE, rows }),
                )
            },
        )
    }
}
