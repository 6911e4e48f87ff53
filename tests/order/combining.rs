//! Batches that are long enough for records to be sifted, combined in their morsel, and delayed.

use crate::common::Schedule;
use crate::model::{self, Windows};
use crate::{DELAY, agreed_by, assert_modelled, events};
use std::collections::HashMap;
use streamflow::ErrorKind;
use streamflow::prelude::*;

fn schedules() -> Vec<Schedule> {
    Schedule::all(&[1, 2, 3], &[700, 3000])
}

/// Few keys and long windows, with runs of records whose window has long closed.
fn crowded(seed: u64) -> Vec<crate::Event> {
    let mut events = events(seed, 20_000, 3);
    for event in &mut events {
        event.time = event.time / 8 - if event.id % 5000 > 4950 { 700 } else { 0 };
    }
    events
}

#[test]
fn combined_windows_drop_and_count_the_same_late_records() {
    for seed in 0..3 {
        let events = crowded(seed);
        let (sums, dropped) = agreed_by(&schedules(), |schedule| {
            let job = pipeline! {
                source(&events)
                    .filter(|e| e.value % 3 != 0)
                    .event_time(|e| e.time)
                    .watermark(millis(DELAY), Late::Drop)
                    .key_by(|e| e.key)
                    .window(tumbling(millis(300)))
                    .sum(|e| e.value)
                    .map(|sum| (sum.key, sum.start.as_millis(), sum.value))
                    .collect()
            };
            let metrics = job.metrics();
            (schedule.run(job).unwrap(), metrics.late_records_dropped())
        });
        let kept: Vec<_> = events.iter().copied().filter(|e| e.value % 3 != 0).collect();
        let (panes, late) = model::windowed(model::timed(&kept), |e| e.key, Windows::Tumbling(300), 0);
        let total = |pane: model::Pane<crate::Event>| {
            (pane.key, pane.start, pane.records.iter().map(|e| e.value).sum())
        };
        assert_modelled(sums, model::records(panes).map(total).collect());
        assert!(dropped == late.len() as u64 && dropped > 100);
    }
}

#[test]
fn a_combined_window_fails_at_its_first_late_record() {
    let events = crowded(1);
    let (counts, error) = agreed_by(&schedules(), |schedule| {
        let mut counts = Vec::new();
        let job = pipeline! {
            source(&events)
                .event_time(|e| e.time)
                .watermark(millis(DELAY), Late::Fail)
                .window_all(tumbling(millis(300)))
                .count()
                .for_each(|count| counts.push(count.value))
        };
        let error = schedule.run(job).unwrap_err();
        (counts, error.to_string())
    });
    assert!(counts.len() > 1 && error.contains("failed on record 4952:"), "{error}");
}

/// More keys than stay in the cache, some too long to be compared as two words.
fn many_words() -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..80_000).map(|_| random.usize(..9000)).map(|n| format!("{n:0width$}", width = n % 20)).collect()
}

#[test]
fn delayed_records_are_all_counted_in_order_of_first_arrival() {
    let words = many_words();
    let counts = agreed_by(&schedules(), |schedule| {
        schedule.run(pipeline! { source(&words).key_by(|word| *word).at_end().count().collect() }).unwrap()
    });
    let (mut model, mut places) = (Vec::new(), HashMap::new());
    for word in &words {
        let place = *places.entry(word).or_insert(model.len());
        model.extend((place == model.len()).then(|| (word.clone(), 0)));
        model[place].1 += 1;
    }
    assert_modelled(counts, model);
}

#[test]
fn the_earliest_failure_wins_across_a_sieve_and_a_delay() {
    let (words, first) = (many_words(), 60_010);
    let fail_from = |from: usize, index: usize| {
        if index >= from {
            std::panic::resume_unwind(Box::new(format!("at {index}")));
        }
    };
    for culprit in 0..4 {
        let from = |step| if step == culprit { first } else { first + 2 };
        let (kind, message) = agreed_by(&schedules(), |schedule| {
            let job = pipeline! {
                source(0..words.len())
                    .inspect(|&index| fail_from(from(0), index))
                    .filter(|index| index % 2 == 0)
                    .map(|index| {
                        fail_from(from(3), index);
                        index
                    })
                    .inspect(|&index| fail_from(from(1), index))
                    .key_by(|&index| words[index].as_str())
                    .at_end()
                    .sum(|&index| {
                        fail_from(from(2), index);
                        1
                    })
                    .discard()
            };
            let error = schedule.run(job).unwrap_err();
            (error.kind(), error.to_string())
        });
        assert!(kind == ErrorKind::Panic && message.ends_with("at 60010"), "{message}");
    }
}
