//! Windows: how a stream is cut into finite pieces, and when each piece gives its result.
//!
//! A windowed step has four parts. The *window* ([`tumbling`], [`session`] and so on) says which
//! pieces a record belongs to. The [`Trigger`] says when a piece gives a result, which by default
//! is once, at its end. An [`Evictor`] may remove records from it. The *function* makes the result:
//! an aggregate, `apply`, `process` or a join.

mod assign;
#[doc(hidden)]
pub mod build;
mod clock;
mod evictor;
mod function;
mod operator;
mod plan;
mod span;
#[cfg(test)]
mod tests;
mod trigger;

pub use assign::{
    CalendarDays, CountWindow, Global, Session, SessionBy, Sliding, SlidingCount, Tumbling, Window, Zone,
    calendar_days, count_window, global, session, session_by, sliding, sliding_count, tumbling,
};
pub use clock::{ByEventTime, ByProcessingTime};
pub use evictor::{AfterFunction, CountEvictor, Evictor, Held, TimeEvictor, count_evictor, time_evictor};
pub use function::WindowContext;
pub(crate) use span::Placed;
pub use span::{TimeWindow, Windowed};
pub use trigger::{
    Action, ContinuousTrigger, CountTrigger, EndTrigger, MergeTrigger, Purging, Trigger, TriggerContext,
    continuous_trigger, count_trigger, end_trigger, purging,
};
