//! Firings and joins that give more than a partition holds before it pauses, which is 32,768 outputs.

use crate::common::Schedule;
use crate::{agreed_by, assert_modelled};
use streamflow::prelude::*;

pub const SCHEDULES: [Schedule; 5] = [
    Schedule::DEFAULT,
    Schedule::fixed(2, 50_000),
    Schedule::fixed(3, 1000),
    Schedule::fixed(8, 30_000),
    Schedule::rotating(2, 7000),
];

#[test]
fn many_windows_close_at_once_into_a_second_window() {
    const KEYS: i64 = 120_000;
    let (first, second) = agreed_by(&SCHEDULES, |schedule| {
        let job = pipeline!({
            let first = source(0..KEYS + 5)
                .event_time(|n| if *n < KEYS { n % 2 * 10 } else { 500 })
                .watermark(millis(100), Late::Fail)
                .key_by(|n| *n)
                .window(tumbling(millis(10)))
                .count()
                .map(|window| window.key);
            let second = first
                .key_by(|key| key / 2)
                .window(tumbling(millis(20)))
                .fold(0, |both, key| both * KEYS + key);
            (first.collect(), second.map(|window| window.value).collect())
        });
        schedule.run(job).unwrap()
    });
    let by_time = (0..KEYS).step_by(2).chain((1..KEYS).step_by(2)).chain(KEYS..KEYS + 5);
    assert_modelled(first, by_time.collect());
    let pairs = (0..KEYS + 4).step_by(2).map(|even| even * KEYS + even + 1).chain([KEYS + 4]);
    assert_modelled(second, pairs.collect());
}

#[test]
fn two_steps_of_one_layer_both_pause() {
    const KEYS: i64 = 80_000;
    let output = agreed_by(&SCHEDULES, |schedule| {
        let job = pipeline!({
            let keyed = source(0..KEYS + 1)
                .event_time(|n| if *n < KEYS { 0 } else { 500 })
                .watermark(millis(0), Late::Fail)
                .key_by(|n| *n);
            let timers = keyed
                .process((), |_, _, ctx| ctx.set_timer(ctx.time() + millis(5)))
                .on_timer(|_, _, ctx| ctx.emit(('t', *ctx.key())));
            let sessions = keyed.window(session(millis(3))).count().map(|window| ('s', window.key));
            timers.union(sessions, keyed.at_end().count().map(|count| ('e', count.0))).collect()
        });
        schedule.run(job).unwrap()
    });
    let runs =
        [('t', 0..KEYS), ('s', 0..KEYS), ('t', KEYS..KEYS + 1), ('s', KEYS..KEYS + 1), ('e', 0..KEYS + 1)];
    assert_modelled(
        output,
        runs.into_iter().flat_map(|(step, keys)| keys.map(move |key| (step, key))).collect(),
    );
}

#[test]
fn hot_keys_in_joins() {
    // Three keys, each with 200 records on either side.
    let is_left = |n: &i64| n % 2 == 0;
    let (windowed, near, counted) = agreed_by(&SCHEDULES, |schedule| {
        let job = pipeline!({
            let (left, right) = source(0..1200_i64).event_time(|_| 0_i64).partition(|n| is_left(n));
            let (left, right) = (left.key_by(|n| n % 3), right.key_by(|n| n % 3));
            let windowed = left.join(right).window(tumbling(secs(1))).apply(|l, r| (*l, *r));
            let near = left.interval_join(right, secs(0), secs(0), |l, r| (*l, *r));
            let counted = near.union(windowed).key_by(|pair| pair.1).count().filter(|count| count.1 == 400);
            (windowed.collect(), near.collect(), counted.map(|count| count.0).collect())
        });
        schedule.run(job).unwrap()
    });
    let (lefts, rights): (Vec<i64>, Vec<_>) = (0..1200).partition(is_left);
    let mut pairs: Vec<_> = lefts.iter().flat_map(|&l| rights.iter().map(move |&r| (l, r))).collect();
    pairs.retain(|(l, r)| l % 3 == r % 3);
    assert_modelled(counted, pairs.iter().filter(|pair| pair.0 >= 1194).map(|pair| pair.1).collect());
    assert_modelled(windowed, pairs.clone());
    pairs.sort_by_key(|&(l, r)| (l.max(r), -l.min(r)));
    assert_modelled(near, pairs);
}

#[test]
fn one_record_fans_out_before_and_after_an_exchange() {
    let output = agreed_by(&SCHEDULES, |schedule| {
        let job = pipeline!({
            source([3, 70_000, 2, 40_000])
                .flat_map(|n| 0..n)
                .key_by(|n| n % 50_000)
                .process((), |_, n, ctx| (0..if n == 1 { 35_000 } else { 1 }).for_each(|_| ctx.emit(n)))
                .collect()
        });
        schedule.run(job).unwrap()
    });
    let numbers = [3, 70_000, 2, 40_000].into_iter().flat_map(|n| 0..n);
    assert_modelled(output, numbers.flat_map(|n| vec![n; if n == 1 { 35_000 } else { 1 }]).collect());
}

#[test]
fn a_combiner_meets_few_keys_then_only_new_ones_then_the_first_again() {
    let key = |n: &u64| if (60_000..260_000).contains(n) { *n } else { n * 7 % 500 };
    let output = agreed_by(&SCHEDULES, |schedule| {
        let job = pipeline! { source(0..320_000_u64).key_by(key).at_end().sum(|n| *n).collect() };
        schedule.run(job).unwrap()
    });
    let mut sums = [0; 500];
    (0..60_000).chain(260_000..320_000).for_each(|n| sums[key(&n) as usize] += n);
    let few = (0..500).map(|n| (key(&n), sums[key(&n) as usize]));
    assert_modelled(output, few.chain((60_000..260_000).map(|n| (n, n))).collect());
}
