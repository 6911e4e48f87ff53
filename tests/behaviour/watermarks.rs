//! What moves a watermark, and what holds it back.

use crate::script::Move::{self, Add, CatchUp, Finish, Give, Rest};
use crate::script::{Script, converse};
use crate::{SCHEDULES, assert_mentions};
use streamflow::ErrorKind;
use streamflow::prelude::*;
use streamflow::time::Interval;

const NONE: i64 = i64::MIN;

/// The watermark that each record meets must be as `expected`. It trails a split's times by 1 ms.
#[track_caller]
fn assert_watermarks(splits: usize, idle_after: Interval, moves: &[Move], expected: &[i64]) {
    for schedule in SCHEDULES {
        let job = pipeline!({
            source(Script::new(splits, moves))
                .event_time(|time| *time)
                .watermark(millis(0), Late::Fail)
                .idle_after(idle_after)
                .key_by(|time| *time)
                .process((), |_, _, ctx| ctx.emit(ctx.watermark().as_millis()))
                .collect()
        });
        assert_eq!(schedule.run(job).unwrap(), expected, "{schedule:?}");
    }
}

#[test]
fn the_slowest_split_decides() {
    let moves = [Give(0, 100), Give(1, 10), Give(0, 200), Give(1, 150), Give(1, 5), Give(1, 300), Give(1, 0)];
    assert_watermarks(2, days(1), &moves, &[NONE, NONE, 9, 9, 149, 149, 199]);
}

#[test]
fn a_split_with_a_backlog_or_not_yet_read_never_goes_idle() {
    let moves = [Give(0, 100), Rest(20), Give(0, 200), Give(1, 10), Rest(20), Give(0, 300)];
    assert_watermarks(2, millis(1), &moves, &[NONE, NONE, NONE, 9]);
}

#[test]
fn a_finished_split_lets_go() {
    let moves = [Give(0, 100), Give(1, 10), Finish(1), Give(0, 200), Give(0, 300)];
    assert_watermarks(2, days(1), &moves, &[NONE, NONE, 99, 199]);
}

#[test]
fn a_split_that_is_caught_up_holds_time_until_it_is_idle() {
    let moves = [Give(0, 100), Give(1, 10), CatchUp(1), Rest(20), Give(0, 200), Give(0, 300)];
    assert_watermarks(2, days(1), &moves, &[NONE, NONE, 9, 9]);
    assert_watermarks(2, millis(5), &moves, &[NONE, NONE, 99, 199]);
}

#[test]
fn a_split_that_wakes_or_appears_holds_time_but_cannot_turn_it_back() {
    let afterwards = [Give(1, 50), Rest(0), Give(0, 200), Give(1, 150), Give(0, 300)];
    let wakes = [&[Give(0, 100), CatchUp(1), Rest(20)], &afterwards[..]].concat();
    assert_watermarks(2, millis(5), &wakes, &[NONE, 99, 99, 99, 149]);
    let appears = [&[Give(0, 100), Rest(0), Add], &afterwards[..]].concat();
    assert_watermarks(1, days(1), &appears, &[NONE, 99, 99, 99, 149]);
}

#[test]
fn a_wholly_quiet_source_holds_time() {
    let moves = [Give(0, 100), Give(1, 10), CatchUp(0), CatchUp(1), Rest(250), Give(1, 20)];
    assert_watermarks(2, millis(5), &moves, &[NONE, NONE, 99]);
}

#[test]
fn advance_when_quiet_closes_the_last_window() {
    for schedule in SCHEDULES {
        let job = |times, counts: crossbeam::channel::Sender<_>| {
            pipeline!(move || {
                source(times)
                    .event_time(|time: &i64| *time)
                    .watermark(millis(10), Late::Fail)
                    .idle_after(millis(5))
                    .advance_when_quiet()
                    .window_all(tumbling(millis(50)))
                    .count()
                    .try_for_each(|count| counts.send(count.value))
            })
        };
        converse(schedule, job, |job| {
            // Ahead of the clock, which the watermark follows until the first record.
            let time = Timestamp::now() + minutes(30);
            job.send([time.as_millis()]);
            assert_eq!(job.next(), 1);
        });
    }
}

#[test]
fn a_time_far_ahead_is_kept_and_makes_nothing_late() {
    let now = Timestamp::now();
    let times = [now, now + hours(3), now + secs(1)];
    for schedule in SCHEDULES {
        let counted = |max_ahead| {
            schedule.run(pipeline!({
                let timed = source(times).event_time(|time| *time);
                let default = timed.watermark(secs(0), Late::Fail).window_all(session(secs(5))).count();
                let chosen = timed.watermark(secs(0), Late::Drop).max_ahead(max_ahead);
                (
                    default.map(|count| count.value).collect(),
                    chosen.window_all(session(secs(5))).count().map(|count| count.value).collect(),
                )
            }))
        };
        assert_eq!(counted(hours(2)).unwrap(), (vec![2, 1], vec![2, 1]));
        assert_eq!(counted(hours(4)).unwrap(), (vec![2, 1], vec![1, 1]));
    }
}

#[test]
fn late_fail_names_both_records_and_the_ways_out() {
    for schedule in SCHEDULES {
        let job = pipeline!({
            source(Script::new(2, &[Give(0, 1_000), Give(1, 30_000), Give(0, 20_000), Give(1, 2_000)]))
                .event_time(|time| *time)
                .watermark(secs(1), Late::Fail)
                .window_all(tumbling(secs(10)))
                .count()
                .discard()
        });
        let error = schedule.run(job).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Late);
        assert_mentions(&error, &["on record 2 of shard-1", "its time is 1970-01-01T00:00:02Z"]);
        assert_mentions(&error, &["record 2 of shard-0 had moved the watermark to 1970-01-01T00:00:18.999Z"]);
        assert_mentions(&error, &["longer delay", "`.with_late()`", "`Late::Drop`"]);
    }
}

#[test]
fn with_late_overrides_the_policy_for_its_own_step() {
    for schedule in SCHEDULES {
        let job = pipeline!({
            let timed = source([5_i64, 50, 7]).event_time(|time| *time);
            let strict = timed.watermark(millis(0), Late::Fail).window_all(tumbling(millis(10)));
            let lenient = timed.watermark(millis(0), Late::Drop).window_all(tumbling(millis(10)));
            let (_, saved) = strict.with_late().count();
            let (_, also_saved) = lenient.with_late().count();
            lenient.count().discard();
            saved.union(also_saved).collect()
        });
        let metrics = job.metrics();
        assert_eq!((schedule.run(job).unwrap(), metrics.late_records_dropped()), (vec![7, 7], 1));
    }
}

#[test]
fn a_drop_needs_the_consent_of_every_merged_stream() {
    let job = pipeline!({
        let timed = source([5_i64, 50, 7]).event_time(|time| *time);
        let both = timed.watermark(millis(0), Late::Drop).union(timed.watermark(millis(0), Late::Fail));
        both.window_all(tumbling(millis(10))).count().discard()
    });
    assert_eq!(job.run().unwrap_err().kind(), ErrorKind::Late);
}

#[test]
fn a_source_that_is_ahead_waits_for_the_other() {
    for schedule in SCHEDULES[1..].iter() {
        let job = pipeline!({
            let fast = source(0..200_i64).map(|n| n * 100).event_time(|t| *t).watermark(secs(0), Late::Fail);
            let slow = source(0..20_000_i64).event_time(|t| *t).watermark(secs(0), Late::Fail);
            fast.union(slow)
                .process((), |_, time, ctx| ctx.emit(time - ctx.watermark().as_millis().max(0)))
                .at_end()
                .max(|lead| *lead)
                .collect()
        });
        // At most one round, of four batches for each thread.
        let round = (4 * schedule.threads.unwrap() * schedule.batch.unwrap()) as i64;
        let lead = schedule.run(job).unwrap()[0];
        assert!(lead <= 100 * (round + 1), "{schedule:?}: {lead}");
    }
}

#[test]
fn a_bounded_stream_with_no_watermark_holds_time_only_until_it_ends() {
    for schedule in SCHEDULES {
        let job = |live, counts: crossbeam::channel::Sender<_>| {
            pipeline!(move || {
                let history = source([30_i64, 1, 20, 2]).event_time(|time| *time);
                let live = source(live).event_time(|time: &i64| *time).watermark(millis(0), Late::Fail);
                live.union(history)
                    .window_all(tumbling(millis(10)))
                    .count()
                    .try_for_each(|count| counts.send(count.value))
            })
        };
        let rest = converse(schedule, job, |job| {
            job.send([3, 15]);
            assert_eq!(job.next(), 3);
        });
        assert_eq!(rest, [1, 1, 1]);
    }
}
