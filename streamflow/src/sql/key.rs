//! Values as the keys of keyed steps. NULL is a key like any other, and so is a float.

use super::column::columns;
use super::compare::{Common, Compare, Equality};
use super::convert::Convert;
use super::function::logic::IsDistinct;
use super::function::time::Instant;
use super::function::{Function, surely};
use super::number::{Float, Integer, Number};
use super::value::{Base, Kept, Nullability, Of, Or, Other, Own, Typed, Value};
use super::{Date, Outcome};
use crate::gate::gate;
use crate::key::part::{Owned, Whole};
use crate::key::text::TextPart;
use crate::key::{Found, Key, Part};
use crate::operator::Type;
use crate::time::{Interval, Timestamp};
use serde::{Deserialize, Serialize};
use std::hash::{Hash, Hasher};

#[diagnostic::on_unimplemented(
    message = "this query groups, partitions or joins by a value that cannot be a key",
    label = "this needs `{Self}` as a key",
    note = "on a type of your own, derive `Clone, PartialEq, Eq, Hash`"
)]
pub trait Keyable {
    type Part: Part;

    fn part(self) -> Self::Part;
}

macro_rules! keyable {
    ($([$($generics:tt)*] $value:ty => $part:ty: $make:expr;)+) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Keyable for $value {
            type Part = $part;

            #[inline(always)]
            fn part(self) -> $part {
                $make(self)
            }
        }
    )+};
}

keyable! {
    [I: Integer + Key] I => Owned<I>: Owned;
    [] f32 => Owned<FloatKey<f32>>: FloatKey::part;
    [] f64 => Owned<FloatKey<f64>>: FloatKey::part;
    [] bool => Owned<Self>: Owned;
    [] Timestamp => Owned<Self>: Owned;
    [] Date => Owned<Self>: Owned;
    [] Interval => Owned<Self>: Owned;
    [] &str => TextPart<Self>: TextPart;
    [T: Key] Other<'_, T, true> => Self: std::convert::identity;
    [K: Keyable] Option<K> => Option<K::Part>: |key: Self| key.map(K::part);
}

#[inline(always)]
pub fn key<V: Keyable>(value: V) -> V::Part {
    value.part()
}

/// What a query's key closure returns.
pub struct Ready<P>(P);

#[inline(always)]
pub fn ready<P>(part: P) -> Ready<P> {
    Ready(part)
}

impl<P> Found<Ready<P>> {
    /// It takes a reference so that a key of unknown type, after a mistake, does not fit both this and text's `part`.
    #[inline(always)]
    pub fn part(&mut self) -> P {
        self.take().0
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FloatKey<F>(F);

impl<F: Float> FloatKey<F> {
    /// Equal floats get equal bits, and so do all NaNs.
    #[inline(always)]
    fn part(float: F) -> Owned<Self> {
        let canonical = if float.float().is_nan() { f64::NAN } else { float.float() + 0.0 };
        Owned(Self(F::from_float(canonical).unwrap_or(float)))
    }
}

impl<F: Float> PartialEq for FloatKey<F> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.0.float().to_bits() == other.0.float().to_bits()
    }
}

impl<F: Float> Eq for FloatKey<F> {}

impl<F: Float> Hash for FloatKey<F> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.float().to_bits().hash(hasher);
    }
}

columns!([F: Float] FloatKey<F>: |key| F { key.0 });

impl<F> Typed for FloatKey<F> {}

#[diagnostic::do_not_recommend]
impl<F> Own for FloatKey<F> {
    type Stored = F;
    type Plain = F;

    #[inline(always)]
    fn store(self) -> F {
        self.0
    }

    #[inline(always)]
    fn plain(self) -> F {
        self.0
    }
}

impl<F: Float, G: Float> Convert<G> for FloatKey<F> {
    #[inline(always)]
    fn into_rust(self) -> Outcome<G> {
        self.0.convert()
    }
}

impl<T: Hash> Hash for Other<'_, T, true> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}

impl<T: Key> Part for Other<'_, T, true> {
    type Key = Kept<T, true>;
    type Probe = Whole<Self>;

    #[inline(always)]
    fn matches(&self, key: &Self::Key) -> bool {
        *self.0 == key.0
    }

    #[inline(always)]
    fn into_key(self) -> Self::Key {
        Kept(self.0.clone())
    }

    #[inline(always)]
    fn probe(self) -> Whole<Self> {
        Whole(self)
    }
}

impl<P: Part> Part for Option<P> {
    type Key = Option<P::Key>;
    type Probe = Whole<Self>;

    #[inline(always)]
    fn matches(&self, key: &Self::Key) -> bool {
        match (self, key) {
            (Some(part), Some(key)) => part.matches(key),
            (part, key) => part.is_none() && key.is_none(),
        }
    }

    #[inline(always)]
    fn into_key(self) -> Self::Key {
        self.map(P::into_key)
    }

    #[inline(always)]
    fn probe(self) -> Whole<Self> {
        Whole(self)
    }
}

/// A base that can be joined with the stored base `S`. Both sides get the same key.
pub trait Meets<S> {
    type Output: Base;

    fn meet(self) -> Self::Output;
}

macro_rules! meets {
    ($([$($generics:tt)*] $base:ty, $stored:ty => $output:ty: $meet:expr;)+) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Meets<$stored> for $base {
            type Output = $output;

            #[inline(always)]
            fn meet(self) -> $output {
                $meet(self)
            }
        }
    )+};
}

meets! {
    [A: Number + Common<B>, B: Number] A, B => A::Output: A::left;
    [] &str, String => Self: std::convert::identity;
    [] bool, bool => Self: std::convert::identity;
    [] Date, Date => Self: std::convert::identity;
    [] Interval, Interval => Self: std::convert::identity;
    [T] Other<'_, T, true>, Kept<T, true> => Self: std::convert::identity;
    [I: Instant] Timestamp, I => Self: std::convert::identity;
    [] Date, Timestamp => Timestamp: Instant::time;
    [] i64, Timestamp => Timestamp: Instant::time;
    [] u64, Timestamp => Timestamp: Instant::time;
}

/// The value of a join key, and the type of the other side's.
pub trait Comparable {
    type Output;
    type Verdict: Copy + Default;

    fn meet(self) -> Self::Output;
}

#[diagnostic::do_not_recommend]
impl<A: Value<Base: Meets<B::Base>>, B: Value> Comparable for (A, Type<B>) {
    type Output = Of<Or<A::Null, B::Null>, <A::Base as Meets<B::Base>>::Output>;
    type Verdict = ();

    #[inline(always)]
    fn meet(self) -> Self::Output {
        <Or<A::Null, B::Null>>::wrap(self.0.get().map(Meets::meet))
    }
}

/// A trait of the verdict on the sides `C`. After a mistake the verdict has no type, so no bound is reported again.
pub trait Checked<C> {
    type Part;

    fn part(sides: C) -> Self::Part;
}

impl<C: Comparable<Output: Keyable>> Checked<C> for () {
    type Part = <C::Output as Keyable>::Part;

    #[inline(always)]
    fn part(sides: C) -> Self::Part {
        sides.meet().part()
    }
}

#[inline(always)]
pub fn key_like<V: Checked<C>, C>(_: Type<V>, sides: C) -> V::Part {
    V::part(sides)
}

/// A value whose type is known only if that of `sides` is, and which does not borrow.
#[inline(always)]
pub fn checked<C: Comparable>(_sides: C) -> C::Verdict {
    C::Verdict::default()
}

/// Leaves `record` without a type if the first argument has none, so that a mistake is not reported again.
#[inline(always)]
pub fn after<V: IfKnown<J>, J, T>(_: V, record: T) -> V::Then<T> {
    V::pass(record)
}

gate! {
    #[diagnostic::on_unimplemented(message = "the type of a join key is not known")]
    IfKnown for V: Copy
}

/// Whether two values are one key.
#[inline(always)]
pub fn same_key<V: Value<Base: Compare<V::Base, Equality>>>(a: V, b: V) -> bool {
    !surely(IsDistinct::call((a, b)))
}
