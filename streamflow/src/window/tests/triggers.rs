//! Triggers, evictors and early results.

use super::{RECORD, Record, key, list, main_output, records, run};
use crate::operator::harness::Harness;
use crate::operator::{Timed, Untimed};
use crate::time::{Timestamp, millis};
use crate::window::build::{apply, windowing};
use crate::window::*;

/// The ids in each result, for records of one key at `times`, under a watermark with no delay.
macro_rules! firings {
    ($windowing:expr, $times:expr) => {{
        let records = (0..).zip($times).map(|(id, time)| Record { id, key: 0, time }).collect();
        let rows = main_output(run(apply(key(), RECORD, $windowing, list), &(records, 0)).take());
        rows.into_iter().map(|(_, _, ids)| ids).collect::<Vec<_>>()
    }};
}

fn lists<const N: usize>(lists: [&[u32]; N]) -> [&[u32]; N] {
    lists
}

#[test]
fn a_global_window_fires_at_the_end_unless_a_trigger_replaces_that() {
    let all = || windowing(Untimed, &global());
    assert_eq!(firings!(all(), [0; 3]), [[0, 1, 2]]);
    assert_eq!(firings!(all().trigger(&count_trigger(2)), [0; 5]), lists([&[0, 1], &[0, 1, 2, 3]]));
    assert_eq!(firings!(all().trigger(&purging(count_trigger(2))), [0; 5]), [[0, 1], [2, 3]]);
}

#[test]
fn a_count_trigger_adds_up_across_merged_sessions() {
    let sessions = windowing(Timed, &session(millis(5))).allowed_lateness(&millis(50));
    assert_eq!(firings!(sessions.trigger(&count_trigger(3)), [0, 10, 5]), [[0, 1, 2]]);
}

#[test]
fn a_continuous_trigger_replays_every_step_but_skips_empty_windows() {
    let (windows, trigger) = (|| windowing(Timed, &tumbling(millis(40))), continuous_trigger(millis(10)));
    assert_eq!(
        firings!(windows().trigger(&trigger), [1, 12, 13]),
        lists([&[0, 1], &[0, 1, 2], &[0, 1, 2], &[0, 1, 2]])
    );
    assert_eq!(firings!(windows().trigger(&purging(trigger)), [1, 12, 13]), lists([&[0, 1], &[2]]));
    assert_eq!(
        firings!(windowing(Timed, &global()).trigger(&purging(trigger)), [1, 12, 13]),
        lists([&[0, 1], &[2]])
    );
}

#[test]
fn early_results_come_only_with_news_and_while_the_window_is_open() {
    let early = windowing(Timed, &tumbling(millis(100))).early(&millis(10));
    let expected = lists([&[0, 1, 2], &[0, 1, 2, 3, 4], &[0, 1, 2, 3, 4, 5], &[6]]);
    assert_eq!(firings!(early, [1, 2, 45, 50, 71, 72, 100]), expected);
}

#[test]
fn evictors_run_before_or_after_and_for_good() {
    let trigger = count_trigger(2);
    let pairs = || windowing(Timed, &global()).trigger(&trigger);
    assert_eq!(firings!(pairs().evictor(&count_evictor(3)), [0; 4]), lists([&[0, 1], &[1, 2, 3]]));
    assert_eq!(
        firings!(pairs().evictor(&count_evictor(1).after_function()), [0; 4]),
        lists([&[0, 1], &[1, 2, 3]])
    );
    assert_eq!(firings!(pairs().evictor(&count_evictor(0)), [0; 2]), lists([&[]]));
    assert_eq!(
        firings!(pairs().evictor(&time_evictor(millis(5))), [9, 5, 10, 6]),
        lists([&[0, 1], &[0, 2, 3]])
    );
}

/// Fires a batch at its third record, or 10 ms by the clock after its first.
struct CountOrTimeout;

impl Trigger<Record> for CountOrTimeout {
    type State = Option<(Timestamp, usize)>;

    fn on_record(&self, batch: &mut Self::State, _: &Record, ctx: &mut TriggerContext<'_>) -> Action {
        let (timeout, size) = batch.get_or_insert((ctx.now() + millis(10), 0));
        ctx.set_processing_timer(*timeout);
        *size += 1;
        if *size < 3 { Action::Continue } else { self.on_processing_timer(batch, ctx.now(), ctx) }
    }

    fn on_processing_timer(
        &self,
        batch: &mut Self::State,
        _: Timestamp,
        ctx: &mut TriggerContext<'_>,
    ) -> Action {
        ctx.delete_processing_timer(batch.take().unwrap().0);
        Action::FireAndPurge
    }
}

#[test]
fn a_trigger_of_ones_own_has_clock_timers_that_also_fire_at_the_end() {
    let mut harness =
        Harness::new(apply(key(), RECORD, windowing(Untimed, &global()).trigger(&CountOrTimeout), list));
    for (id, now) in (0..).zip([0, 1, 2, 5, 12, 16]) {
        harness.tick(now).unwrap();
        harness.keyed(0, Record { id, key: 0, time: 0 }, i64::MIN).unwrap();
    }
    harness.finish().unwrap();
    let batches: Vec<_> = main_output(harness.take()).into_iter().map(|(_, _, ids)| ids).collect();
    assert_eq!(batches, lists([&[0, 1, 2], &[3, 4], &[5]]));
}

/// Tumbling windows are kept by window, and sliding ones by key.
#[test]
fn tumbling_windows_fire_as_sliding_ones_that_do_not_overlap() {
    fn compare(trigger: impl Trigger<Record>) {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let input = records(&mut random);
            let [size, lateness, every] = [1..40, 0..30, 1..60].map(|range| millis(random.i64(range)));
            macro_rules! outcome {
                ($windows:expr) => {{
                    let windowing = windowing(Timed, &$windows).trigger(&trigger);
                    let windowing = windowing.allowed_lateness(&lateness).early(&every);
                    let harness = run(apply(key(), RECORD, windowing, list), &input);
                    (harness.output, harness.late)
                }};
            }
            assert_eq!(outcome!(tumbling(size)), outcome!(sliding(size, size)));
        }
    }
    compare(end_trigger());
    compare(purging(end_trigger()));
    compare(purging(count_trigger(2)));
    compare(continuous_trigger(millis(7)));
    compare(purging(continuous_trigger(millis(3))));
}
