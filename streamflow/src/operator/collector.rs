//! What closures that emit any number of records are given.
//!
//! Its type does not mention the steps downstream, so the closure is compiled once. Records wait
//! in a small array, and flow on when the closure returns or the array is full. The first waits apart
//! from it, so that a lone record can stay in registers.

use crate::error::Flow;
use arrayvec::ArrayVec;

type Buffer<T, S, R> = ArrayVec<Emitted<T, S, R>, 32>;

type Spill<'a, T, S, R> = dyn FnMut(Option<Emitted<T, S, R>>, &mut Buffer<T, S, R>) + 'a;

/// A record for one of a step's outputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Emitted<T, S, R> {
    Main(T),
    Side(S),
    SecondSide(R),
}

/// The record type of a side output that no `let (main, side) = ..` pattern has named.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoSideOutput {}

/// The `out` of `flat_map(|record, out| ..)` and of a window's `apply`.
///
/// `T` is what the step emits, and `S` and `R` what its side outputs carry.
///
/// ```
/// use streamflow::Collector;
///
/// fn digits(number: u32, out: &mut Collector<'_, char>) {
///     number.to_string().chars().for_each(|digit| out.emit(digit));
/// }
/// ```
pub struct Collector<'a, T, S = NoSideOutput, R = NoSideOutput> {
    first: &'a mut Option<Emitted<T, S, R>>,
    buffer: &'a mut Buffer<T, S, R>,
    spill: &'a mut Spill<'a, T, S, R>,
}

impl<T, S, R> Collector<'_, T, S, R> {
    /// Emits a record.
    #[inline(always)]
    pub fn emit(&mut self, record: T) {
        self.push(Emitted::Main(record));
    }

    /// Emits to the second stream of `let (main, side) = ..`.
    #[inline(always)]
    pub fn side(&mut self, record: S) {
        self.push(Emitted::Side(record));
    }

    /// Emits to the third stream of `let (main, side, side2) = ..`.
    #[inline(always)]
    pub fn side2(&mut self, record: R) {
        self.push(Emitted::SecondSide(record));
    }

    /// The same collector for a shorter time, so that it can share a lifetime with other borrows.
    #[inline(always)]
    pub(crate) fn reborrow(&mut self) -> Collector<'_, T, S, R> {
        Collector { first: self.first, buffer: self.buffer, spill: self.spill }
    }

    #[inline(always)]
    fn push(&mut self, record: Emitted<T, S, R>) {
        if self.first.is_some() {
            if !self.buffer.is_full() {
                return self.buffer.push(record);
            }
            (self.spill)(self.first.take(), self.buffer);
        }
        *self.first = Some(record);
    }
}

/// Gives a context with a `Collector` in its field `out` the same methods.
macro_rules! forward_collector_methods {
    ($main:ty, $side:ty, $second_side:ty) => {
        /// Emits a record.
        #[inline(always)]
        pub fn emit(&mut self, record: $main) {
            self.out.emit(record);
        }

        /// Emits to the second stream of `let (main, side) = ..`.
        #[inline(always)]
        pub fn side(&mut self, record: $side) {
            self.out.side(record);
        }

        /// Emits to the third stream of `let (main, side, side2) = ..`.
        #[inline(always)]
        pub fn side2(&mut self, record: $second_side) {
            self.out.side2(record);
        }
    };
}
pub(crate) use forward_collector_methods;

/// Runs `produce`, and passes what it emits to `downstream` until that fails.
#[inline(always)]
pub fn with_collector<T, S, R>(
    produce: impl FnOnce(Collector<'_, T, S, R>),
    mut downstream: impl FnMut(Emitted<T, S, R>) -> Flow,
) -> Flow {
    let (mut first, mut buffer, mut flow) = (None, Buffer::new(), Ok(()));
    let mut spill = |first: Option<_>, full: &mut Buffer<T, S, R>| {
        if flow.is_ok() {
            flow = first.into_iter().chain(full.drain(..)).try_for_each(&mut downstream);
        }
        full.clear();
    };
    produce(Collector { first: &mut first, buffer: &mut buffer, spill: &mut spill });
    flow?;
    let (mut next, mut rest) = (first, buffer.drain(..));
    while let Some(record) = next {
        downstream(record)?;
        next = rest.next();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn keeps_order_across_spills_and_stops_at_a_failure() {
        let mut seen = Vec::new();
        let produce = |mut out: Collector<'_, u32>| (0..200).for_each(|n| out.emit(n));
        let flow = with_collector(produce, |Emitted::Main(n)| {
            seen.push(n);
            if n == 70 { Err(Error::new("full")) } else { Ok(()) }
        });
        assert_eq!(flow.unwrap_err().to_string(), "full");
        assert!(seen.into_iter().eq(0..=70));
    }
}
