//! Functions that see all of a window's records at once: `apply` and `process`.

use super::{Cursor, Firing, Function, Replay, Share, Unite};
use crate::error::Error;
use crate::key::Stored;
use crate::operator::{Collector, Emitted, NoSideOutput, Outlet, forward_collector_methods, with_collector};
use crate::time::Timestamp;
use crate::window::TimeWindow;
use std::marker::PhantomData;

/// The `ctx` of a window's `process(|records, ctx| ..)`.
///
/// `K` is the key, `T` what the step emits, and `S` and `R` what its side outputs carry.
///
/// ```
/// use streamflow::window::WindowContext;
///
/// fn describe(clicks: &[u32], ctx: &mut WindowContext<'_, String, String>) {
///     ctx.emit(format!("{}: {} clicks by {}", ctx.key(), clicks.len(), ctx.window().end()));
/// }
/// ```
pub struct WindowContext<'a, K, T, S = NoSideOutput, R = NoSideOutput> {
    key: &'a K,
    firing: Firing,
    out: Collector<'a, T, S, R>,
}

impl<'a, K, T, S, R> WindowContext<'a, K, T, S, R> {
    /// The key that the records share. After `window_all`, it is `()`.
    pub fn key(&self) -> &'a K {
        self.key
    }

    /// The window that is firing.
    pub fn window(&self) -> TimeWindow {
        self.firing.window
    }

    /// The watermark. It is below the window's last millisecond in an early firing.
    pub fn watermark(&self) -> Timestamp {
        Timestamp::from_millis(self.firing.watermark)
    }

    /// The system clock.
    pub fn now(&self) -> Timestamp {
        Timestamp::from_millis(self.firing.now)
    }

    forward_collector_methods!(T, S, R);
}

/// A user's closure over a window's records, in one of its forms.
pub trait Call<K, T, O, S, R>: Sync {
    fn call(&self, key: &K, records: &[T], firing: Firing, out: Collector<'_, O, S, R>);
}

pub struct Apply<F>(pub(crate) F);

impl<K, T, O, S, R, F> Call<K, T, O, S, R> for Apply<F>
where
    F: Fn(&K, TimeWindow, &[T], &mut Collector<'_, O, S, R>) + Sync,
{
    #[inline(always)]
    fn call(&self, key: &K, records: &[T], firing: Firing, mut out: Collector<'_, O, S, R>) {
        self.0(key, firing.window, records, &mut out);
    }
}

pub struct ApplyAll<F>(pub(crate) F);

impl<K, T, O, S, R, F> Call<K, T, O, S, R> for ApplyAll<F>
where
    F: Fn(TimeWindow, &[T], &mut Collector<'_, O, S, R>) + Sync,
{
    #[inline(always)]
    fn call(&self, _: &K, records: &[T], firing: Firing, mut out: Collector<'_, O, S, R>) {
        self.0(firing.window, records, &mut out);
    }
}

pub struct Process<F>(pub(crate) F);

impl<K, T, O, S, R, F> Call<K, T, O, S, R> for Process<F>
where
    F: Fn(&[T], &mut WindowContext<'_, K, O, S, R>) + Sync,
{
    #[inline(always)]
    fn call(&self, key: &K, records: &[T], firing: Firing, mut out: Collector<'_, O, S, R>) {
        self.0(records, &mut WindowContext { key, firing, out: out.reborrow() });
    }
}

/// Keeps the records in order of arrival, for a [`Call`] that emits `E`.
pub struct Listing<C, E>(C, PhantomData<fn() -> E>);

impl<C, E> Listing<C, E> {
    #[inline(always)]
    pub(crate) fn new(call: C) -> Self {
        Self(call, PhantomData)
    }
}

/// A record that can be put into several windows.
#[diagnostic::on_unimplemented(
    message = "this window keeps records of type `{Self}` that are needed elsewhere too, so they must be `Clone`",
    label = "this needs a copy of each record",
    note = "derive `Clone` on the record"
)]
pub trait Duplicate: Clone {}

#[diagnostic::do_not_recommend]
impl<T: Clone> Duplicate for T {}

impl<K: Stored, T: Send, O, S, R, C> Function<K, T> for Listing<C, Emitted<O, S, R>>
where
    C: Call<K::Key, T, O, S, R>,
{
    type Contents = Vec<T>;
    type Output = Emitted<O, S, R>;

    #[inline(always)]
    fn empty(&self) -> Vec<T> {
        Vec::new()
    }

    #[inline(always)]
    fn add(&self, records: &mut Vec<T>, record: T, _: i64) {
        records.push(record);
    }

    #[inline]
    fn fire(
        &self,
        key: &K,
        records: &mut Vec<T>,
        firing: Firing,
        resume: Option<Cursor>,
        outlet: &mut impl Outlet<Self::Output>,
    ) -> Result<Option<Cursor>, Error> {
        self.replay(key, records, firing, resume, outlet)
    }
}

impl<K: Stored, T: Send + Duplicate, O, S, R, C> Share<K, T> for Listing<C, Emitted<O, S, R>>
where
    C: Call<K::Key, T, O, S, R>,
{
    #[inline(always)]
    fn share(&self, records: &mut Vec<T>, record: &T, _: i64) {
        records.push(record.clone());
    }
}

impl<K: Stored, T: Send, O, S, R, C> Unite<K, T> for Listing<C, Emitted<O, S, R>>
where
    C: Call<K::Key, T, O, S, R>,
{
    fn unite(&self, records: &mut Vec<T>, mut later: Vec<T>) {
        records.append(&mut later);
    }
}

impl<K: Stored, T: Send, O, S, R, C> Replay<K, T> for Listing<C, Emitted<O, S, R>>
where
    C: Call<K::Key, T, O, S, R>,
{
    #[inline]
    fn replay(
        &self,
        key: &K,
        records: &[T],
        firing: Firing,
        _: Option<Cursor>,
        outlet: &mut impl Outlet<Self::Output>,
    ) -> Result<Option<Cursor>, Error> {
        with_collector(
            |out| self.0.call(key.key(), records, firing, out),
            |result| outlet.emit(result, firing.window.last),
        )?;
        Ok(None)
    }
}
