//! The one type that is a job: its sources, its state, and the closure that performs a round.

use super::Job;
use crate::checkpoint::Location;
use crate::error::Flow;
use crate::job::durable::{Durable, Keeper};
use crate::operator::keeping::{Keep, KeepAll};
use crate::runtime::driver::{Program, Settings};
use crate::runtime::inlet::{Inlets, Pushes};
use crate::runtime::plan::Plan;
use crate::runtime::round::{Pools, Round};
use crate::runtime::streak::Push;
use crate::time::Length;

/// The [`Job`] that `pipeline!` makes. Its type holds closures, so it cannot be written out.
#[must_use = "a job does nothing until it is run: add `.run()`"]
pub struct Pipeline<I, S, F, O> {
    plan: &'static Plan,
    settings: Settings,
    inlets: I,
    state: S,
    /// `None` without checkpoints.
    keeper: Option<Keeper<S>>,
    round: F,
    results: fn(&mut S) -> O,
}

/// `round` performs one [`Round`] or one [`Push`], and `results` takes the output from the state.
pub fn assemble<I, S, F: FnMut(&mut I, &mut S, &mut Round, &Pools, Option<Push<'_>>) -> Flow, O>(
    plan: &'static Plan,
    inlets: I,
    state: S,
    round: F,
    results: fn(&mut S) -> O,
) -> Pipeline<I, S, F, O> {
    Pipeline { plan, settings: Settings::default(), inlets, state, keeper: None, round, results }
}

impl<I: Pushes, S, F: FnMut(&mut I, &mut S, &mut Round, &Pools, Option<Push<'_>>) -> Flow, O> Program
    for Pipeline<I, S, F, O>
{
    fn plan(&self) -> &'static Plan {
        self.plan
    }

    fn inlets(&self) -> &dyn Inlets {
        &self.inlets
    }

    fn inlets_mut(&mut self) -> &mut dyn Inlets {
        &mut self.inlets
    }

    fn each_state(&mut self, visit: &mut dyn FnMut(&mut dyn Keep) -> Flow) -> Flow {
        self.keeper.map_or(Ok(()), |keeper| keeper(&mut self.state, visit))
    }

    fn perform(&mut self, round: &mut Round, pools: &Pools) -> Flow {
        (self.round)(&mut self.inlets, &mut self.state, round, pools, None)
    }
}

impl<I: Pushes, S, F: FnMut(&mut I, &mut S, &mut Round, &Pools, Option<Push<'_>>) -> Flow, O> Job
    for Pipeline<I, S, F, O>
{
    type Output = O;
    type Input = I::Pushed;

    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn settings_mut(&mut self) -> &mut Settings {
        &mut self.settings
    }

    #[inline(always)]
    fn push(&mut self, push: Push<'_>, round: &mut Round, pools: &Pools) -> Flow {
        (self.round)(&mut self.inlets, &mut self.state, round, pools, Some(push))
    }

    fn take_output(&mut self) -> O {
        (self.results)(&mut self.state)
    }
}

/// The state is what checkpoints leave out, and then the list of what they keep.
impl<I, Rest, Kept, F, O> Pipeline<I, (Rest, Kept), F, O> {
    /// See [`Durable::checkpoint`]. It is also here so that the compiler says which type cannot be stored.
    pub fn checkpoint(mut self, folder: impl Into<Location>, every: impl Length) -> Self
    where
        Kept: KeepAll,
    {
        self.settings.checkpoints.schedule = Some((folder.into(), every.into()));
        self.keeper = Some(|(_, kept), visit| kept.each(visit));
        self
    }
}

impl<I, Rest, Kept: KeepAll, F, O> Durable for Pipeline<I, (Rest, Kept), F, O>
where
    Self: Job,
{
    fn checkpoint(self, folder: impl Into<Location>, every: impl Length) -> Self {
        self.checkpoint(folder, every)
    }
}

impl<I, S, F, O> std::fmt::Debug for Pipeline<I, S, F, O> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pipeline").finish_non_exhaustive()
    }
}
