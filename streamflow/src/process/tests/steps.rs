//! One behaviour of one step in each test.

use super::{Ctx, emitted, of};
use crate::key::NoKey;
use crate::operator::harness::{Harness, key_type};
use crate::operator::{END, Either, Emitted, NO_TIME, Operator, Timed, Untimed};
use crate::process::build::*;
use crate::process::{Context, Process};
use crate::time::{Timestamp, millis};
use std::time::Duration;

#[test]
fn distinct_forgets_a_key_that_has_been_quiet() {
    let mut job = Harness::new(distinct(key_type(), of(), ttl(Timed, &Duration::from_millis(10))));
    for (key, time) in [('a', 0), ('b', 1), ('a', 9), ('b', 11), ('a', 18), ('a', 28)] {
        job.keyed(key, key, time).unwrap();
    }
    assert_eq!(job.output, [('a', 0), ('b', 1), ('b', 11), ('a', 28)]);
}

#[test]
fn a_ttl_of_zero_is_refused() {
    let error = distinct(key_type::<u8>(), of::<u8>(), ttl(Untimed, &millis(0))).check().unwrap_err();
    assert_eq!(error.to_string(), "`state_ttl` must be at least 1 ms, but it is 0 ms");
}

#[test]
fn both_inputs_share_a_state_that_expires_by_the_clock() {
    let change = |balance: &mut i32, by: i32| {
        *balance += by;
        *balance
    };
    let debit = |balance: &mut i32, by: u8| change(balance, -i32::from(by));
    let ttl = ttl(Untimed, &millis(10));
    let mut job = Harness::new(co_map_with_state(key_type(), of(), of(), ttl, &100, change, debit));
    for (now, record) in [(0, Either::Left(5)), (9, Either::Right(1)), (19, Either::Right(1))] {
        job.tick(now).unwrap();
        job.keyed(1, record, NO_TIME).unwrap();
    }
    assert_eq!(job.take(), [105, 104, 99]);
}

#[test]
fn co_process_shares_timers_and_has_side_outputs() {
    let step = co_process(
        key_type(),
        of::<&str>(),
        of::<usize>(),
        Timed,
        no_ttl(),
        no_rules(),
        &0,
        |total, word, ctx| {
            *total += word.len();
            ctx.set_timer(10);
            ctx.side(word);
        },
        |total, number, ctx| {
            *total += number;
            ctx.set_timer(10);
            ctx.side2(number);
        },
    );
    let mut job = Harness::new(step.on_timer(|total, _, ctx| ctx.emit((*ctx.key(), *total))));
    job.keyed('k', Either::Left("abc"), 1).unwrap();
    job.keyed('k', Either::Right(4), 2).unwrap();
    job.finish().unwrap();
    assert_eq!(
        job.output,
        [(Emitted::Side("abc"), 1), (Emitted::SecondSide(4), 2), (Emitted::Main(('k', 7)), 10)]
    );
}

#[test]
fn a_timer_with_no_on_timer_is_an_error() {
    let set = |_: &mut (), (), ctx: &mut Ctx<'_, ()>| ctx.set_timer(1);
    let mut job = Harness::new(process(key_type(), of(), Timed, no_ttl(), no_rules(), &(), set));
    assert!(job.keyed(0, (), 0).unwrap_err().to_string().contains("add `.on_timer("));
}

/// Reports its count of records every 10 ms.
struct Heartbeat;

impl<K> Process<K, ()> for Heartbeat {
    type State = u32;
    type Output = (u32, i64);

    fn initial(&self) -> u32 {
        0
    }

    fn on_record(&self, count: &mut u32, (): (), ctx: &mut Context<'_, K, (u32, i64)>) {
        if *count == 0 {
            ctx.set_timer(ctx.time() + millis(10));
        }
        *count += 1;
    }

    fn on_timer(&self, count: &mut u32, time: Timestamp, ctx: &mut Context<'_, K, (u32, i64)>) {
        assert!(ctx.is_processing_timer());
        ctx.emit((*count, time.as_millis()));
        ctx.set_timer(time + millis(10));
    }
}

#[test]
fn timers_of_an_untimed_stream_follow_the_clock_and_fire_once_at_the_end() {
    let mut job = Harness::new(process_with(of(), of(), Untimed, no_ttl(), no_rules(), &Heartbeat));
    job.tick(100).unwrap();
    job.record(NoKey, (), NO_TIME).unwrap();
    job.tick(125).unwrap();
    job.record(NoKey, (), NO_TIME).unwrap();
    job.finish().unwrap();
    assert_eq!(emitted(&mut job), [((1, 110), NO_TIME), ((1, 120), NO_TIME), ((2, 130), NO_TIME)]);
}

#[test]
fn the_two_clocks_keep_separate_timers() {
    let set = |_: &mut (), (), ctx: &mut Ctx<'_, bool>| {
        [5, 6, 50].into_iter().for_each(|time| ctx.set_processing_timer(time));
        ctx.set_timer(5);
        ctx.set_timer(END);
        ctx.delete_processing_timer(6);
        ctx.delete_timer(50);
    };
    let step = process(key_type(), of(), Timed, no_ttl(), no_rules(), &(), set);
    let mut job = Harness::new(step.on_timer(|_, _, ctx| ctx.emit(ctx.is_processing_timer())));
    job.keyed(0, (), 0).unwrap();
    job.watermark(2).unwrap();
    job.tick(20).unwrap();
    assert_eq!(emitted(&mut job), [(true, 3)]);
    job.finish().unwrap();
    assert_eq!(emitted(&mut job), [(false, 5), (true, END), (false, END)]);
}

#[test]
fn state_does_not_expire_under_a_timer() {
    let count = |count: &mut u32, (), ctx: &mut Ctx<'_, u32>| {
        *count += 1;
        ctx.set_timer(ctx.time() + millis(5000));
    };
    let step = process(key_type(), of(), Timed, ttl(Timed, &millis(10)), no_rules(), &0, count);
    let mut job = Harness::new(step.on_timer(|count, _, ctx| ctx.emit(*count)));
    for time in [0, 2000, 7009, 12_019] {
        job.watermark(time - 1).unwrap();
        job.keyed(0, (), time).unwrap();
    }
    job.finish().unwrap();
    assert_eq!(emitted(&mut job), [(2, 5000), (2, 7000), (3, 12_009), (1, 17_019)]);
}

#[test]
fn partitions_share_rules_that_are_updated_in_place() {
    let initial = Vec::from([1]);
    let mut jobs = [(); 3].map(|()| {
        let read = |_: &mut (), (), ctx: &mut Context<'_, u8, _, Vec<u8>>| {
            ctx.emit((ctx.broadcast().clone(), ctx.broadcast().as_ptr()));
        };
        Harness::new(process(key_type(), of(), Untimed, no_ttl(), rules(&initial), &(), read))
    });
    update_rules(jobs.iter_mut().map(|job| &mut job.state), |rules| rules.push(2));
    let address = jobs[0].state.rules.get().as_ptr();
    update_rules(jobs.iter_mut().map(|job| &mut job.state), |rules| rules[0] = 3);
    for job in &mut jobs {
        job.keyed(0, (), NO_TIME).unwrap();
        assert_eq!(emitted(job), [((vec![3, 2], address), NO_TIME)]);
    }
}
