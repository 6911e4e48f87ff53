//! Windows, late records, and joins in event time.

use crate::model::{self, Item, Pane, Windows};
use crate::{DELAY, Event, agreed, assert_modelled, inputs};
use streamflow::prelude::*;

fn bounds<V>(result: Windowed<u32, V>) -> (u32, i64, i64, V) {
    (result.key, result.start.as_millis(), result.end.as_millis(), result.value)
}

fn each<T: Clone, V>(panes: &[Item<Pane<T>>], value: impl Fn(&[T]) -> V) -> Vec<(u32, i64, i64, V)> {
    model::records(panes.to_vec())
        .map(|pane| (pane.key, pane.start, pane.end, value(&pane.records)))
        .collect()
}

fn total(events: &[Event]) -> i64 {
    events.iter().map(|e| e.value).sum()
}

fn sorted_ids(events: &[Event]) -> Vec<usize> {
    let mut ids: Vec<_> = events.iter().map(|e| e.id).collect();
    ids.sort_unstable();
    ids
}

/// Overlapping windows share an exact aggregate, so their ties go by when the key came, which may
/// have been in an earlier window. The model knows only the window's own records.
fn comparable(mut sums: Vec<(u32, i64, i64, i64)>, windows: Windows) -> Vec<(u32, i64, i64, i64)> {
    if let Windows::Sliding(..) = windows {
        sums.chunk_by_mut(|a, b| a.2 == b.2).for_each(|tied| tied.sort_by_key(|sum| sum.0));
    }
    sums
}

/// An exact aggregate, an inexact one and a list each have an operator of their own.
macro_rules! matches_the_model {
    ($name:ident, $windows:expr, $model:expr, $lateness:expr, $($modifier:tt)*) => {
        #[test]
        fn $name() {
            let mut late_in_all = 0;
            for events in inputs() {
                let ((sums, floats, lists, late), dropped) = agreed(|schedule| {
                    let job = pipeline! {
                        let windows = source(events.clone())
                            .event_time(|e| e.time)
                            .watermark(millis(DELAY), Late::Drop)
                            .key_by(|e| e.key)
                            .window($windows)
                            $($modifier)*;
                        let (lists, late) = windows.with_late().apply(|key, window, events, out| {
                            let (start, end) = (window.start().as_millis(), window.end().as_millis());
                            out.emit((*key, start, end, sorted_ids(events)));
                        });
                        let sums = windows.sum(|e| e.value).map(bounds);
                        let floats = windows.sum(|e| e.float()).map(bounds);
                        (sums.collect(), floats.collect(), lists.collect(), late.collect())
                    };
                    let metrics = job.metrics();
                    (schedule.run(job).unwrap(), metrics.late_records_dropped())
                });
                let (panes, too_late) = model::windowed(model::timed(&events), |e| e.key, $model, $lateness);
                assert_modelled(lists, each(&panes, sorted_ids));
                assert_modelled(comparable(sums, $model), comparable(each(&panes, total), $model));
                // Sessions add up the sums of those that merge.
                if !matches!($model, Windows::Session(_)) {
                    assert_modelled(floats, each(&panes, |events| events.iter().map(Event::float).sum()));
                }
                assert_eq!(dropped, 2 * too_late.len() as u64);
                late_in_all += too_late.len();
                assert_modelled(late, too_late);
            }
            assert!(late_in_all > 0);
        }
    };
}

matches_the_model!(tumbling_windows, tumbling(millis(20)), Windows::Tumbling(20), 0,);
matches_the_model!(sliding_windows, sliding(millis(25), millis(10)), Windows::Sliding(25, 10), 0,);
matches_the_model!(session_windows, session(millis(6)), Windows::Session(6), 0,);
matches_the_model!(
    sliding_windows_with_lateness, sliding(millis(20), millis(5)), Windows::Sliding(20, 5), 9,
    .allowed_lateness(millis(9))
);
matches_the_model!(
    session_windows_with_lateness, session(millis(6)), Windows::Session(6), 9,
    .allowed_lateness(millis(9))
);

#[test]
fn chained_windows() {
    for events in inputs() {
        let (second, third) = agreed(|schedule| {
            let job = pipeline!({
                let second = source(events.clone())
                    .event_time(|e| e.time)
                    .watermark(millis(DELAY), Late::Drop)
                    .key_by(|e| e.key)
                    .window(tumbling(millis(10)))
                    .allowed_lateness(millis(30))
                    .sum(|e| e.value)
                    .key_by(|first| first.key % 3)
                    .window(sliding(millis(30), millis(15)))
                    .fold(Vec::new(), |sums, first| [sums, vec![first.value]].concat());
                let third = second.window_all(tumbling(millis(100))).count();
                (second.map(bounds).collect(), third.map(|all| (all.start.as_millis(), all.value)).collect())
            });
            schedule.run(job).unwrap()
        });
        let (panes, _) = model::windowed(model::timed(&events), |e| e.key, Windows::Tumbling(10), 30);
        let (panes, _) = model::windowed(panes, |first| first.key % 3, Windows::Sliding(30, 15), 0);
        assert_modelled(second, each(&panes, |firsts| firsts.iter().map(|p| total(&p.records)).collect()));
        let (panes, _) = model::windowed(panes, |_| 0, Windows::Tumbling(100), 0);
        assert_modelled(third, model::records(panes).map(|p| (p.start, p.records.len() as u64)).collect());
    }
}

#[test]
fn firings_of_different_depths_rejoin_their_own_input() {
    for events in inputs() {
        let (_, sums) = agreed(|schedule| {
            let job = pipeline!({
                let timed = source(events.clone()).event_time(|e| e.time);
                let prompt = timed.watermark(millis(1), Late::Drop).map(|e| (e.key, e.value));
                let patient = timed.watermark(millis(100), Late::Drop).map(|e| (e.key, e.value));
                let short = prompt.key_by(|p| p.0).window(tumbling(millis(10))).sum(1).map(|w| w.value);
                let bursts = short.key_by(|p| p.0 % 5).window(session(millis(15))).sum(1).map(|w| w.value);
                let long = patient.key_by(|p| p.0).window(tumbling(millis(30))).early(millis(7)).sum(1);
                let all = short.union(bursts, long.map(|w| w.value), prompt);
                let again = all
                    .key_by(|p| p.0 % 4)
                    .window(tumbling(millis(50)))
                    .fold(0_i64, |hash, p| (hash * 31 + p.1) % 10_007);
                let sums = patient.window_all(tumbling(millis(40))).sum(|p| p.1).map(|w| w.value);
                (
                    all.union(again.map(|w| (w.key, w.value))).collect(),
                    sums.at_end().sum(|sum| *sum).collect(),
                )
            });
            schedule.run(job).unwrap()
        });
        assert_eq!(sums, [total(&events)]);
    }
}

#[test]
fn without_a_watermark_nothing_is_late() {
    for events in inputs() {
        let output = agreed(|schedule| {
            let job = pipeline!({
                source(events.clone())
                    .event_time(|e| e.time)
                    .key_by(|e| e.key)
                    .window(session(millis(6)))
                    .sum(|e| e.value)
                    .map(bounds)
                    .collect()
            });
            schedule.run(job).unwrap()
        });
        let mut items = model::timed(&events);
        items.retain(|item| matches!(item, Item::Record(..) | Item::Watermark(i64::MAX)));
        assert_modelled(output, each(&model::windowed(items, |e| e.key, Windows::Session(6), 0).0, total));
    }
}

#[test]
fn count_windows_end_with_their_remainders() {
    for events in inputs() {
        let output = agreed(|schedule| {
            let job = pipeline!({
                source(events.clone())
                    .key_by(|e| e.key)
                    .window(count_window(3))
                    .apply(|_, _, all, out| out.emit(sorted_ids(all)))
                    .collect()
            });
            schedule.run(job).unwrap()
        });
        let groups = model::groups(events, |e| e.key);
        let mut model: Vec<_> = groups.iter().flat_map(|(_, all)| all.chunks(3).map(sorted_ids)).collect();
        model.sort_by_key(|ids| (ids.get(2).copied().unwrap_or(usize::MAX), ids[0]));
        assert_modelled(output, model);
    }
}

#[test]
fn joins_in_event_time() {
    let is_left = |e: &Event| e.value % 2 == 0;
    for events in inputs() {
        let (windowed, near, late) = agreed(|schedule| {
            let job = pipeline!({
                let timed =
                    source(events.clone()).event_time(|e| e.time).watermark(millis(DELAY), Late::Drop);
                let (left, right) = timed.partition(|e| is_left(e));
                let (left, right) = (left.key_by(|e| e.key), right.key_by(|e| e.key));
                let windowed = left.join(right).window(tumbling(millis(20))).apply(|l, r| (l.id, r.id));
                let (near, late) =
                    left.interval_join(right, millis(-4), millis(9), |l, r| (l.id, r.id)).with_late();
                (windowed.collect(), near.collect(), late.at_end().count().collect())
            });
            schedule.run(job).unwrap()
        });
        let pairs = |events: &[Event]| {
            let (lefts, rights): (Vec<Event>, Vec<_>) = events.iter().partition(|e| is_left(e));
            lefts.iter().flat_map(|l| rights.iter().map(|r| (l.id, r.id))).collect::<Vec<_>>()
        };
        let (panes, _) = model::windowed(model::timed(&events), |e| e.key, Windows::Tumbling(20), 0);
        let mut model: Vec<_> = model::records(panes).flat_map(|pane| pairs(&pane.records)).collect();
        model.sort_by_key(|&(l, _)| (events[l].time.div_euclid(20), l));
        assert_modelled(windowed, model);

        let is_timely = |e: &&Event| events[..e.id].iter().all(|earlier| e.time >= earlier.time - DELAY - 1);
        let timely: Vec<_> = events.iter().filter(is_timely).copied().collect();
        let mut model = pairs(&timely);
        model.retain(|&(l, r)| {
            events[l].key == events[r].key && (-4..=9).contains(&(events[r].time - events[l].time))
        });
        model.sort_by_key(|&(l, r)| (l.max(r), std::cmp::Reverse(l.min(r))));
        assert_modelled(near, model);
        assert_eq!(late, [(events.len() - timely.len()) as u64]);
    }
}
