//! Metrics count the same under every schedule, and say what a window is waiting for.

use crate::{SCHEDULES, assert_mentions, eventually};
use streamflow::metrics::{Hold, Phase, Snapshot};
use streamflow::prelude::*;

#[test]
fn records_are_counted_at_every_stage() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("times.jsonl");
    let lines = (0..1000).map(|time| format!("{time}\n")).chain(["oops\n".into(), "\n".into(), "4\n".into()]);
    std::fs::write(&path, lines.collect::<String>()).unwrap();
    for schedule in SCHEDULES {
        let job = pipeline!({
            let (times, _) = source(file(&path).json::<i64>()).name("times").with_errors();
            times
                .filter(|time| time % 2 == 0)
                .event_time(|time| *time)
                .watermark(secs(0), Late::Drop)
                .key_by(|time| time % 4)
                .window(tumbling(millis(100)))
                .count()
                .name("counts")
                .collect()
        });
        let metrics = job.metrics();
        assert_eq!(metrics.snapshot().phase, Phase::Created);
        assert_eq!(schedule.run(job).unwrap().len(), 20);
        let end = metrics.snapshot();
        let (times, counts) = (end.step("times").unwrap(), end.step("counts").unwrap());
        assert_eq!((times.records_in, times.bad_records), (Some(1002), Some(1)), "{schedule:?}");
        assert_eq!((counts.records_in, counts.late_records, counts.keys), (Some(501), Some(1), Some(0)));
        let flows: Vec<_> = end.stages.iter().map(|stage| (stage.records_in, stage.records_out)).collect();
        assert_eq!(flows, [(1002, 502), (501, 20), (20, 20)]);
        assert_eq!(
            (&end.phase, end.progress(), counts.watermark),
            (&Phase::Finished, Some(1.0), Some(Timestamp::MAX))
        );
        assert!(end.busy >= end.busy_fused && end.elapsed >= end.busy);
        if schedule.threads > Some(1) {
            assert!(end.stages.iter().all(|stage| !stage.busy.is_zero()));
        }
    }
}

#[test]
fn an_idle_job_says_which_source_its_window_waits_for() {
    let ((fast, first), (slow, second)) = (crossbeam::channel::unbounded(), crossbeam::channel::unbounded());
    let job = pipeline!(move || {
        let first = source(first).event_time(|time: &i64| *time).watermark(secs(1), Late::Fail);
        let second =
            source(second).name("slow").event_time(|time: &i64| *time).watermark(secs(2), Late::Fail);
        first.union(second).key_by(|_| 0).window(tumbling(secs(10))).count().name("counts").discard()
    });
    let job = job.spawn().unwrap();
    fast.send(50_000).unwrap();
    slow.send(5000).unwrap();
    eventually(|| job.metrics().snapshot().step("counts").unwrap().timers == Some(2));
    let now = job.metrics().snapshot();
    let counts = now.step("counts").unwrap();
    assert_eq!((counts.keys, counts.watermark), (Some(1), Some(Timestamp::from_millis(2999))));
    assert_eq!(counts.held_by, Some(Hold::Split { source: 1, split: 0, delay: secs(2) }));
    assert_mentions(now.why_waiting(counts).unwrap(), &["\"slow\"", "quiet since", "00:00:12Z or later"]);
}

#[test]
fn a_window_without_a_watermark_says_that_it_waits_for_the_end() {
    let job = pipeline! { source(input::<i64>().bounded()).event_time(|t| *t).window_all(tumbling(secs(1))).count().discard() };
    let mut job = job.open().unwrap();
    assert_eq!(
        {
            let now = job.snapshot();
            now.why_waiting(&now.steps[2])
        },
        None
    );
    job.push(1).unwrap();
    let now = job.snapshot();
    assert_mentions(now.why_waiting(&now.steps[2]).unwrap(), &["No `watermark`", "when that source ends"]);
}

#[test]
fn an_observer_sees_the_start_and_the_end() {
    let (sender, seen) = std::sync::mpsc::channel();
    let observer = move |now: &Snapshot| sender.send((now.phase.clone(), now.progress())).unwrap();
    pipeline! { source(&[1, 2, 3]).discard() }.observe(observer).run().unwrap();
    let seen: Vec<_> = seen.iter().collect();
    assert_eq!(
        [&seen[0], seen.last().unwrap()],
        [&(Phase::Running, Some(0.0)), &(Phase::Finished, Some(1.0))]
    );
}
