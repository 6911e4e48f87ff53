//! Comparisons, three-valued logic, and choices between values.

use super::Function;
use crate::operator::{Either, Type};
use crate::sql::Outcome;
use crate::sql::compare::{Common, Compare, Equality, Order};
use crate::sql::value::{Never, Nullability, Of, Or, Value};
use std::cmp::Ordering;

names!(Equal NotEqual Less LessOrEqual Greater GreaterOrEqual In Greatest Least);
names!(Truth Not IsNull IsTrue IsFalse IsDistinct Choose Coalesce Widen);

#[inline(always)]
fn holds<A: Compare<B, Order>, B>(a: A, b: B, test: impl Fn(Ordering) -> bool) -> bool {
    a.compare(b).is_some_and(test)
}

functions! {
    [A: Compare<B, Equality>, B] Equal: (a: A, b: B) -> bool { a.equals(b) }
    [A: Compare<B, Equality>, B] NotEqual: (a: A, b: B) -> bool { !a.equals(b) }
    [A: Compare<B, Order>, B] Less: (a: A, b: B) -> bool { holds(a, b, Ordering::is_lt) }
    [A: Compare<B, Order>, B] LessOrEqual: (a: A, b: B) -> bool { holds(a, b, Ordering::is_le) }
    [A: Compare<B, Order>, B] Greater: (a: A, b: B) -> bool { holds(a, b, Ordering::is_gt) }
    [A: Compare<B, Order>, B] GreaterOrEqual: (a: A, b: B) -> bool { holds(a, b, Ordering::is_ge) }
    [A: Compare<B, Equality> + Copy, B, const N: usize] In: (a: A, list: [B; N]) -> bool {
        list.into_iter().any(|item| a.equals(item))
    }
    [A: Compare<B, Order> + Common<B> + Copy, B: Copy] Greatest: (a: A, b: B) -> A::Output {
        if holds(a, b, Ordering::is_lt) { A::right(b) } else { a.left() }
    }
    [A: Compare<B, Order> + Common<B> + Copy, B: Copy] Least: (a: A, b: B) -> A::Output {
        if holds(a, b, Ordering::is_gt) { A::right(b) } else { a.left() }
    }
    [A: Value<Base: Compare<B::Base, Equality>>, B: Value] IsDistinct: (a: A, b: B) -> bool {
        match (a.get(), b.get()) {
            (Some(a), Some(b)) => !a.equals(b),
            (a, b) => a.is_some() || b.is_some(),
        }
    }

    Truth: (truth: bool) -> bool { truth }
    Truth: (_: Never) -> Option<bool> { None }
    Not: (truth: bool) -> bool { !truth }
    [V: Value] IsNull: (value: V) -> bool { is_null(value) }
    [V: Value<Base = bool>] IsTrue: (value: V) -> bool { is_true(value) }
    [V: Value<Base = bool>] IsFalse: (value: V) -> bool { is_false(value) }

    /// One side of a union, in the type of both.
    [A: Value<Base: Common<B::Base>>, B: Value] Widen: (value: A, _: Type<B>) -> Merged<A, B, Or<A::Null, B::Null>> {
        Choose::call(Either::<A, B>::Left(value))?
    }
}

type Merged<A, B, N> = Of<N, <<A as Value>::Base as Common<<B as Value>::Base>>::Output>;

#[inline(always)]
fn merge<A: Value<Base: Common<B::Base>>, B: Value, N: Nullability>(chosen: Either<A, B>) -> Merged<A, B, N> {
    N::wrap(match chosen {
        Either::Left(value) => value.get().map(Common::left),
        Either::Right(value) => value.get().map(A::Base::right),
    })
}

#[diagnostic::do_not_recommend]
impl<A: Value<Base: Common<B::Base>>, B: Value> Function<Either<A, B>> for Choose {
    type Output = Merged<A, B, Or<A::Null, B::Null>>;

    #[inline(always)]
    fn call(chosen: Either<A, B>) -> Outcome<Self::Output> {
        Ok(merge::<A, B, Or<A::Null, B::Null>>(chosen))
    }
}

/// The left is chosen only if it is not NULL.
#[diagnostic::do_not_recommend]
impl<A: Value<Base: Common<B::Base>>, B: Value> Function<Either<A, B>> for Coalesce {
    type Output = Merged<A, B, <A::Null as Nullability>::And<B::Null>>;

    #[inline(always)]
    fn call(chosen: Either<A, B>) -> Outcome<Self::Output> {
        Ok(merge::<A, B, <A::Null as Nullability>::And<B::Null>>(chosen))
    }
}

#[inline(always)]
pub fn is_null(value: impl Value) -> bool {
    value.get().is_none()
}

#[inline(always)]
pub fn is_true(value: impl Value<Base = bool>) -> bool {
    value.get() == Some(true)
}

#[inline(always)]
pub fn is_false(value: impl Value<Base = bool>) -> bool {
    value.get() == Some(false)
}

/// `AND` if `DECISIVE` is false, and otherwise `OR`. `b` is evaluated only if `a` is not decisive.
#[inline(always)]
pub fn connect<const DECISIVE: bool, A: Value<Base = bool>, B: Value<Base = bool>>(
    a: A,
    b: Option<B>,
) -> Of<Or<A::Null, B::Null>, bool> {
    <Or<A::Null, B::Null>>::wrap(match b.map_or(Some(DECISIVE), B::get) {
        Some(b) if b != DECISIVE => a.get(),
        decided => decided,
    })
}
