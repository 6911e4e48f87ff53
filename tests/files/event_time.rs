//! Files have a watermark each, whatever their names, and few are open at once.

use crate::common::{Schedule, assert_mentions};
use crate::site::{Site, gzip, numbers};
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed};
use streamflow::Error;
use streamflow::metrics::Snapshot;
use streamflow::prelude::*;

struct Outcome {
    counts: Vec<u64>,
    /// The most records that were in open windows, and the most files that were open.
    most_held: i64,
    most_open: usize,
    metrics: Snapshot,
}

fn count_by_window(site: &Site, schedule: Schedule) -> Result<Outcome, Error> {
    let (held, most_held, most_open) = (AtomicI64::new(0), AtomicI64::new(0), AtomicUsize::new(0));
    let mut counts = Vec::new();
    let job = pipeline! {
        source(files(site.path("*")).json::<i64>())
            .inspect(|time| {
                most_held.fetch_max(held.fetch_add(1, Relaxed) + 1, Relaxed);
                if time % 997 == 0 {
                    most_open.fetch_max(site.open_files().unwrap_or(0), Relaxed);
                }
            })
            .event_time(|time| *time)
            .watermark(millis(0), Late::Fail)
            .window_all(tumbling(millis(100)))
            .count()
            .for_each(|window| {
                held.fetch_sub(window.value as i64, Relaxed);
                counts.push(window.value);
            })
    };
    let metrics = job.metrics();
    schedule.run(job)?;
    Ok(Outcome {
        counts,
        most_held: most_held.into_inner(),
        most_open: most_open.into_inner(),
        metrics: metrics.snapshot(),
    })
}

fn write_shuffled(site: &Site, count: i64, is_packed: impl Fn(i64) -> bool, text: impl Fn(i64) -> String) {
    let mut random = fastrand::Rng::with_seed(1);
    for index in 0..count {
        let bytes = if is_packed(index) { gzip(text(index)) } else { text(index).into_bytes() };
        site.write(&random.u64(..).to_string(), bytes);
    }
}

#[test]
fn files_that_follow_each_other_are_read_in_order_of_time() {
    let site = Site::new();
    write_shuffled(&site, 12, |index| index % 3 > 0, |index| numbers(index * 10_000..(index + 1) * 10_000));
    for schedule in [Schedule::fixed(1, 64), Schedule::fixed(2, 64), Schedule::rotating(3, 1)] {
        let outcome = count_by_window(&site, schedule).unwrap();
        assert_eq!(outcome.counts, [100; 1200]);
        assert!(outcome.most_held < 15_000, "{} records were held, {schedule:?}", outcome.most_held);
    }
}

#[test]
fn more_files_than_may_be_open_are_merged() {
    let site = Site::new();
    write_shuffled(&site, 120, |index| index % 2 == 0, |index| numbers((index..300_000).step_by(120)));
    for schedule in [Schedule::fixed(1, 64), Schedule::fixed(4, 64)] {
        let outcome = count_by_window(&site, schedule).unwrap();
        assert_eq!(outcome.counts, [100; 3000]);
        assert!(outcome.most_open <= 32, "{} files were open", outcome.most_open);
    }
}

#[test]
fn ten_thousand_files_need_few_descriptors_and_few_splits() {
    let site = Site::new();
    write_shuffled(&site, 10_000, |_| false, |index| numbers(index * 2..index * 2 + 2));
    let outcome = count_by_window(&site, Schedule::adaptive(2)).unwrap();
    assert_eq!(outcome.counts, [100; 200]);
    let source = &outcome.metrics.sources[0];
    assert_eq!(source.records, 20_000);
    assert!(outcome.most_open <= 32 && source.splits.len() < 1100, "{} splits", source.splits.len());
}

#[test]
fn a_late_record_is_named_with_its_file() {
    let site = Site::with(&[("a", &(numbers(0..5000) + "7\n")), ("b", "6000\n")]);
    let error = count_by_window(&site, Schedule::fixed(1, 1)).err().unwrap();
    assert_mentions(error, &[&format!("{}, line 5001", site.path("a").display())]);
}
