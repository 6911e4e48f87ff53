//! Where values meet the user's Rust: the fields of a result, and the arguments and results of functions.
//!
//! `Route` tells overlapping impls apart, and is always inferred.

use super::number::{Float, Integer, Number};
use super::value::{Base, Kept, Never, NotNull, Nullability, Nullable, Of, Or, Other, Typed, Value};
use super::{Date, Outcome};
use crate::operator::Type;
use crate::operator::stateless::Failure;
use crate::time::{Interval, Timestamp};
use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

/// A base that can become a `T`.
pub trait Convert<T> {
    fn into_rust(self) -> Outcome<T>;
}

macro_rules! convert {
    ($([$($generics:tt)*] $base:ty => $target:ty: |$this:ident| $converted:expr;)+) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Convert<$target> for $base {
            #[inline(always)]
            fn into_rust(self) -> Outcome<$target> {
                let $this = self;
                $converted
            }
        }
    )+};
}

convert! {
    [I: Integer, N: Number] I => N: |integer| integer.convert();
    [F: Float] f32 => F: |float| float.convert();
    [F: Float] f64 => F: |float| float.convert();
    [] bool => bool: |truth| Ok(truth);
    [] Interval => Interval: |length| Ok(length);
    [] Date => Date: |date| Ok(date);
    [] Date => String: |date| Ok(date.to_string());
    [] Timestamp => Timestamp: |time| Ok(time);
    [I: Integer] Timestamp => I: |time| time.as_millis().convert();
    [] i64 => Timestamp: |millis| Ok(Timestamp::from_millis(millis));
    [] u64 => Timestamp: |millis| millis.convert().map(Timestamp::from_millis);
    ['a] &'a str => &'a str: |text| Ok(text);
    [] &str => String: |text| Ok(text.into());
    [] &str => Box<str>: |text| Ok(text.into());
    [] &str => Arc<str>: |text| Ok(text.into());
    ['a] &str => Cow<'a, str>: |text| Ok(text.to_owned().into());
    [] String => String: |text| Ok(text);
    [] String => Box<str>: |text| Ok(text.into());
    [] String => Arc<str>: |text| Ok(text.into());
    ['a] String => Cow<'a, str>: |text| Ok(text.into());
    [T: Clone, const H: bool] Other<'_, T, H> => T: |other| Ok(other.0.clone());
    ['a, T, const H: bool] Other<'a, T, H> => &'a T: |other| Ok(other.0);
    ['a, T, const H: bool] Other<'a, Vec<T>, H> => &'a [T]: |other| Ok(other.0);
    [T: Clone, const H: bool] Other<'_, &T, H> => T: |other| Ok(T::clone(other.0));
    [T, const H: bool] Kept<T, H> => T: |kept| Ok(kept.0);
    [T: Clone, const H: bool] Kept<&T, H> => T: |kept| Ok(kept.0.clone());
    [T] Never => T: |never| match never {};
}

/// A value that can become a `T`, unless it is a NULL that `T` cannot hold.
pub trait Fill<T, Route> {
    type Null;

    fn fill(self) -> Outcome<Option<T>>;
}

pub struct Direct;
pub struct IntoOption;
pub struct UnlessNull;

impl<T, B: Base + Convert<T>> Fill<T, Direct> for B {
    type Null = NotNull;

    #[inline(always)]
    fn fill(self) -> Outcome<Option<T>> {
        self.into_rust().map(Some)
    }
}

impl<T, V: Value<Base: Convert<T>>> Fill<Option<T>, IntoOption> for V {
    type Null = NotNull;

    #[inline(always)]
    fn fill(self) -> Outcome<Option<Option<T>>> {
        self.get().map(Convert::into_rust).transpose().map(Some)
    }
}

impl<T, B: Typed + Convert<T>> Fill<T, UnlessNull> for Option<B> {
    type Null = Nullable;

    #[inline(always)]
    fn fill(self) -> Outcome<Option<T>> {
        self.map(Convert::into_rust).transpose()
    }
}

/// A value that always becomes a `T`.
pub trait Assign<T, Route>: Fill<T, Route> {}

impl<T, V: Fill<T, Direct>> Assign<T, Direct> for V {}
impl<T, V: Fill<T, IntoOption>> Assign<T, IntoOption> for V {}

#[inline(always)]
pub fn assign<T, Route, V: Assign<T, Route>>((value, _): (V, Type<(T, Route)>)) -> Outcome<T> {
    value.fill().map(NotNull::wrap)
}

/// The argument of a function, if it can be called, and whether it may happen that it cannot.
#[inline(always)]
pub fn argument<T, Route, V: Fill<T, Route>>(
    (value, _): (V, Type<(T, Route)>),
) -> Outcome<(Option<T>, Type<V::Null>)> {
    Ok((value.fill()?, Type::UNKNOWN))
}

/// What a function gave, if it was called.
#[inline(always)]
pub fn returned<'a, N: Nullability, R, V: Value>(
    _: Type<N>,
    result: &'a Option<R>,
    view: impl FnOnce(&'a R) -> V,
) -> Of<Or<N, V::Null>, V::Base> {
    <Or<N, V::Null>>::wrap(result.as_ref().and_then(|result| view(result).get()))
}

/// Method resolution gives this the `opener` of a `Result` if it can, and otherwise that of any other value.
pub struct Returned<R>(Infallible<R>);

pub struct Infallible<R>(Type<R>);

impl<R> Returned<R> {
    #[inline(always)]
    pub fn like(_: &R) -> Self {
        Self(Infallible(Type::UNKNOWN))
    }
}

impl<R> Deref for Returned<R> {
    type Target = Infallible<R>;

    #[inline(always)]
    fn deref(&self) -> &Infallible<R> {
        &self.0
    }
}

impl<T, E> Returned<Result<T, E>> {
    #[inline(always)]
    pub fn open(&self, result: Result<T, E>) -> Outcome<T>
    where
        E: Failure,
    {
        result.map_err(E::into_error)
    }
}

impl<R> Infallible<R> {
    #[inline(always)]
    pub fn open(&self, result: R) -> Outcome<R> {
        Ok(result)
    }
}

#[diagnostic::on_unimplemented(
    message = "`SELECT *` gives this stream's own records, which are `{Self}` and not `{T}`",
    label = "this gives `{Self}`",
    note = "list the columns in place of `*`, or leave out the type"
)]
pub trait Whole<T> {
    fn into_whole(self) -> T;
}

#[diagnostic::do_not_recommend]
impl<T> Whole<T> for T {
    #[inline(always)]
    fn into_whole(self) -> T {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone> Whole<T> for &T {
    #[inline(always)]
    fn into_whole(self) -> T {
        self.clone()
    }
}

#[inline(always)]
pub fn whole<T, R: Whole<T>>(record: R) -> T {
    record.into_whole()
}
