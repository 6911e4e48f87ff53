//! What an [`OpenJob`] needs of a job, whether it knows that job's type or not.

use super::{Job, OpenJob};
use crate::error::Flow;
use crate::runtime::driver::{Driver, Program};
use crate::runtime::round::{Pools, Round};
use crate::runtime::streak::Push;

/// An open job that can be named in a struct field: see [`OpenJob::boxed`].
pub type BoxedJob<'a, Input, Output = ()> = OpenJob<dyn Yielding<Input = Input, Output = Output> + 'a>;

/// A [`BoxedJob`] that is `Send`: see [`OpenJob::boxed_send`].
pub type BoxedSendJob<'a, Input, Output = ()> =
    OpenJob<dyn Yielding<Input = Input, Output = Output> + Send + 'a>;

/// The part of [`Job`] that can be `dyn`.
pub trait Yielding: Program {
    type Input;
    type Output;

    fn output_so_far(&mut self) -> Self::Output;
    fn push_any(&mut self, push: Push<'_>, round: &mut Round, pools: &Pools) -> Flow;

    /// As `push_any` for the only source. Here the record's type is known, so checking it compiles to nothing.
    fn push_typed(&mut self, record: Self::Input, offset: u32, round: &mut Round, pools: &Pools) -> Flow
    where
        Self::Input: 'static;
}

impl<J: Job> Yielding for J {
    type Input = J::Input;
    type Output = J::Output;

    fn output_so_far(&mut self) -> J::Output {
        self.take_output()
    }

    #[inline]
    fn push_any(&mut self, push: Push<'_>, round: &mut Round, pools: &Pools) -> Flow {
        self.push(push, round, pools)
    }

    #[inline]
    fn push_typed(&mut self, record: J::Input, offset: u32, round: &mut Round, pools: &Pools) -> Flow
    where
        J::Input: 'static,
    {
        self.push(Push { source: 0, record: &mut Some(record), offset }, round, pools)
    }
}

/// Only a type that is known to be sized, or known to be `dyn`, can be made into another `dyn`.
pub trait Erasable: Yielding {
    fn erase(driver: &mut Driver<Self>) -> &mut Driver<dyn Program + '_>;
}

macro_rules! erasable {
    ($([$($generics:tt)+] $job:ty;)+) => {$(
        impl<$($generics)+> Erasable for $job {
            #[inline(always)]
            fn erase(driver: &mut Driver<Self>) -> &mut Driver<dyn Program + '_> {
                driver
            }
        }
    )+};
}

erasable! {
    [J: Job] J;
    [I, O] dyn Yielding<Input = I, Output = O> + '_;
    [I, O] dyn Yielding<Input = I, Output = O> + Send + '_;
}
