//! Reads an aggregate's value from its state alone, for a query. Its closures exist only during a round.

use super::closure::{FoldFrom, Reduce};
use super::custom::{Aggregate, Custom};
use super::extreme::Extreme;
use super::field::{ExtremeField, Field, NumberField, SumField};
use super::fold::{AddRef, Peek, Roll};
use super::number::{Number, Scalar};
use super::order::{Goal, Ordered};
use super::sum::{Count, Mean, Sum, mean_of};
use super::top::Top;
use super::winner::{Measure, Winner};

pub trait Glance<T>: Roll<T> {
    /// The aggregate's value, or the state of a user's own.
    type View;

    fn at_state(state: &Self::State) -> Option<Self::View>;
    fn at_running(running: &Self::Running) -> Option<Self::View>;
}

macro_rules! glance {
    ([$($generics:tt)*] $fold:ty => $view:ty, |$state:ident| $of_state:expr) => {
        glance!([$($generics)*] $fold => $view, |$state| $of_state, |running| Self::at_state(running));
    };
    ([$($generics:tt)*] $fold:ty => $view:ty, |$state:ident| $of_state:expr, |$running:ident| $of_running:expr) => {
        impl<$($generics)*> Glance<T> for $fold {
            type View = $view;

            fn at_state($state: &Self::State) -> Option<Self::View> {
                $of_state
            }

            fn at_running($running: &Self::Running) -> Option<Self::View> {
                $of_running
            }
        }
    };
}

glance!([T] Count<T> => u64, |count| Some(*count));
glance!([T, N: Number, F: Fn(&T) -> N + Sync] Sum<F> => N::Sum, |total| N::Sum::narrow(*total).ok(), |sum| Some(*sum));
glance!([T, N: Number, F: Fn(&T) -> N + Sync] Mean<F> => f64, |state| mean_of::<N>(*state));
glance!([T, G: Goal, V: Ordered, F: Fn(&T) -> V + Sync] Extreme<G, F> => V, |best| best.clone());
glance!([T: Clone + Send, G: Goal, F: Field<T, Value: Ordered>] ExtremeField<G, F> => T, |best| best.clone());
glance!([T: Clone + Send, G: Goal, M: Measure<T>] Winner<G, M> => T, |leader| Some(leader.as_ref()?.0.clone()));
glance!([T: Clone + Send, V: Ordered, F: Fn(&T) -> V + Sync] Top<F> => Vec<T>, |best| Some(best.ranked()));
glance!([T: Clone + Send, F: Fn(T, T) -> T + Sync] Reduce<F> => T, |so_far| so_far.clone());
glance!([T, A: Clone + Send + Sync, F: Fn(A, T) -> A + Sync] FoldFrom<'_, A, F> => A, |so_far| so_far.clone());
glance!([T, A: Aggregate<T>] Custom<'_, A> => A::State, |state| state.clone());
glance!(
    [T: Clone + Send, N: NumberField, F: Field<T, Value = N>] SumField<F> => T,
    |_state| unreachable!("in a tuple of aggregates, a field stands for its value"),
    |record| record.clone()
);

macro_rules! together {
    ($($part:ident $index:tt)+) => {
        glance!(
            [T, $($part: AddRef<T> + Peek<T> + Glance<T>),+] ($($part,)+) => ($($part::View,)+),
            |state| Some(($($part::at_state(&state.$index)?,)+))
        );
    };
}
for_each_tuple!(together);
