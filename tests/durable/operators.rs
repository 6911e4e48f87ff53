//! Every kind of state gives the same output, in the same order, however often it is saved and restored.

use crate::common::lives::{Life, in_lives, scratch};
use crate::events;
use streamflow::prelude::*;

/// `keyed` is a stream of events, of which some are late.
macro_rules! survives {
    ($($test:ident: |$keyed:ident| $chain:expr;)+) => {$(
        #[test]
        fn $test() {
            for (seed, (records, batch)) in (0..).zip([(13, 1), (61, 2), (170, 9)]) {
                let events = events(seed, 500);
                let job = |life: &Life| pipeline! {
                    let $keyed = source(life.source(&events))
                        .event_time(|event| event.time)
                        .watermark(millis(25), Late::Drop)
                        .key_by(|event| event.key);
                    $chain.map(|result| format!("{result:?}")).collect()
                };
                let expected = job(&Life::of(usize::MAX)).run().unwrap();
                assert!(!expected.is_empty());
                assert_eq!(in_lives(records, batch, job).unwrap(), expected, "lives of {records}");
            }
        }
    )+};
}

survives! {
    rolling_sum: |keyed| keyed.sum(|event| event.value);
    rolling_top_by_text: |keyed| keyed.key_by(|event| "key ".repeat(event.key as usize % 7)).top(2, |event| event.value);
    rolling_with_ttl: |keyed| keyed.mean(|event| event.value).state_ttl(millis(30));
    distinct: |keyed| keyed.distinct().state_ttl(millis(50));
    state_without_a_key: |keyed| keyed.map(|event| event.value).map_with_state(None, |last, value| last.replace(Some(value)));
    timers: |keyed| keyed
        .process(0, |sum, event, ctx| {
            *sum += event.value;
            ctx.set_timer(event.time / 16 * 16 + 40);
        })
        .on_timer(|sum, time, ctx| {
            ctx.emit((*ctx.key(), *sum, time));
            if *sum % 2 == 0 { ctx.clear() }
        });
    broadcast: |keyed| keyed
        .connect(keyed.filter(|event| event.key == 0).broadcast(0, |sum, event| *sum += event.value))
        .process((), |_, event, ctx| ctx.emit(event.value + ctx.broadcast()));
    total: |keyed| keyed.map(|event| event.value as f64 / 7.0).at_end().sum(|value| *value);
    keyed_at_end: |keyed| keyed.at_end().aggregate((count(), sum(|event| event.value)));
    tumbling_count: |keyed| keyed.window(tumbling(millis(30))).count();
    tumbling_records: |keyed| keyed.window(tumbling(millis(30))).apply(|_, _, events, out| out.emit(events.to_vec()));
    sliding_max: |keyed| keyed.window(sliding(millis(70), millis(8))).max(|event| event.value);
    sliding_sum_with_gaps: |keyed| keyed.window(sliding(millis(10), millis(25))).sum(|event| event.value);
    sliding_in_order: |keyed| keyed.window(sliding(millis(40), millis(10))).fold(0, |hash, event| (hash * 31 + event.value) % 1009);
    sessions: |keyed| keyed.window(session(millis(9))).sum(|event| event.value);
    lateness_and_early_results: |keyed| keyed.window(tumbling(millis(40))).allowed_lateness(millis(7)).early(millis(9)).count();
    merging_trigger: |keyed| keyed.window(session(millis(15))).trigger(continuous_trigger(millis(10))).count();
    evictor: |keyed| keyed.window(global()).trigger(count_trigger(3)).evictor(count_evictor(4)).sum(|event| event.value);
    count_windows: |keyed| keyed.window(count_window(3)).sum(|event| event.value);
    sliding_count_windows: |keyed| keyed.window(sliding_count(7, 2)).min(|event| event.value);
    window_join: |keyed| keyed.left_join(keyed.filter(|event| event.value > 0)).window(tumbling(millis(30))).apply(|l, r| (*l, r.copied()));
    interval_join: |keyed| keyed.interval_join(keyed.filter(|event| event.value > 0), millis(-9), millis(20), |l, r| (*l, *r));
    join_without_ttl: |keyed| keyed.join(keyed.filter(|event| event.value > 60), |l, r| (*l, *r));
    join_with_ttl: |keyed| keyed.join(keyed.filter(|event| event.value > 0), |l, r| (*l, *r)).state_ttl(millis(30));
    left_join_with_ttl: |keyed| keyed.left_join(keyed.filter(|event| event.value > 60), |l, r| (*l, r.copied())).state_ttl(millis(30));
    a_loop_with_state: |keyed| keyed.iterate(|events| events.key_by(|event| event.key).map_with_state(0, |seen, event| {
        *seen += 1;
        crate::Event { value: *seen % 3, ..event }
    }).partition(|event| event.value == 0));
}

#[test]
fn large_state_survives_as_changes_while_keys_are_cleared_expire_and_come_back() {
    let (mut random, pushed) = (fastrand::Rng::with_seed(1), input::<(String, i64)>().replayable());
    let event = |n: i64| (format!("{:0>60}", n / 3 + random.i64(0..9000)), n + random.i64(0..40));
    let events = Vec::from_iter((0..30_000).map(event));
    let job = || {
        pipeline!({
            let keyed = source(pushed).event_time(|e| e.1).watermark(millis(30), Late::Drop).key_by(|e| &e.0);
            let timers = keyed
                .process(0, |sum, (_, time), ctx| {
                    *sum += time;
                    if time % 5 == 0 { ctx.clear() } else { ctx.set_timer(time + 7000) }
                })
                .on_timer(|sum, _, ctx| {
                    ctx.emit(*sum);
                    ctx.clear();
                });
            let counts = keyed.count().state_ttl(secs(7)).map(|(_, count)| count as i64);
            let sessions = keyed.window(session(secs(7))).sum(|e| e.1).map(|sum| sum.value);
            timers.union(counts, sessions).collect()
        })
    };
    let folder = scratch();
    let (mut output, mut sizes) = (Vec::new(), Vec::new());
    for life in events.chunks(7500) {
        let mut open = job().checkpoint(folder.path(), hours(1)).open().unwrap();
        for part in life.chunks(750) {
            open.push_all(part.iter().cloned()).unwrap();
            output.extend(open.take_output());
            open.checkpoint_now().unwrap();
            sizes.push(open.snapshot().checkpoints.last_bytes);
        }
    }
    output.extend(job().checkpoint(folder.path(), hours(1)).open().unwrap().finish().unwrap());
    let mut uninterrupted = job().open().unwrap();
    uninterrupted.push_all(events).unwrap();
    assert!(output == uninterrupted.finish().unwrap());
    let whole = sizes[10..].iter().max().unwrap();
    assert!(sizes[10..].iter().filter(|&size| size * 2 < *whole).count() > 10, "{sizes:?}");
}
