//! Several aggregates at once: a tuple of folds is a fold, whose value is the tuple of theirs.
//!
//! Every fold has a value once it has seen a record, so no part can cost the others their row.

use super::fold::{AddRef, Fold, Merge, Peek, Roll, roll_by_peeking};
use crate::Error;

macro_rules! together {
    ($($part:ident $index:tt)+) => {
        impl<T, $($part: AddRef<T>),+> Fold<T> for ($($part,)+) {
            type State = ($($part::State,)+);
            type Value = ($($part::Value,)+);

            const EXACT: bool = $($part::EXACT)&&+;

            fn shape(&self) -> String {
                [$(self.$index.shape()),+].join(" ")
            }

            #[inline(always)]
            fn empty(&self) -> Self::State {
                ($(self.$index.empty(),)+)
            }

            #[inline(always)]
            fn add(&self, state: &mut Self::State, record: T) {
                self.add_ref(state, &record);
            }

            #[inline(always)]
            fn absorb(&self, state: &mut Self::State, partial: &Self::State) {
                $(self.$index.absorb(&mut state.$index, &partial.$index);)+
            }

            #[inline(always)]
            fn finish(&self, state: Self::State) -> Result<Option<Self::Value>, Error> {
                Ok(Some(($(value_or_return!(self.$index.finish(state.$index)),)+)))
            }
        }

        impl<T, $($part: AddRef<T>),+> AddRef<T> for ($($part,)+) {
            #[inline(always)]
            fn add_ref(&self, state: &mut Self::State, record: &T) {
                $(self.$index.add_ref(&mut state.$index, record);)+
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T, $($part: AddRef<T> + Merge<T>),+> Merge<T> for ($($part,)+) {
            #[inline]
            fn merge(&self, state: &mut Self::State, later: Self::State) {
                $(self.$index.merge(&mut state.$index, later.$index);)+
            }
        }

        impl<T, $($part: AddRef<T> + Peek<T>),+> Peek<T> for ($($part,)+) {
            #[inline(always)]
            fn peek(&self, state: &Self::State) -> Result<Option<Self::Value>, Error> {
                Ok(Some(($(value_or_return!(self.$index.peek(&state.$index)),)+)))
            }
        }

        impl<T, $($part: AddRef<T> + Peek<T>),+> Roll<T> for ($($part,)+) {
            roll_by_peeking!(T);
        }
    };
}

macro_rules! value_or_return {
    ($result:expr) => {
        match $result? {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}

for_each_tuple!(together);
