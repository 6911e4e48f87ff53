//! Reads a field as a value.
//!
//! No trait can say "any type that is not one of these". So emitted code calls `Field::of(&field).view()`, and
//! method resolution goes down a chain of `Deref`s to the first `view` whose bounds hold.

use super::value::{Base, Kept, Never, Nullability, Of, Or, Other, Simple, Value};
use crate::operator::Type;
use crate::time::{Interval, Timestamp};
use std::borrow::Cow;
use std::hash::Hash;
use std::ops::Deref;

/// A type that SQL has, or that a step has stored.
pub trait Column<'a> {
    type View;

    fn view(&'a self) -> Self::View;
}

macro_rules! columns {
    ($([$($generics:tt)*] $column:ty: |$this:ident| $view:ty { $read:expr })+) => {$(
        impl<'a, $($generics)*> $crate::sql::column::Column<'a> for $column {
            type View = $view;

            #[inline(always)]
            fn view(&'a self) -> $view {
                let $this = self;
                $read
            }
        }
    )+};
}
pub(super) use columns;

columns! {
    [S: Simple] S: |simple| S { *simple }
    [] Never: |never| Never { *never }
    [] &bool: |truth| bool { **truth }
    [] &Timestamp: |time| Timestamp { **time }
    [] std::time::Duration: |length| Interval { (*length).into() }
    ['b] &'b str: |text| &'b str { text }
    ['b] &&'b str: |text| &'b str { text }
    ['b] &'b String: |text| &'b str { text }
    [] String: |text| &'a str { text }
    [] Box<str>: |text| &'a str { text }
    [] std::sync::Arc<str>: |text| &'a str { text }
    [] Cow<'_, str>: |text| &'a str { text }
    [T: 'a, const HASHES: bool] Kept<T, HASHES>: |kept| Other<'a, T, HASHES> { Other(&kept.0) }
    [C: Column<'a, View: Base> + 'a] Option<C>: |option| Option<C::View> { option.as_ref().map(C::view) }
}

#[inline(always)]
pub fn read<'a, C: Column<'a>>(column: &'a C) -> C::View {
    column.view()
}

macro_rules! choices {
    ($($choice:ident $next:ident)+) => {$(
        pub struct $choice<'a, T>($next<'a, T>);

        impl<'a, T> Deref for $choice<'a, T> {
            type Target = $next<'a, T>;

            #[inline(always)]
            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }
    )+};
}

choices!(Field OptionalHashed OptionalHashed Optional Optional Hashed Hashed Anything);

pub struct Anything<'a, T> {
    field: &'a T,
}

impl<'a, T> Field<'a, T> {
    #[inline(always)]
    pub fn of(field: &'a T) -> Self {
        Self(OptionalHashed(Optional(Hashed(Anything { field }))))
    }
}

impl<'a, T: Column<'a>> Field<'a, T> {
    #[inline(always)]
    pub fn view(&self) -> T::View {
        Column::view(self.field)
    }

    /// A record that is one value, as a tuple of it.
    #[inline(always)]
    pub fn as_tuple(&self) -> (T::View,) {
        (self.view(),)
    }
}

impl<'a, T: Hash> OptionalHashed<'a, Option<T>> {
    #[inline(always)]
    pub fn view(&self) -> Option<Other<'a, T, true>> {
        self.field.as_ref().map(Other)
    }
}

impl<'a, T> Optional<'a, Option<T>> {
    #[inline(always)]
    pub fn view(&self) -> Option<Other<'a, T, false>> {
        self.field.as_ref().map(Other)
    }
}

impl<'a, T: Hash> Hashed<'a, T> {
    #[inline(always)]
    pub fn view(&self) -> Other<'a, T, true> {
        Other(self.field)
    }
}

impl<'a, T> Anything<'a, T> {
    #[inline(always)]
    pub fn view(&self) -> Other<'a, T, false> {
        Other(self.field)
    }

    #[inline(always)]
    pub fn as_tuple(&self) -> &'a T {
        self.field
    }
}

/// A base that may have fields.
pub trait Fields {
    type Reference;

    fn reference(self) -> Self::Reference;
}

impl<'a, T, const HASHES: bool> Fields for Other<'a, T, HASHES> {
    type Reference = &'a T;

    #[inline(always)]
    fn reference(self) -> &'a T {
        self.0
    }
}

/// These have none, which rustc then says in terms of the field.
impl<S: Simple> Fields for S {
    type Reference = S;

    fn reference(self) -> S {
        self
    }
}

impl Fields for &str {
    type Reference = Self;

    fn reference(self) -> Self {
        self
    }
}

/// A field of `outer`, which is NULL if that is.
#[inline(always)]
pub fn within<O: Value<Base: Fields>, I: Value>(
    outer: O,
    field: impl FnOnce(<O::Base as Fields>::Reference) -> I,
) -> Of<Or<O::Null, I::Null>, I::Base> {
    <Or<O::Null, I::Null>>::wrap(outer.get().and_then(|outer| field(outer.reference()).get()))
}

/// A column of a side that an outer join may lack.
#[inline(always)]
pub fn pad<'a, R, V: Value>(row: Option<&'a R>, column: impl FnOnce(&'a R) -> V) -> Option<V::Base> {
    row.and_then(|row| column(row).get())
}

/// A side that a join never lacks.
#[inline(always)]
pub fn present<R>(row: Option<&R>) -> &R {
    row.expect("only an outer side is padded")
}

/// The type of a column of another stream.
#[inline(always)]
pub fn column_type<R, C>(_: Type<R>, _: impl Fn(&R) -> &C) -> Type<C> {
    Type::UNKNOWN
}
