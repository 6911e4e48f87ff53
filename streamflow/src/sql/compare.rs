//! Which values can be compared, merged into one column, or sorted.

use super::Date;
use super::function::time::Instant;
use super::number::{Number, Wider, Widest};
use super::value::{Base, Kept, Never, Other, Own, Simple, Typed, Value};
use crate::aggregate::{ByOrd, Ordered};
use crate::time::{EventTime, Interval, Timestamp};
use serde::{Deserialize, Serialize};
use std::cmp::{Ordering, Reverse};

/// What a comparison asks for.
pub struct Equality;
pub struct Order;

pub trait Compare<B, Purpose>: Sized {
    /// `None` if either is NaN.
    fn compare(self, other: B) -> Option<Ordering>;

    #[inline(always)]
    fn equals(self, other: B) -> bool {
        self.compare(other) == Some(Ordering::Equal)
    }
}

#[diagnostic::do_not_recommend]
impl<A: Number, B: Number, P> Compare<B, P> for A {
    #[inline(always)]
    fn compare(self, other: B) -> Option<Ordering> {
        if A::IS_FLOAT || B::IS_FLOAT {
            return self.float().partial_cmp(&other.float());
        }
        let ((low, wraps), (other_low, other_wraps)) = (self.wide(), other.wide());
        Some((wraps, low).cmp(&(other_wraps, other_low)))
    }
}

impl<P> Compare<&str, P> for &str {
    #[inline(always)]
    fn compare(self, other: &str) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    #[inline(always)]
    fn equals(self, other: &str) -> bool {
        self == other
    }
}

/// A literal that is a time if it is compared with one, and otherwise text.
#[derive(Clone, Copy)]
pub struct TextOrTime(pub &'static str, pub Timestamp);

impl Typed for TextOrTime {}

macro_rules! compare {
    ($([$($generics:tt)*] $a:ty, $b:ty, $purpose:ty: |$this:ident, $other:ident| $order:expr;)+) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Compare<$b, $purpose> for $a {
            #[inline(always)]
            fn compare(self, $other: $b) -> Option<Ordering> {
                let $this = self;
                $order
            }
        }
    )+};
}

compare! {
    [P] bool, bool, P: |a, b| Some(a.cmp(&b));
    [P] Interval, Interval, P: |a, b| Some(a.cmp(&b));
    [P, B: Instant] Timestamp, B, P: |a, b| Some(a.cmp(&b.time()));
    [P, B: Instant] Date, B, P: |a, b| Some(a.time().cmp(&b.time()));
    [P] i64, Timestamp, P: |a, b| Some(a.time().cmp(&b));
    [P] u64, Timestamp, P: |a, b| Some(a.time().cmp(&b));
    [P, T: EventTime, const H: bool] Other<'_, T, H>, Timestamp, P: |a, b| Some(a.time().cmp(&b));
    [P, A: Instant] A, TextOrTime, P: |a, b| Some(a.time().cmp(&b.1));
    [P] &str, TextOrTime, P: |a, b| Some(a.cmp(b.0));
    [P] Other<'_, char, true>, &str, P: |a, b| Some([*a.0].into_iter().cmp(b.chars()));
    [T: PartialEq, const H: bool] Other<'_, T, H>, Other<'_, T, H>, Equality:
        |a, b| (a.0 == b.0).then_some(Ordering::Equal);
    [T: PartialOrd, const H: bool] Other<'_, T, H>, Other<'_, T, H>, Order: |a, b| a.0.partial_cmp(b.0);
    [P, A: Base] A, Never, P: |_a, never| match never {};
}

/// Two bases that can be in one column.
pub trait Common<B> {
    type Output: Base;

    fn left(self) -> Self::Output;
    fn right(other: B) -> Self::Output;
}

#[inline(always)]
fn widen<A: Number, B: Number>(number: A) -> B {
    number.convert().expect("the wider type has the range of both")
}

macro_rules! common {
    ($([$($generics:tt)*] $a:ty, $b:ty => $output:ty: $left:expr, $right:expr;)+) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Common<$b> for $a {
            type Output = $output;

            #[inline(always)]
            fn left(self) -> $output {
                $left(self)
            }

            #[inline(always)]
            fn right(other: $b) -> $output {
                $right(other)
            }
        }
    )+};
    ($([$($generics:tt)*] $same:ty;)+) => {
        common!($([$($generics)*] $same, $same => $same: std::convert::identity, std::convert::identity;)+);
    };
}

fn absurd<T>(never: Never) -> T {
    match never {}
}

common! {
    [A: Number<Fixed: Wider<B::Fixed>>, B: Number] A, B => Widest<A::Fixed, B::Fixed>: widen, widen;
    [] Timestamp, Date => Timestamp: Instant::time, Instant::time;
    [] Date, Timestamp => Timestamp: Instant::time, Instant::time;
    [A: Typed] A, Never => A: std::convert::identity, absurd;
    [B: Base] Never, B => B: absurd, std::convert::identity;
}

common! {
    [] bool;
    [] Timestamp;
    [] Date;
    [] Interval;
    [] String;
    ['a] &'a str;
    ['a, T, const H: bool] Other<'a, T, H>;
    [T, const H: bool] Kept<T, H>;
}

/// A base with a total order, in which NaN is the greatest number.
#[diagnostic::on_unimplemented(
    message = "this query sorts by a value that has no order",
    label = "this sorts by `{Self}`",
    note = "a type of your own needs `Clone + Ord + Send`"
)]
pub trait Sortable: Own<Stored: Ordered> {
    fn order(&self, stored: &Self::Stored) -> Ordering;
}

#[diagnostic::do_not_recommend]
impl<S: Simple + Ordered> Sortable for S {
    #[inline(always)]
    fn order(&self, stored: &S) -> Ordering {
        Ordered::order(self, stored)
    }
}

impl Sortable for &str {
    #[inline(always)]
    fn order(&self, stored: &String) -> Ordering {
        (*self).cmp(stored)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Ord + Send, const H: bool> Sortable for Other<'_, T, H> {
    #[inline(always)]
    fn order(&self, stored: &Kept<T, H>) -> Ordering {
        self.0.cmp(&stored.0)
    }
}

impl<T: Clone + Ord + Send, const H: bool> Ordered for Kept<T, H> {}

/// One part of an `ORDER BY`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Sorted<S, const DESCENDS: bool, const NULLS_FIRST: bool>(pub(super) Option<S>);

#[inline(always)]
pub fn sorted<const DESCENDS: bool, const NULLS_FIRST: bool, V: Value<Base: Sortable>>(
    value: V,
) -> Sorted<<V::Base as Own>::Stored, DESCENDS, NULLS_FIRST> {
    Sorted(value.get().map(Own::store))
}

pub fn in_order<R, S: Ord>(mut rows: Vec<R>, order: impl Fn(&R) -> S) -> Vec<R> {
    rows.sort_by_cached_key(order);
    rows
}

/// For the aggregates that look for the greatest.
#[inline(always)]
pub fn sorted_first<S: Ord>(order: S) -> ByOrd<Reverse<S>> {
    ByOrd(Reverse(order))
}

impl<S: Ordered, const DESCENDS: bool, const NULLS_FIRST: bool> Ord for Sorted<S, DESCENDS, NULLS_FIRST> {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Some(a), Some(b)) if DESCENDS => b.order(a),
            (Some(a), Some(b)) => a.order(b),
            (a, b) => (a.is_some() == NULLS_FIRST).cmp(&(b.is_some() == NULLS_FIRST)),
        }
    }
}

impl<S: Ordered, const D: bool, const N: bool> PartialOrd for Sorted<S, D, N> {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<S: Ordered, const D: bool, const N: bool> PartialEq for Sorted<S, D, N> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<S: Ordered, const D: bool, const N: bool> Eq for Sorted<S, D, N> {}
