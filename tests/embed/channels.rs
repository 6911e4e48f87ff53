//! Tokio channels and `Stream`s, at both ends of a job.

use crate::assert_mentions;
use futures_util::{StreamExt, stream};
use std::time::Duration;
use streamflow::ErrorKind;
use streamflow::prelude::*;
use tokio::sync::mpsc;

#[tokio::test]
async fn a_spawned_job_goes_from_channel_to_channel_and_can_be_awaited() {
    let ((numbers, input), (output, mut doubled)) = (mpsc::channel::<u32>(1), mpsc::channel(1));
    let job = pipeline!(move || { source(input).map(|n| n * 2).sink(output) }).spawn().unwrap();
    tokio::spawn(async move {
        for number in 0..1000 {
            numbers.send(number).await.unwrap();
        }
    });
    for number in 0..1000 {
        assert_eq!(doubled.recv().await, Some(number * 2));
    }
    assert_eq!(doubled.recv().await, None);
    tokio::spawn(job).await.unwrap().unwrap();
}

#[tokio::test]
async fn every_record_that_a_draining_job_accepted_is_counted() {
    let (numbers, input) = mpsc::unbounded_channel();
    let job = pipeline! { source(input).at_end().count().collect() }.spawn().unwrap();
    let sender =
        std::thread::spawn(move || (0_u64..).take_while(|n| numbers.send(*n).is_ok()).count() as u64);
    tokio::time::sleep(Duration::from_millis(5)).await;
    job.drain();
    assert_eq!(job.await.unwrap(), [sender.join().unwrap()]);
}

#[tokio::test]
async fn a_job_that_runs_inside_a_task_reads_past_its_budget() {
    let (numbers, input) = mpsc::unbounded_channel();
    (0..1000).for_each(|number| numbers.send(number).unwrap());
    drop(numbers);
    assert_eq!(pipeline! { source(input).at_end().count().collect() }.run().unwrap(), [1000]);
}

#[tokio::test]
async fn a_stream_can_use_the_runtimes_timers() {
    let ticks = stream::iter(0..3).then(|n| async move {
        tokio::time::sleep(Duration::from_millis(1)).await;
        n
    });
    let (sink, results) = streamflow::sink::stream(1);
    let job = pipeline! { source(streamflow::source::stream(ticks)).sink(sink) }.spawn().unwrap();
    assert_eq!(results.collect::<Vec<_>>().await, [0, 1, 2]);
    job.await.unwrap();
}

#[tokio::test]
async fn a_full_channel_can_be_cancelled_and_a_closed_one_is_an_error() {
    let (output, mut unread) = mpsc::channel(1);
    let job = pipeline! { source(0..10).sink(output.clone()) }.spawn().unwrap();
    assert_eq!(unread.recv().await, Some(0));
    job.cancel();
    assert_eq!(job.await.unwrap_err().kind(), ErrorKind::Cancelled);
    drop(unread);
    assert_mentions(
        pipeline! { source(0..10).sink(output) }.run().unwrap_err(),
        &["receiver has been dropped"],
    );
}

#[tokio::test]
async fn a_drain_waits_for_a_send_that_is_under_way() {
    let (numbers, input) = mpsc::channel(4);
    let job = pipeline! { source(input).collect() }.spawn().unwrap();
    let permit = numbers.reserve().await.unwrap();
    job.drain();
    numbers.closed().await;
    permit.send(7);
    assert_eq!(job.await.unwrap(), [7]);
}

#[tokio::test]
async fn a_timeout_on_a_drain_cancels_the_job() {
    let job =
        pipeline! { source(0..1).map_async(|_| std::future::pending::<()>()).timeout(hours(1)).discard() };
    let job = job.spawn().unwrap();
    let metrics = job.metrics();
    tokio::task::spawn_blocking(move || crate::eventually(|| metrics.snapshot().sources[0].records == 1))
        .await
        .unwrap();
    let metrics = job.metrics();
    job.drain();
    assert!(tokio::time::timeout(Duration::from_millis(5), job).await.is_err());
    assert_eq!(metrics.snapshot().phase, streamflow::metrics::Phase::Cancelled);
}
