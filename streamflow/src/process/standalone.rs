//! The operator of a process function that the library supplies, with no expiry, broadcast or side output.

use super::operator::Processor;
use super::timers::Timers;
use super::ttl::{Forever, no_ttl};
use crate::operator::{NoSideOutput, Timed, Untimed};

type Standalone<K, T, M, P, A> = Processor<'static, K, T, M, Forever, (), NoSideOutput, NoSideOutput, P, A>;

pub type WithoutTimers<K, T, P> = Standalone<K, T, Untimed, P, ()>;
pub type WithTimers<K, T, P> = Standalone<K, T, Timed, P, Timers>;

#[inline(always)]
pub(crate) fn standalone<K, T, M, P, A>(function: P) -> Standalone<K, T, M, P, A> {
    Processor::new(no_ttl(), &(), function)
}
