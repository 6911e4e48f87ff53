//! Chooses a windowed step's operator from the types of its parts.
//!
//! A job compiles only the operator it runs, and is asked only for the bounds that this one needs.
//! Any modifier leads to [`Triggered`]; without one, the choice is by layout and kind of function.

use super::assign::{Assign, Counted, CountedOverlapping, Merging, Overlapping, Tiled, Tiling};
use super::function::{
    Evicting, Folding, Function, InWindow, Look, Matcher, Pairing, Product, Share, Take, Unite,
};
use super::operator::{
    Buffered, ByKey, ByWindow, Counting, Overlapped, Paned, PanedJoin, Policy, Sessions, Single, SlidingFold,
    Staggered, Supports, Tally, Triggered,
};
use super::trigger::Early;
use super::{CountWindow, EndTrigger, Sliding, SlidingCount, Trigger, Window};
use crate::aggregate::fold::AddRef;
use crate::gate::{Impossible, Met, Unmet};
use crate::key::Stored;
use crate::operator::{Either, Operator};
use crate::time::{Length, millis};
use crate::window::clock::Clock;

/// A window with its modifiers. `P` is [`Once`] or a [`Policy`], and `E` is [`NoEvictor`] or refers to one.
pub struct Windowing<A, P = Once, E = NoEvictor> {
    windows: A,
    policy: P,
    evictor: E,
    is_timed: bool,
}

/// Each window fires once, at its end.
pub struct Once;

pub struct NoEvictor;

const AT_END: Policy<'static, EndTrigger> =
    Policy { trigger: &EndTrigger, lateness: millis(0), early: Early(None) };

/// [`Once`] or a [`Policy`].
pub trait IntoPolicy<'a> {
    type Trigger: 'a;

    fn into_policy(self) -> Policy<'a, Self::Trigger>;
}

impl<'a> IntoPolicy<'a> for Once {
    type Trigger = EndTrigger;

    #[inline(always)]
    fn into_policy(self) -> Policy<'a, EndTrigger> {
        AT_END
    }
}

impl<'a, G> IntoPolicy<'a> for Policy<'a, G> {
    type Trigger = G;

    #[inline(always)]
    fn into_policy(self) -> Self {
        self
    }
}

impl<A> Windowing<A> {
    #[inline(always)]
    pub(super) fn new(windows: A, is_timed: bool) -> Self {
        Self { windows, policy: Once, evictor: NoEvictor, is_timed }
    }
}

impl<'a, A, P: IntoPolicy<'a>, E> Windowing<A, P, E> {
    #[inline(always)]
    pub fn trigger<G>(self, trigger: &'a G) -> Windowing<A, Policy<'a, G>, E> {
        self.with_policy(|Policy { lateness, early, .. }| Policy { trigger, lateness, early })
    }

    #[inline(always)]
    pub fn allowed_lateness(self, lateness: &impl Length) -> Windowing<A, Policy<'a, P::Trigger>, E> {
        self.with_policy(|policy| Policy { lateness: (*lateness).into(), ..policy })
    }

    #[inline(always)]
    pub fn early(self, every: &impl Length) -> Windowing<A, Policy<'a, P::Trigger>, E> {
        self.with_policy(|policy| Policy { early: Early(Some((*every).into())), ..policy })
    }

    #[inline(always)]
    pub fn evictor<V>(self, evictor: &'a V) -> Windowing<A, Policy<'a, P::Trigger>, &'a V> {
        Windowing {
            windows: self.windows,
            policy: self.policy.into_policy(),
            evictor,
            is_timed: self.is_timed,
        }
    }

    #[inline(always)]
    fn with_policy<Q>(self, change: impl FnOnce(Policy<'a, P::Trigger>) -> Q) -> Windowing<A, Q, E> {
        let Self { windows, policy, evictor, is_timed } = self;
        Windowing { windows, policy: change(policy.into_policy()), evictor, is_timed }
    }
}

/// A [`Window`], as a gate: what is not one has no `Windowing`, and causes no further error.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a window",
    label = "expected a window",
    note = "write `tumbling(size)`, `sliding(size, slide)`, `session(gap)`, `count_window(n)` or `global()`"
)]
pub trait IfWindow<Verdict> {
    type Clock;
    type Windowing;

    fn windowing(&self, is_timed: bool) -> Self::Windowing;
}

#[diagnostic::do_not_recommend]
impl<A: Window + Clone> IfWindow<Met> for A {
    type Clock = A::Clock;
    type Windowing = Windowing<A>;

    #[inline(always)]
    fn windowing(&self, is_timed: bool) -> Windowing<A> {
        Windowing::new(self.clone(), is_timed)
    }
}

#[diagnostic::do_not_recommend]
impl<A: Impossible> IfWindow<Unmet> for A {
    type Clock = ();
    type Windowing = ();

    fn windowing(&self, _: bool) {}
}

/// What a [`Windowing`] means for an aggregate.
pub trait Aggregating {
    type Label<S>;
    type Read;
}

impl<A: Window> Aggregating for Windowing<A> {
    type Label<S> = A::Label<S>;
    type Read = Take;
}

impl<A: Window, G> Aggregating for Windowing<A, Policy<'_, G>> {
    type Label<S> = A::Label<S>;
    type Read = Look;
}

impl<A: Window, P, E> Aggregating for Windowing<A, P, &E> {
    type Label<S> = A::Label<S>;
    type Read = Take;
}

/// The kind of function that keeps an accumulator.
pub struct Folds;
/// The kind of function that keeps records, and fires in one go.
pub struct Lists;
/// The kind of function that keeps records, and whose firing the outlet may interrupt.
pub struct Pairs;

/// A [`Windowing`] that can run the function `F`, which is of `Kind`.
pub trait Plan<K, T, F, Kind> {
    type Operator: Operator<Key = K, Input = T>;

    fn plan(self, function: F) -> Self::Operator;
}

impl<K, T, F, Kind, A: Window<Layout: Fastest<K, T, A, F, Kind>>> Plan<K, T, F, Kind> for Windowing<A> {
    type Operator = <A::Layout as Fastest<K, T, A, F, Kind>>::Operator;

    #[inline(always)]
    fn plan(self, function: F) -> Self::Operator {
        A::Layout::operator(self.windows, function, self.is_timed)
    }
}

impl<'a, K: Stored, T, F: Function<K, T>, Kind, A, G: Trigger<T>> Plan<K, T, F, Kind>
    for Windowing<A, Policy<'a, G>>
where
    A: Assign<T>,
    A::Layout: Supports<K, T, F, G> + Keeps<'a, K, T, A, G, F>,
{
    type Operator = <A::Layout as Keeps<'a, K, T, A, G, F>>::Operator;

    #[inline(always)]
    fn plan(self, function: F) -> Self::Operator {
        A::Layout::keep(Triggered::new(self.windows, self.policy, function, self.is_timed))
    }
}

impl<'a, K: Stored, T, F, Kind, A, G: Trigger<T>, E> Plan<K, T, F, Kind>
    for Windowing<A, Policy<'a, G>, &'a E>
where
    Evicting<'a, E, F>: Function<K, T>,
    A: Assign<T>,
    A::Layout: Supports<K, T, Evicting<'a, E, F>, G> + Keeps<'a, K, T, A, G, Evicting<'a, E, F>>,
{
    type Operator = <A::Layout as Keeps<'a, K, T, A, G, Evicting<'a, E, F>>>::Operator;

    #[inline(always)]
    fn plan(self, function: F) -> Self::Operator {
        let function = Evicting { evictor: self.evictor, function };
        A::Layout::keep(Triggered::new(self.windows, self.policy, function, self.is_timed))
    }
}

/// A layout's operator for windows `A` that have a modifier.
pub trait Keeps<'a, K, T, A, G, F> {
    type Operator: Operator<Key = K, Input = T>;

    fn keep(rules: Triggered<'a, K, T, A, G, F>) -> Self::Operator;
}

macro_rules! keeps {
    ($($layout:ty => $operator:ident where [$($bounds:tt)+];)+) => {$(
        impl<'a, K: Stored, T, A, G: Trigger<T> + 'a, F: Function<K, T>> Keeps<'a, K, T, A, G, F> for $layout
        where
            $($bounds)+
        {
            type Operator = $operator<'a, K, T, A, G, F>;

            #[inline(always)]
            fn keep(rules: Triggered<'a, K, T, A, G, F>) -> Self::Operator {
                $operator(rules)
            }
        }
    )+};
}

keeps! {
    Tiled => ByWindow where [A: Assign<T, Layout = Self> + Tiling];
    Overlapping => ByKey where [A: Assign<T, Layout: Supports<K, T, F, G>>];
    Merging => ByKey where [A: Assign<T, Layout: Supports<K, T, F, G>>];
    Counted => ByKey where [A: Assign<T, Layout: Supports<K, T, F, G>>];
    CountedOverlapping => ByKey where [A: Assign<T, Layout: Supports<K, T, F, G>>];
}

/// A layout's best operator for windows `A` that fire once.
pub trait Fastest<K, T, A, F, Kind> {
    type Operator: Operator<Key = K, Input = T>;

    fn operator(windows: A, function: F, is_timed: bool) -> Self::Operator;
}

/// One row of the table below: layout, kinds, windows, function and record, then the operator.
macro_rules! fastest {
    ($layout:ty, [$kind:ty $(, $more:ty)*], $($row:tt)+) => {
        fastest!(@one $layout, $kind, $($row)+);
        fastest!($layout, [$($more),*], $($row)+);
    };
    ($layout:ty, [], $($row:tt)+) => {};
    (@one $layout:ty, $kind:ty, for[$($generics:tt)+] ($windows:ty, $function:ty, $record:ty)
        $(where [$($bounds:tt)+])? => $operator:ty, |$a:pat_param, $f:pat_param, $is_timed:pat_param| $make:expr
    ) => {
        impl<K: Stored, $($generics)+> Fastest<K, $record, $windows, $function, $kind> for $layout
        $(where $($bounds)+)?
        {
            type Operator = $operator;

            #[inline(always)]
            fn operator($a: $windows, $f: $function, $is_timed: bool) -> $operator {
                $make
            }
        }
    };
}

fastest!(Tiled, [Folds, Lists], for[T, A: Tiling, F: Function<K, T>] (A, F, T)
    => Paned<K, T, A, F>, |windows, function, _| Paned::new(windows, function));

fastest!(Tiled, [Pairs], for[L: Send, R: Send, A: Tiling, M: Matcher<L, R>] (A, Pairing<Product<M>>, Either<L, R>)
    => PanedJoin<K, Either<L, R>, A, M>, |windows, Pairing(Product(matcher)), _| PanedJoin::new(windows, matcher));

fastest!(Overlapping, [Folds], for[T, C: Clock, F: AddRef<T>] (Sliding<C>, Folding<F, InWindow, Take>, T)
    => SlidingFold<K, T, C, F>, |windows, fold, _| SlidingFold(Overlapped::new(windows, fold)));

fastest!(Overlapping, [Lists, Pairs], for[T, C: Clock, F: Share<K, T>] (Sliding<C>, F, T)
    => Overlapped<K, T, C, F>, |windows, function, _| Overlapped::new(windows, function));

fastest!(Merging, [Folds, Lists], for[T, A: Assign<T>, F: Unite<K, T>] (A, F, T)
    => Sessions<K, T, A, F>, |windows, function, _| Sessions::new(windows, function));

fastest!(Merging, [Pairs], for[T, A: Assign<T>, F: Function<K, T>] (A, F, T)
    where [A::Layout: Supports<K, T, F, EndTrigger>]
    => ByKey<'static, K, T, A, EndTrigger, F>, |windows, f, is_timed| ByKey(Triggered::new(windows, AT_END, f, is_timed)));

fastest!(Counted, [Folds, Lists, Pairs], for[T, F: Function<K, T>] (CountWindow, F, T)
    => Counting<K, T, Single<F>>, |CountWindow(windows), function, _| Counting::new(windows, Single(function)));

fastest!(CountedOverlapping, [Folds], for[T, F] (SlidingCount, F, T) where [Staggered<F>: Tally<K, T>]
    => Counting<K, T, Staggered<F>>, |windows, fold, _| Counting::new(windows, Staggered(fold)));

fastest!(CountedOverlapping, [Lists, Pairs], for[T, F] (SlidingCount, F, T) where [Buffered<F>: Tally<K, T>]
    => Counting<K, T, Buffered<F>>, |windows, function, _| Counting::new(windows, Buffered(function)));
