//! The values of expressions.
//!
//! A value is a [`Base`], or an `Option` of one if it can be NULL, so rustc works out both its type and its
//! nullability. It borrows from its row until it is [stored](Own).

use super::Date;
use super::number::Number;
use crate::operator::Type;
use crate::time::{Interval, Timestamp};
use serde::{Deserialize, Serialize};
use std::convert::identity;

pub trait Nullability {
    type Of<T>;
    type Or<N: Nullability>: Nullability;
    type And<N: Nullability>: Nullability;

    fn wrap<T>(value: Option<T>) -> Self::Of<T>;
}

pub struct NotNull;

pub struct Nullable;

impl Nullability for NotNull {
    type Of<T> = T;
    type Or<N: Nullability> = N;
    type And<N: Nullability> = Self;

    #[inline(always)]
    fn wrap<T>(value: Option<T>) -> T {
        value.expect("only a nullable value is NULL")
    }
}

impl Nullability for Nullable {
    type Of<T> = Option<T>;
    type Or<N: Nullability> = Self;
    type And<N: Nullability> = N;

    #[inline(always)]
    fn wrap<T>(value: Option<T>) -> Option<T> {
        value
    }
}

pub const NOT_NULL: Type<NotNull> = Type::UNKNOWN;

#[inline(always)]
pub fn or_null<M: Nullability, N: Nullability>(_: Type<M>, _: Type<N>) -> Type<Or<M, N>> {
    Type::UNKNOWN
}

pub type Of<N, T> = <N as Nullability>::Of<T>;
pub type Or<M, N> = <M as Nullability>::Or<N>;

/// A value that is not NULL.
pub trait Base {}

/// Any [`Base`] but [`Never`].
pub trait Typed: Base {}

/// A base that is its own stored form.
pub trait Simple: Copy {}

impl<N: Number> Simple for N {}
impl Simple for bool {}
impl Simple for Timestamp {}
impl Simple for Date {}
impl Simple for Interval {}

impl<S: Simple> Typed for S {}
impl Typed for &str {}
impl Typed for String {}
impl<T, const N: usize> Typed for [T; N] {}
impl<T, const HASHES: bool> Typed for Other<'_, T, HASHES> {}
impl<T, const HASHES: bool> Typed for Kept<T, HASHES> {}

impl<T: Typed> Base for T {}
impl Base for Never {}

/// The base of a bare `NULL`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Never {}

pub const NULL: Option<Never> = None;

/// A value of a type that SQL does not have, such as a struct or an enum. `HASHES` says whether it is `Hash`.
pub struct Other<'a, T, const HASHES: bool>(pub(super) &'a T);

impl<T, const HASHES: bool> Clone for Other<'_, T, HASHES> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const HASHES: bool> Copy for Other<'_, T, HASHES> {}

/// The stored form of an [`Other`].
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Kept<T, const HASHES: bool>(pub(super) T);

pub trait Value {
    type Base: Base;
    type Null: Nullability;

    fn get(self) -> Option<Self::Base>;
}

impl<B: Base> Value for B {
    type Base = B;
    type Null = NotNull;

    #[inline(always)]
    fn get(self) -> Option<B> {
        Some(self)
    }
}

impl<B: Base> Value for Option<B> {
    type Base = B;
    type Null = Nullable;

    #[inline(always)]
    fn get(self) -> Option<B> {
        self
    }
}

/// A value that can outlive its row.
#[diagnostic::on_unimplemented(
    message = "this query keeps a copy of a value that is not `Clone`",
    label = "this needs to copy `{Self}`",
    note = "derive `Clone` on the type, or select only the columns that are needed"
)]
pub trait Own {
    /// As a step keeps it.
    type Stored;
    /// As the user gets it.
    type Plain;

    fn store(self) -> Self::Stored;
    fn plain(self) -> Self::Plain;
}

macro_rules! own {
    ($([$($generics:tt)*] $value:ty: |$this:ident| $plain:ty { $copy:expr } as $stored:ty { $wrap:expr })+) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Own for $value {
            type Stored = $stored;
            type Plain = $plain;

            #[inline(always)]
            fn store(self) -> $stored {
                $wrap(self.plain())
            }

            #[inline(always)]
            fn plain(self) -> $plain {
                let $this = self;
                $copy
            }
        }
    )+};
}

own! {
    [S: Simple] S: |simple| S { simple } as S { identity }
    [] Never: |never| Never { never } as Never { identity }
    [] &str: |text| String { text.to_owned() } as String { identity }
    [] String: |text| String { text } as String { identity }
    [T: Clone, const HASHES: bool] Other<'_, T, HASHES>: |other| T { other.0.clone() } as Kept<T, HASHES> { Kept }
    [T, const HASHES: bool] Kept<T, HASHES>: |kept| T { kept.0 } as Self { Kept }
}

#[diagnostic::do_not_recommend]
impl<B: Own> Own for Option<B> {
    type Stored = Option<B::Stored>;
    type Plain = Option<B::Plain>;

    #[inline(always)]
    fn store(self) -> Self::Stored {
        self.map(B::store)
    }

    #[inline(always)]
    fn plain(self) -> Self::Plain {
        self.map(B::plain)
    }
}

#[inline(always)]
pub fn store<V: Own>(value: V) -> V::Stored {
    value.store()
}

#[inline(always)]
pub fn plain<V: Own>(value: V) -> V::Plain {
    value.plain()
}
