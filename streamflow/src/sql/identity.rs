//! Finds the row that a change takes back.
//!
//! Rows are the same if they are alike in every bit, so a NaN finds itself. A value that is not `Hash` adds
//! nothing to its row's hash; beside such a record, the macro keeps columns that tell its rows apart.

use super::Date;
use super::key::FloatKey;
use super::number::{Float, Number};
use super::value::{Kept, Never};
use crate::Error;
use crate::gate::gate;
use crate::time::{Interval, Timestamp};
use indexmap::{Equivalent, IndexMap};
use serde::{Deserialize, Serialize};
use std::hash::{Hash, Hasher};

pub trait Identity {
    fn is(&self, other: &Self) -> bool;
    fn feed(&self, hasher: &mut impl Hasher);
}

macro_rules! identity {
    ($([$($generics:tt)*] $value:ty: |$this:ident| $hashed:expr $(, |$a:ident, $b:ident| $is:expr)?;)+) => {$(
        impl<$($generics)*> Identity for $value {
            #[inline(always)]
            fn is(&self, other: &Self) -> bool {
                identity!(@is self, other, |$this| $hashed $(, |$a, $b| $is)?)
            }

            #[inline(always)]
            fn feed(&self, hasher: &mut impl Hasher) {
                let $this = self;
                $hashed.hash(hasher);
            }
        }
    )+};
    (@is $left:ident, $right:ident, |$this:ident| $hashed:expr) => {
        ({ let $this = $left; $hashed }) == ({ let $this = $right; $hashed })
    };
    (@is $left:ident, $right:ident, |$this:ident| $hashed:expr, |$a:ident, $b:ident| $is:expr) => {{
        let ($a, $b) = ($left, $right);
        $is
    }};
}

#[inline(always)]
fn bits<N: Number>(number: N) -> u128 {
    if N::IS_FLOAT { number.float().to_bits().into() } else { number.wide().0.cast_unsigned() }
}

/// A value with a NaN in it is not even equal to itself.
#[inline(always)]
#[expect(clippy::eq_op, reason = "it looks for NaN")]
fn is_alike<T: PartialEq>(a: &T, b: &T) -> bool {
    a == b || a != a && b != b
}

identity! {
    [N: Number] N: |number| bits(*number);
    [] bool: |truth| truth;
    [] Timestamp: |time| time;
    [] Date: |date| date;
    [] Interval: |length| length;
    [] String: |text| text;
    [] (): |_nothing| [0u8; 0];
    [] Never: |_never| [0u8; 0];
    [F: Float] FloatKey<F>: |key| key;
    [T: PartialEq + Hash] Kept<T, true>: |kept| &kept.0;
    [T: PartialEq] Kept<T, false>: |_kept| [0u8; 0], |a, b| is_alike(&a.0, &b.0);
}

impl<I: Identity> Identity for Option<I> {
    #[inline(always)]
    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Some(a), Some(b)) => a.is(b),
            (a, b) => a.is_none() && b.is_none(),
        }
    }

    #[inline(always)]
    fn feed(&self, hasher: &mut impl Hasher) {
        self.is_some().hash(hasher);
        self.iter().for_each(|value| value.feed(hasher));
    }
}

macro_rules! tuple_identity {
    ($($part:ident $index:tt)+) => {
        impl<$($part: Identity),+> Identity for ($($part,)+) {
            #[inline(always)]
            fn is(&self, other: &Self) -> bool {
                $(self.$index.is(&other.$index))&&+
            }

            #[inline(always)]
            fn feed(&self, hasher: &mut impl Hasher) {
                $(self.$index.feed(hasher);)+
            }
        }
    };
}
for_each_tuple!(tuple_identity);

/// A row as the key of a map.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Same<R>(pub(super) R);

/// A row that is being looked up.
pub(super) struct Like<'a, R>(pub(super) &'a R);

impl<R: Identity> PartialEq for Same<R> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.0.is(&other.0)
    }
}

impl<R: Identity> Eq for Same<R> {}

impl<R: Identity> Hash for Same<R> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.feed(hasher);
    }
}

impl<R: Identity> Hash for Like<'_, R> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.feed(hasher);
    }
}

impl<R: Identity> Equivalent<Same<R>> for Like<'_, R> {
    #[inline(always)]
    fn equivalent(&self, key: &Same<R>) -> bool {
        self.0.is(&key.0)
    }
}

/// Its order depends only on what was done to it, and a checkpoint keeps that.
pub(super) type Map<K, V> = IndexMap<K, V, foldhash::fast::RandomState>;

#[cold]
pub(super) fn unknown_row() -> Error {
    Error::new("a row was taken back that is not there; a function in the query gave two results for one row")
}

gate! {
    #[diagnostic::on_unimplemented(
        message = "the rows of this query change, and one of their values is not `PartialEq`",
        label = "this has to find the row that a change takes back",
        note = "derive `PartialEq` on the record, or select only the columns that are needed"
    )]
    IfIdentity for R: Identity
}

/// A row that may be taken back.
#[inline(always)]
pub fn retractable<R: IfIdentity<J>, J>(row: R) -> R::Then<R> {
    R::pass(row)
}
