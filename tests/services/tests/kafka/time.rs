//! A watermark for each partition. Each message is its own event time, and a late one fails the job.

use crate::{Seen, stop};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::time::Duration;
use streamflow::connector::kafka::Kafka;
use streamflow::prelude::*;
use streamflow::time::Interval;
use streamflow_services::kafka::Mock;

/// Shows the count of each window of 100 ms.
fn windows(place: Kafka, idle_after: Interval, seen: &Seen) -> impl Job<Output = ()> + Send + use<> {
    let seen = seen.clone();
    pipeline!(move || {
        source(place.json::<i64>())
            .event_time(|time| *time)
            .watermark(millis(0), Late::Fail)
            .idle_after(idle_after)
            .window_all(tumbling(millis(100)))
            .count()
            .for_each(|window| seen.push(window.value as i32))
    })
}

fn times(partition: i32, range: std::ops::Range<i32>) -> impl Iterator<Item = (i32, String)> {
    range.map(move |time| (partition, time.to_string()))
}

#[test]
fn a_partition_that_is_slow_to_fetch_holds_time_back_but_an_empty_one_does_not() {
    let (mock, seen) = (Mock::with_topics(&[("t", 3)]), Seen::default());
    mock.fill("t", times(0, 0..1001).chain(times(1, 0..1001)));
    mock.cluster.broker_round_trip_time(2, Duration::from_millis(200)).unwrap();
    let job = windows(kafka(&mock.brokers, "t"), millis(1), &seen).spawn().unwrap();
    seen.wait_for(10);
    stop(job);
    assert_eq!(seen.sorted(), [200; 10]);
}

#[test]
fn a_partition_that_is_out_of_reach_is_not_idle() {
    let (mock, seen) = (Mock::with_topics(&[("t", 2)]), Seen::default());
    mock.fill("t", times(0, 0..101).chain(times(1, 0..101)));
    let job = windows(kafka(&mock.brokers, "t"), secs(3), &seen).spawn().unwrap();
    seen.wait_for(1);
    mock.take_down(2);
    mock.fill("t", times(0, 101..301));
    std::thread::sleep(Duration::from_secs(4));
    mock.cluster.broker_up(2).unwrap();
    mock.fill("t", times(1, 101..301));
    seen.wait_for(3);
    stop(job);
    assert_eq!(seen.sorted(), [200; 3]);
}

#[test]
fn rules_that_are_preloaded_are_read_to_the_end_of_their_backlog() {
    let (mock, seen) = (Mock::with_topics(&[("rules", 2)]), Seen::default());
    mock.fill("rules", times(0, 0..10).chain(times(1, 0..10)));
    mock.cluster.broker_round_trip_time(2, Duration::from_millis(100)).unwrap();
    let (place, shown) = (kafka(&mock.brokers, "rules"), seen.clone());
    let job = pipeline!(move || {
        let rules = source(place.json::<i32>()).broadcast(0, |count, _| *count += 1).preload();
        source([1])
            .key_by(|user| *user)
            .connect(rules)
            .process((), |_, _, ctx| ctx.emit(*ctx.broadcast()))
            .for_each(|count| shown.push(count))
    });
    let job = job.spawn().unwrap();
    seen.wait_for(1);
    stop(job);
    assert_eq!(seen.sorted(), [20]);
}

#[test]
fn a_partition_that_is_far_ahead_waits() {
    let mock = Mock::with_topics(&[("t", 2)]);
    mock.fill("t", times(0, 1_000_000..1_050_000).chain(times(1, 0..50_000)));
    mock.cluster.broker_round_trip_time(2, Duration::from_millis(20)).unwrap();
    let (ahead, most) = (AtomicI32::new(0), AtomicI32::new(0));
    let job = pipeline! {
        source(kafka(&mock.brokers, "t").end_at_latest().json::<i64>())
            .event_time(|time| *time)
            .watermark(millis(0), Late::Fail)
            .for_each(|time| match time {
                1_000_000.. => _ = ahead.fetch_add(1, Relaxed),
                _ => most.store(ahead.load(Relaxed), Relaxed),
            })
    };
    job.batch_size(100).parallelism(2).run().unwrap();
    assert!(ahead.into_inner() == 50_000 && most.load(Relaxed) <= 2000, "{most:?} were read too early");
}
