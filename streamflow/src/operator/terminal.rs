//! The steps that end a stream. Each is a [`Sink`], so emitted code treats them all alike.

use super::Type;
use super::stateless::Failure;
use crate::blame;
use crate::connector::{Connector, Stdout, stdout};
use crate::error::Flow;
use crate::format::Lines;
use crate::gate::gate;
use crate::runtime::round::{Round, SinkTask, Task};
use crate::sink::{Sink, Specimen};
use std::fmt::{self, Debug, Display};

/// Calls what the round asks of a sink, if anything. It is the plan's `node`th step.
#[inline]
pub fn tend<T, X: Specimen, S: Sink<T>>(
    _: (Type<T>, Type<X>),
    (step, node): (&'static str, usize),
    sink: &mut S,
    round: &mut Round,
) -> Flow {
    let Task::Sinks(task) = round.task else { return Ok(()) };
    blame::attempt(step, || match task {
        SinkTask::Open => {
            round.sink_states.remove(&node).map_or(Ok(()), |saved| sink.restore(saved))?;
            sink.open(&round.job_info()).map(|()| sink.foresee::<X>())
        }
        SinkTask::Prepare => sink.prepare().map(|prepared| round.prepared.push((node, prepared))),
        SinkTask::Flush => sink.flush(),
        SinkTask::Finish => sink.finish(),
        SinkTask::Commit => sink.commit(),
    })
}

#[inline(always)]
pub fn flush<T, S: Sink<T>>(_: Type<T>, step: &'static str, sink: &mut S) -> Flow {
    blame::attempt(step, || sink.flush())
}

#[inline(always)]
pub fn write<T, S: Sink<T>>(step: &'static str, sink: &mut S, record: T) -> Flow {
    blame::attempt(
        step,
        #[inline(always)]
        || sink.write(record),
    )
}

pub struct Collected<T> {
    pub(super) records: Vec<T>,
    /// How many of them the last checkpoint holds, unless some of those have been taken.
    pub(super) saved: Option<usize>,
}

impl<T> Collected<T> {
    pub fn empty() -> Self {
        Self { records: Vec::new(), saved: None }
    }

    pub fn take(&mut self) -> Vec<T> {
        std::mem::replace(self, Self::empty()).records
    }

    /// Ties the type of the result to that of the stream.
    pub fn of(&self, _: Type<T>) {}
}

impl<T> Sink<T> for Collected<T> {
    #[inline(always)]
    fn write(&mut self, record: T) -> Flow {
        self.records.push(record);
        Ok(())
    }
}

pub struct Calls<F>(F);

impl<T, F: FnMut(T) -> Flow> Sink<T> for Calls<F> {
    #[inline(always)]
    fn write(&mut self, record: T) -> Flow {
        (self.0)(record)
    }
}

pub fn for_each<T>(_: Type<T>, mut function: impl FnMut(T)) -> Calls<impl FnMut(T) -> Flow> {
    Calls(
        #[inline(always)]
        move |record| {
            function(record);
            Ok(())
        },
    )
}

gate! {
    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be the error of a job",
        label = "this closure fails with `{Self}`",
        note = "return a `String` or any `std::error::Error + Send + Sync`"
    )]
    IfFailure for E: Failure
}

pub struct Tries<F>(F);

impl<T, E: Failure, F: FnMut(T) -> Result<(), E>> Sink<T> for Tries<F> {
    #[inline(always)]
    fn write(&mut self, record: T) -> Flow {
        (self.0)(record).map_err(Failure::into_error)
    }
}

pub fn try_for_each<T, E: IfFailure<J>, J, F: FnMut(T) -> Result<(), E>>(
    _: Type<T>,
    function: F,
) -> E::Then<Tries<F>> {
    E::pass(Tries(function))
}

/// Where `print` writes.
pub fn printer() -> Connector<Stdout, Lines> {
    stdout().lines()
}

/// The record type of the [`printer`].
pub const PRINTED: Type<&dyn Display> = Type::UNKNOWN;

pub fn print<T>(
    step: &'static str,
    printer: &mut Connector<Stdout, Lines>,
    style: Style<T>,
    record: &T,
) -> Flow {
    write(step, printer, &fmt::from_fn(|f| style(record, f)) as &dyn Display)
}

/// How a record is printed.
pub type Style<T> = fn(&T, &mut fmt::Formatter<'_>) -> fmt::Result;

/// Method resolution gives this the `style` of `Display` if it can, and otherwise that of `Debug`.
pub struct Printed<T>(pub Type<T>);

impl<T: Display> Printed<T> {
    pub fn style(self) -> Style<T> {
        Display::fmt
    }
}

#[diagnostic::on_unimplemented(
    message = "`print` cannot show records of type `{Self}`",
    label = "this needs `Display` or `Debug`",
    note = "derive `Debug` on the record, implement `Display`, or `map` it to text first"
)]
pub trait Printable: Debug {}

#[diagnostic::do_not_recommend]
impl<T: Debug> Printable for T {}

pub trait ByDebug<T> {
    fn style(&self) -> Style<T>
    where
        T: Printable,
    {
        Debug::fmt
    }
}

impl<T> ByDebug<T> for Printed<T> {}
