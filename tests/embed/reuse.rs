//! One chain, with different ends.

use crate::{SCHEDULES, assert_mentions};
use crossbeam::channel::unbounded;
use streamflow::prelude::*;

fn totals(orders: impl Source<Record = (u8, u32)>, out: impl Sink<(u8, u32)>) -> impl Job<Output = ()> {
    pipeline!(move || { source(orders).key_by(|order| order.0).at_end().sum(|order| order.1).sink(out) })
}

fn valid(orders: impl IntoSource<Record = (u8, u32)>) -> impl Source<Record = (u8, u32)> {
    pipeline!(move || { source(orders).filter(|order| 100 / order.1 > 0).into_source() })
}

#[test]
fn a_generic_job_can_be_run_spawned_and_opened() {
    let orders = [(1, 5), (2, 500), (1, 6)];
    let (out, results) = unbounded();
    for schedule in SCHEDULES {
        schedule.run(totals(valid(orders), out.clone())).unwrap();
        assert_eq!(results.try_iter().collect::<Vec<_>>(), [(1, 11)]);
    }

    let (sender, receiver) = unbounded();
    let job = totals(valid(valid(receiver)), out.clone()).spawn().unwrap();
    orders.into_iter().for_each(|order| sender.send(order).unwrap());
    job.drain();
    job.join().unwrap();
    assert_eq!(results.try_iter().collect::<Vec<_>>(), [(1, 11)]);

    let pushed = input();
    let mut job = totals(pushed, out).open().unwrap();
    job.push_all_to(pushed, orders).unwrap();
    job.finish().unwrap();
    assert_eq!(results.try_iter().collect::<Vec<_>>(), [(1, 11), (2, 500)]);
}

#[test]
fn an_inner_failure_names_the_inner_step() {
    let error = totals(valid([(1, 0)]), unbounded().0).run().unwrap_err();
    assert_mentions(error, &["`filter`", "divide by zero"]);
}

#[test]
fn an_inner_chain_keeps_its_own_time_while_the_outer_waits() {
    let ((sender, receiver), (out, results)) = (unbounded::<u8>(), unbounded());
    let counts = pipeline! { source(receiver).window_all(tumbling(millis(5)).processing_time()).count().into_source() };
    let _job = pipeline! { source(counts).map(|count| count.value).sink(out) }.spawn().unwrap();
    sender.send(1).unwrap();
    assert_eq!(results.recv_timeout(crate::PATIENCE), Ok(1));
}

#[test]
fn an_inner_chain_has_the_outer_clock_and_counts_its_late_records_there() {
    let (sender, times) = unbounded::<i64>();
    let inner = pipeline!({
        let counts = source(times)
            .event_time(|time| *time)
            .watermark(secs(0), Late::Drop)
            .window_all(tumbling(secs(1)))
            .count();
        counts.window_all(tumbling(hours(1)).processing_time()).count().into_source()
    });
    let job = pipeline! { source(inner).collect() }.manual_clock(Timestamp::from_millis(0));
    let metrics = job.metrics();
    [0, 5000, 1].into_iter().for_each(|time| sender.send(time).unwrap());
    let mut job = job.open().unwrap();
    assert_eq!((job.take_output().len(), metrics.late_records_dropped()), (0, 1));
    job.advance_clock(hours(1)).unwrap();
    assert_eq!(job.take_output().len(), 1);
}
