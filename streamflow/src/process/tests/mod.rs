mod memory;
mod model;
mod steps;

use super::Context;
use crate::operator::harness::Harness;
use crate::operator::{Emitted, NoSideOutput, Operator, Type};

/// The context of a step with `u32` keys and one output.
type Ctx<'a, O> = Context<'a, u32, O>;

fn of<T>() -> Type<T> {
    Type::UNKNOWN
}

/// Takes the results so far, each with its time.
fn emitted<O, P>(job: &mut Harness<P>) -> Vec<(O, i64)>
where
    P: Operator<Output = Emitted<O, NoSideOutput, NoSideOutput>>,
{
    job.output.drain(..).map(|(Emitted::Main(record), time)| (record, time)).collect()
}
