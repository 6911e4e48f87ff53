//! The first failure in input order is the one reported, after exactly the output that precedes it.

use crate::model::{self, Windows, rolling_sums};
use crate::{DELAY, Event, agreed, agreed_by, assert_modelled, events, large};
use streamflow::ErrorKind;
use streamflow::prelude::*;

/// What a job that must fail had given, the kind of its error, and the message.
macro_rules! failure {
    ($schedule:ident, { $($chain:tt)* }) => {{
        let mut output = Vec::new();
        let job = pipeline! { $($chain)*.for_each(|record| output.push(record)) };
        let error = $schedule.run(job).unwrap_err();
        (output, error.kind(), error.to_string())
    }};
}

/// Panics without the hook, which would print a backtrace on every run.
fn panic_if(condition: bool, what: impl std::fmt::Debug) {
    if condition {
        std::panic::resume_unwind(Box::new(format!("at {what:?}")));
    }
}

fn refuse<T: std::fmt::Debug>(condition: bool, record: T) -> Result<T, String> {
    if condition { Err(format!("refused {record:?}")) } else { Ok(record) }
}

#[test]
fn the_earliest_record_wins_whichever_stage_it_fails_in() {
    let events = events(1, 300, 20);
    let sums = rolling_sums(events.iter().map(|e| (e.key, e.value)));
    // Each stage fails on every record from its own limit on.
    for stage in 0..5 {
        let from = |which: usize| if which == stage { 130 } else { 131 + which };
        let (output, kind, message) = agreed(|schedule| {
            failure!(schedule, {
                source(events.clone())
                    .try_map(|e| refuse(e.id >= from(0), e))
                    .key_by(|e| {
                        panic_if(e.id >= from(1), e.id);
                        e.key
                    })
                    .map_with_state(0, |sum, e| {
                        panic_if(e.id >= from(2), e.id);
                        *sum += e.value;
                        (e, *sum)
                    })
                    .key_by(|pair| pair.1)
                    .map_with_state((), |_, pair| pair)
                    .try_map(|pair| refuse(pair.0.id >= from(3), pair))
                    .map_with_state((), |_, (e, sum)| {
                        panic_if(e.id >= from(4), e.id);
                        (e.key, sum)
                    })
            })
        });
        assert_modelled(&output[..], &sums[..130]);
        if [0, 3].contains(&stage) {
            assert!(
                kind == ErrorKind::Other && message.contains("failed on record 131: refused"),
                "{message}"
            );
        } else {
            assert!(kind == ErrorKind::Panic && message.ends_with("panicked: at 130"), "{message}");
        }
    }
}

#[test]
fn earlier_branches_of_a_fork_still_get_the_failing_record() {
    for culprit in 0..3 {
        let (output, ..) = agreed(|schedule| {
            failure!(schedule, {
                let all = source(0..200);
                let first = all
                    .key_by(|n| n % 7)
                    .map_with_state((), |_, n| (0, n))
                    .try_map(|p| refuse(p == (culprit, 90), p));
                let second = all.try_map(|n| refuse((culprit, n) == (1, 90), (1, n)));
                let third = all
                    .key_by(|n| n % 5)
                    .map_with_state((), |_, n| (2, n))
                    .try_map(|p| refuse(p == (culprit, 90), p));
                first.union(second, third)
            })
        });
        let all = (0..200).flat_map(|n| [(0, n), (1, n), (2, n)]);
        assert_modelled(output, all.take_while(|pair| *pair != (culprit, 90)).collect());
    }
}

#[test]
fn a_rolling_sum_overflows_at_the_same_record() {
    let (output, kind, message) =
        agreed(|schedule| failure!(schedule, { source(0..200).key_by(|n| n % 9).sum(|_| 20_i8) }));
    assert_eq!((output.len(), kind), (54, ErrorKind::Overflow));
    assert!(message.contains("on record 55:"), "{message}");
}

#[test]
fn a_combined_sum_overflows_after_the_keys_before_it() {
    let (output, kind, _) = agreed(|schedule| {
        failure!(schedule, { source(0..200).key_by(|n| n % 20).at_end().sum(|n| (n % 20) as i8) })
    });
    assert_eq!((output, kind), ((0..13).map(|key| (key, key as i8 * 10)).collect(), ErrorKind::Overflow));
}

#[test]
fn a_panic_in_a_combiner_comes_after_what_other_branches_gave() {
    for culprit in 0..2 {
        let (output, ..) = agreed(|schedule| {
            failure!(schedule, {
                let all = source(0..200_u64);
                let by_key = all.key_by(|n| n % 3).at_end().sum(|n| {
                    panic_if(culprit == 0 && *n >= 77, n);
                    *n
                });
                let total = all.at_end().sum(|n| {
                    panic_if(culprit == 1 && *n >= 77, n);
                    *n
                });
                all.union(by_key.map(|sum| sum.1), total)
            })
        });
        assert_modelled(output, (0..77).collect());
    }
}

#[test]
fn the_first_late_record_is_blamed_with_the_same_mover() {
    for seed in 0..3 {
        let events = events(seed, 300, 6);
        let (output, kind, message) = agreed(|schedule| {
            failure!(schedule, {
                source(events.clone())
                    .event_time(|e| e.time)
                    .watermark(millis(DELAY), Late::Fail)
                    .key_by(|e| e.key)
                    .window(tumbling(millis(30)))
                    .count()
            })
        });
        let run = |events: &[Event]| {
            let mut items = model::timed(events);
            items.pop();
            model::windowed(items, |e| e.key, Windows::Tumbling(30), 0)
        };
        let late = run(&events).1[0].id;
        let mover = events[..late].iter().min_by_key(|e| -e.time).unwrap().id;
        assert_eq!((output.len(), kind), (model::records(run(&events[..late]).0).count(), ErrorKind::Late));
        assert!(message.contains(&format!("on record {}:", late + 1)), "{message}");
        assert!(message.contains(&format!("but record {} had moved", mover + 1)), "{message}");
    }
}

#[test]
fn a_failure_in_the_middle_of_a_firing() {
    // In the function, in the step after it, and in a sum that does not fit.
    for culprit in 0..3 {
        let (output, ..) = agreed(|schedule| {
            failure!(schedule, {
                source(0..300_i64)
                    .event_time(|n| *n)
                    .watermark(millis(0), Late::Fail)
                    .key_by(|n| *n)
                    .window(tumbling(millis(50)))
                    .apply(|n, _, _, out| {
                        panic_if(culprit == 0 && *n >= 120, n);
                        out.emit(*n)
                    })
                    .try_map(|n| refuse(culprit == 1 && n >= 120, n))
                    .flat_map(|n| [n, n])
                    .key_by(|n| *n)
                    .window(count_window(2))
                    .sum(|n| if *n >= 120 { i64::MAX } else { 0 })
                    .map(|(n, _)| n)
            })
        });
        assert_modelled(output, (0..120).collect());
    }
}

#[test]
fn a_window_sum_that_overflows_comes_after_the_windows_before_it() {
    macro_rules! check {
        ($($windows:expr),*) => {$(
            let (output, kind, _) = agreed(|schedule| {
                failure!(schedule, {
                    source(0..200_i64)
                        .event_time(|n| n / 50 * 100)
                        .watermark(millis(0), Late::Fail)
                        .key_by(|n| n / 2)
                        .window($windows)
                        .sum(|n| if *n >= 130 { i64::MAX } else { 0 })
                        .map(|window| window.key)
                })
            });
            assert_eq!((output.last(), kind), (Some(&64), ErrorKind::Overflow));
        )*};
    }
    check!(tumbling(millis(10)), sliding(millis(10), millis(5)), session(millis(10)));
}

#[test]
fn a_failing_sink_or_source_stops_the_output_there() {
    let (output, message) = agreed(|schedule| {
        let mut output = Vec::new();
        let job = pipeline!({
            source(0..200)
                .key_by(|n| *n)
                .distinct()
                .try_for_each(|n| refuse(n == 70, n).map(|n| output.push(n)))
        });
        let error = schedule.run(job).unwrap_err();
        (output, error.to_string())
    });
    assert_modelled(output, (0..70).collect());
    assert!(message.ends_with("on record 71: refused 70"), "{message}");

    let (output, ..) = agreed(|schedule| {
        failure!(schedule, {
            source(iter((0..200).inspect(|n| panic_if(*n == 70, n)))).key_by(|n| *n).distinct()
        })
    });
    assert_modelled(output, (0..70).collect());
}

#[test]
fn a_failure_after_partitions_have_paused() {
    let (output, ..) = agreed_by(&large::SCHEDULES, |schedule| {
        failure!(schedule, {
            source(0..120_000)
                .key_by(|n| *n)
                .at_end()
                .count()
                .try_map(|(n, _)| refuse(n >= 110_000, n))
                .key_by(|n| n % 1000)
                .map_with_state((), |_, n| n)
        })
    });
    assert_modelled(output, (0..110_000).collect());
}

#[test]
fn late_records_are_counted_as_far_as_the_failure() {
    let events = events(4, 400, 7);
    agreed(|schedule| {
        let job = pipeline!({
            source(events.clone())
                .try_map(|e| refuse(e.id == 300, e))
                .event_time(|e| e.time)
                .watermark(millis(0), Late::Drop)
                .key_by(|e| e.key)
                .window(tumbling(millis(5)))
                .count()
                .discard()
        });
        let metrics = job.metrics();
        (schedule.run(job).unwrap_err().to_string(), metrics.late_records_dropped())
    });
}
