//! Scalar functions. Each is a type, with an impl of [`Function`] for every tuple of arguments that it takes.
//!
//! The type of an unknown column fits every impl. `do_not_recommend` keeps rustc from then reporting that impl's bounds.

use super::Outcome;
use super::value::{Nullability, Of, Or, Value};
use crate::Error;

pub trait Function<Arguments> {
    type Output;

    fn call(arguments: Arguments) -> Outcome<Self::Output>;
}

/// Declares the types of functions.
macro_rules! names {
    ($($name:ident)+) => { $(pub struct $name;)+ };
}

/// Implements [`Function`]. A body may use `?`.
macro_rules! functions {
    ($(
        $(#[$note:meta])*
        $([$($generics:tt)*])? $name:ident $(<$target:ident>)?: ($($argument:tt: $kind:ty),*) -> $output:ty $body:block
    )+) => {$(
        $(#[$note])*
        #[diagnostic::do_not_recommend]
        impl<$($($generics)*)?> $crate::sql::function::Function<($($kind,)*)> for $name $(<$target>)? {
            type Output = $output;

            #[inline(always)]
            fn call(($($argument,)*): ($($kind,)*)) -> $crate::sql::Outcome<$output> {
                let output = $body;
                Ok(output)
            }
        }
    )+};
}

pub(super) mod cast;
pub(super) mod logic;
pub(super) mod maths;
#[cfg(test)]
mod tests;
pub(super) mod text;
pub(super) mod time;

/// `F`, or NULL if any argument is.
pub struct Strict<F>(F);

macro_rules! strict {
    ($($value:ident $name:ident),+) => {
        #[diagnostic::do_not_recommend]
        impl<F, $($value: Value),+> Function<($($value,)+)> for Strict<F>
        where
            F: Function<($($value::Base,)+), Output: Value>,
        {
            type Output = Of<strict!(@null [$($value)+] <F::Output as Value>::Null), <F::Output as Value>::Base>;

            #[inline(always)]
            fn call(($($name,)+): ($($value,)+)) -> Outcome<Self::Output> {
                let output = match ($($name.get(),)+) {
                    ($(Some($name),)+) => F::call(($($name,)+))?.get(),
                    _ => None,
                };
                Ok(<strict!(@null [$($value)+] <F::Output as Value>::Null)>::wrap(output))
            }
        }
    };
    (@null [] $last:ty) => { $last };
    (@null [$first:ident $($rest:ident)*] $last:ty) => { Or<$first::Null, strict!(@null [$($rest)*] $last)> };
}

strict!(A a);
strict!(A a, B b);
strict!(A a, B b, C c);
strict!(A a, B b, C c, D d);

#[inline(always)]
pub fn call<F: Function<A>, A>(arguments: A) -> Outcome<F::Output> {
    F::call(arguments)
}

/// The result of a function that never fails.
#[inline(always)]
pub fn surely<T>(outcome: Outcome<T>) -> T {
    outcome.expect("this function never fails")
}

/// The error of `outcome`, which names its expression.
#[cold]
#[inline(never)]
pub fn failure<T, U>(outcome: Outcome<T>, expression: &str) -> Outcome<U> {
    Err(about(outcome.err().expect("it has failed"), expression))
}

fn about(error: Error, expression: &str) -> Error {
    Error::of(error.kind(), format!("in `{expression}`, {error}"))
}
