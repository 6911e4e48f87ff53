//! Memory follows the live keys and timers, however many there have been.

use super::{Ctx, of};
use crate::operator::Timed;
use crate::operator::harness::{Harness, key_type};
use crate::process::build::{no_rules, no_ttl, process};
use crate::time::millis;
use std::sync::Arc;

#[test]
fn cleared_keys_give_up_their_state_and_their_places() {
    let held = Arc::new(());
    let wait = |_: &mut Arc<()>, (), ctx: &mut Ctx<'_, ()>| ctx.set_timer(ctx.time() + millis(100));
    let step = process(key_type(), of(), Timed, no_ttl(), no_rules(), &held, wait);
    let mut job = Harness::new(step.on_timer(|_, _, ctx| ctx.clear()));
    for key in 0..50_000 {
        job.keyed(key, (), key.into()).unwrap();
        job.watermark(key.into()).unwrap();
    }
    assert_eq!(Arc::strong_count(&held), 101);
    assert!(job.state.keys.places() <= 512);
}

#[test]
fn deleted_timers_leave_nothing_behind() {
    // Each record moves its key's timer earlier, which is the case that sets a new alarm.
    let hasten = |_: &mut (), (), ctx: &mut Ctx<'_, ()>| {
        ctx.delete_timer(ctx.time() + millis(10));
        ctx.set_timer(ctx.time());
    };
    let step = process(key_type(), of(), Timed, no_ttl(), no_rules(), &(), hasten);
    let mut job = Harness::new(step.on_timer(|_, _, ctx| ctx.emit(())));
    for number in 0..50_000 {
        job.keyed(number % 10, (), -i64::from(number)).unwrap();
    }
    assert!(job.state.alarms.stored() < 2000);
    job.finish().unwrap();
    assert_eq!(job.output.len(), 10);
}
