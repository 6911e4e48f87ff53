//! An aggregate as a window's function. The window keeps one accumulator and no record.

use super::{Cursor, Firing, Function, Lent, Replay, Share, Unite};
use crate::aggregate::fold::{AddRef, Fold, Merge, Peek, Shape};
use crate::error::{Error, Flow};
use crate::key::Stored;
use crate::operator::Outlet;
use crate::window::{TimeWindow, Windowed};
use std::marker::PhantomData;

/// `L` is its [`Label`], and `R` how it is [`Read`].
pub struct Folding<F, L, R> {
    pub(crate) fold: F,
    marker: PhantomData<fn() -> (L, R)>,
}

impl<F, L, R> Folding<F, L, R> {
    #[inline(always)]
    pub(crate) fn new(fold: F) -> Self {
        Self { fold, marker: PhantomData }
    }
}

/// How an aggregate's value becomes a result.
pub trait Label<K: Stored, V> {
    type Output;

    fn of(key: Lent<'_, K>, window: TimeWindow, value: V) -> Self::Output;

    /// Emits the result for `value`, if the aggregate has one.
    #[inline(always)]
    fn emit(
        key: Lent<'_, K>,
        window: TimeWindow,
        value: Option<V>,
        mut emit: impl FnMut(Self::Output, i64) -> Flow,
    ) -> Flow {
        value.map_or(Ok(()), |value| emit(Self::of(key, window, value), window.last))
    }
}

/// As a [`Windowed`].
pub struct InWindow;

impl<K: Stored, V> Label<K, V> for InWindow {
    type Output = Windowed<K::Key, V>;

    #[inline(always)]
    fn of(key: Lent<'_, K>, window: TimeWindow, value: V) -> Self::Output {
        let key = match key {
            Lent::Borrowed(key) => key.to_key(),
            Lent::Given(key) => key.into_key(),
        };
        Windowed { key, start: window.start(), end: window.end(), value }
    }
}

/// In the [`Shape`] `S`, without the window.
pub struct Shaped<S>(PhantomData<S>);

impl<K: Stored, V, S: Shape<K, V>> Label<K, V> for Shaped<S> {
    type Output = S::Output;

    #[inline(always)]
    fn of(key: Lent<'_, K>, _: TimeWindow, value: V) -> S::Output {
        match key {
            Lent::Borrowed(key) => S::of(key, value),
            Lent::Given(key) => S::of_owned(key, value),
        }
    }
}

/// How a firing gets the value of an accumulator.
pub trait Read<T, F: Fold<T>> {
    fn read(fold: &F, state: &mut F::State) -> Result<Option<F::Value>, Error>;
}

/// By using the accumulator up, since it fires once.
pub struct Take;

impl<T, F: Fold<T>> Read<T, F> for Take {
    #[inline(always)]
    fn read(fold: &F, state: &mut F::State) -> Result<Option<F::Value>, Error> {
        fold.finish(std::mem::replace(state, fold.empty()))
    }
}

/// By leaving it as it is, since it may fire again.
pub struct Look;

impl<T, F: Peek<T>> Read<T, F> for Look {
    #[inline(always)]
    fn read(fold: &F, state: &mut F::State) -> Result<Option<F::Value>, Error> {
        fold.peek(state)
    }
}

impl<K: Stored, T, F: Fold<T>, L: Label<K, F::Value>, R: Read<T, F>> Function<K, T> for Folding<F, L, R> {
    type Contents = F::State;
    type Output = L::Output;

    const IS_EXACT: bool = F::EXACT;

    fn shape(&self) -> String {
        self.fold.shape()
    }

    #[inline(always)]
    fn empty(&self) -> F::State {
        self.fold.empty()
    }

    #[inline(always)]
    fn add(&self, state: &mut F::State, record: T, _: i64) {
        self.fold.add(state, record);
    }

    #[inline(always)]
    fn absorb(&self, state: &mut F::State, part: &F::State) {
        self.fold.absorb(state, part);
    }

    #[inline]
    fn fire(
        &self,
        key: &K,
        state: &mut F::State,
        firing: Firing,
        _: Option<Cursor>,
        outlet: &mut impl Outlet<L::Output>,
    ) -> Result<Option<Cursor>, Error> {
        let value = R::read(&self.fold, state)?;
        L::emit(Lent::Borrowed(key), firing.window, value, |result, time| outlet.emit(result, time))?;
        Ok(None)
    }

    #[inline(always)]
    fn finish(
        &self,
        key: Lent<'_, K>,
        state: F::State,
        firing: Firing,
        emit: impl FnMut(L::Output, i64) -> Flow,
    ) -> Flow {
        L::emit(key, firing.window, self.fold.finish(state)?, emit)
    }
}

impl<K: Stored, T, F: AddRef<T>, L: Label<K, F::Value>, R: Read<T, F>> Share<K, T> for Folding<F, L, R> {
    #[inline(always)]
    fn share(&self, state: &mut F::State, record: &T, _: i64) {
        self.fold.add_ref(state, record);
    }
}

impl<K: Stored, T, F: Merge<T>, L: Label<K, F::Value>, R: Read<T, F>> Unite<K, T> for Folding<F, L, R> {
    #[inline]
    fn unite(&self, state: &mut F::State, later: F::State) {
        self.fold.merge(state, later);
    }
}

impl<K: Stored, T, F: AddRef<T>, L: Label<K, F::Value>, R: Read<T, F>> Replay<K, T> for Folding<F, L, R> {
    fn replay(
        &self,
        key: &K,
        records: &[T],
        firing: Firing,
        _: Option<Cursor>,
        outlet: &mut impl Outlet<L::Output>,
    ) -> Result<Option<Cursor>, Error> {
        let mut state = self.fold.empty();
        records.iter().for_each(|record| self.fold.add_ref(&mut state, record));
        self.finish(Lent::Borrowed(key), state, firing, |result, time| outlet.emit(result, time))?;
        Ok(None)
    }
}
