//! The two ways to write a process function: as a type, or as closures that are wrapped in one.

use super::Context;
use crate::gate::gate;
use crate::operator::{NoSideOutput, Type};
use crate::time::Timestamp;

/// A process function as a type, for `.process(function)`.
///
/// `K` is the key, which is `()` on a plain stream. `T` is the record, which is an
/// [`Either`](crate::Either) after `connect`. `B` is the broadcast state, and `S` and `R` are what
/// the side outputs carry. All keys share `self`, so whatever changes belongs in [`State`](Self::State).
///
/// ```
/// use streamflow::process::{Context, Process};
/// use streamflow::time::{Interval, Timestamp};
///
/// /// Counts each key's records for a while after its first.
/// struct Burst(Interval);
///
/// impl<T> Process<String, T> for Burst {
///     type State = u64;
///     type Output = (String, u64);
///
///     fn initial(&self) -> u64 {
///         0
///     }
///
///     fn on_record(&self, count: &mut u64, _: T, ctx: &mut Context<'_, String, Self::Output>) {
///         if *count == 0 {
///             ctx.set_timer(ctx.time() + self.0);
///         }
///         *count += 1;
///     }
///
///     fn on_timer(&self, count: &mut u64, _: Timestamp, ctx: &mut Context<'_, String, Self::Output>) {
///         ctx.emit((ctx.key().clone(), *count));
///         ctx.clear();
///     }
/// }
/// ```
pub trait Process<K, T, B = (), S = NoSideOutput, R = NoSideOutput>: Sync {
    /// What is kept for each key.
    type State: Send;
    /// What the step emits.
    type Output;

    /// The state of a key that is new, was cleared or has expired.
    fn initial(&self) -> Self::State;

    /// Takes one record.
    fn on_record(&self, state: &mut Self::State, record: T, ctx: &mut Context<'_, K, Self::Output, B, S, R>);

    /// Takes the timer that was set for `time`. By default it does nothing.
    fn on_timer(
        &self,
        state: &mut Self::State,
        time: Timestamp,
        ctx: &mut Context<'_, K, Self::Output, B, S, R>,
    ) {
        let _ = (state, time, ctx);
    }

    /// Whether a record below the watermark is late, as it is for an interval join.
    #[doc(hidden)]
    const REFUSES_LATE: bool = false;

    /// The settings that its state depends on, in words.
    #[doc(hidden)]
    fn shape(&self) -> String {
        String::new()
    }
}

gate! {
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not a process function for records of type `{T}` with the key `{K}`",
        label = "this does not implement `Process<{K}, {T}>`",
        note = "implement it, or write `.process(initial, |state, record, ctx| ..)`"
    )]
    IfProcess<K, T, B, S, R> for P: Process<K, T, B, S, R>
}

impl<K, T, B, S, R, P: Process<K, T, B, S, R> + ?Sized> Process<K, T, B, S, R> for &P {
    type State = P::State;
    type Output = P::Output;

    #[inline(always)]
    fn initial(&self) -> P::State {
        P::initial(self)
    }

    #[inline(always)]
    fn on_record(&self, state: &mut P::State, record: T, ctx: &mut Context<'_, K, P::Output, B, S, R>) {
        P::on_record(self, state, record, ctx);
    }

    #[inline(always)]
    fn on_timer(&self, state: &mut P::State, time: Timestamp, ctx: &mut Context<'_, K, P::Output, B, S, R>) {
        P::on_timer(self, state, time, ctx);
    }
}

/// A value that each key or partition starts with a copy of.
pub trait Initial: Clone + Send + Sync {}

impl<V: Clone + Send + Sync> Initial for V {}

/// An initial state, a closure for records and one for timers.
pub struct Closures<'a, V, O, F, G> {
    pub(super) initial: &'a V,
    pub(super) on_record: F,
    pub(super) on_timer: G,
    pub(super) output: Type<O>,
}

/// Holds the place of `on_timer` in a step that has none, and so is never called.
pub type NoTimer<V, K, O, B, S, R> = fn(&mut V, Timestamp, &mut Context<'_, K, O, B, S, R>);

impl<K, T, B, S, R, V: Initial, O, F, G> Process<K, T, B, S, R> for Closures<'_, V, O, F, G>
where
    F: Fn(&mut V, T, &mut Context<'_, K, O, B, S, R>) + Sync,
    G: Fn(&mut V, Timestamp, &mut Context<'_, K, O, B, S, R>) + Sync,
{
    type State = V;
    type Output = O;

    #[inline(always)]
    fn initial(&self) -> V {
        self.initial.clone()
    }

    #[inline(always)]
    fn on_record(&self, state: &mut V, record: T, ctx: &mut Context<'_, K, O, B, S, R>) {
        (self.on_record)(state, record, ctx);
    }

    #[inline(always)]
    fn on_timer(&self, state: &mut V, time: Timestamp, ctx: &mut Context<'_, K, O, B, S, R>) {
        (self.on_timer)(state, time, ctx);
    }
}
