//! `map_async` and `try_map_async`.

use crate::{SCHEDULES, assert_mentions, eventually};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;
use streamflow::ErrorKind;
use streamflow::prelude::*;
use tokio::runtime::{EnterGuard, Runtime};
use tokio::sync::Semaphore;

fn runtime() -> EnterGuard<'static> {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    RUNTIME.enter()
}

/// Gives `value` back, sooner or later according to `seed`.
async fn jitter<T>(seed: u64, value: T) -> T {
    for _ in 0..seed.wrapping_mul(0x9E37_79B9) % 23 {
        tokio::task::yield_now().await;
    }
    if seed.is_multiple_of(97) {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    value
}

#[test]
fn windows_and_late_records_are_as_they_would_be_after_map() {
    let _runtime = runtime();
    let mut random = fastrand::Rng::with_seed(3);
    let times: Vec<i64> = (0..600).map(|n| n + random.i64(0..25)).collect();
    macro_rules! job {
        ($($step:tt)*) => {
            pipeline!({
                let (sums, late) = source(times.clone())
                    .event_time(|time| *time)
                    .watermark(millis(5), Late::Fail)
                    .$($step)*
                    .key_by(|time| time % 3)
                    .window(tumbling(millis(10)))
                    .with_late()
                    .sum(|time| *time);
                (sums.collect(), late.collect())
            })
        };
    }
    let expected = job!(map(|time| time * 2)).run().unwrap();
    assert!(!expected.1.is_empty());
    for schedule in SCHEDULES {
        assert_eq!(
            schedule.run(job!(map_async(|time| jitter(time as u64, time * 2)).capacity(8))).unwrap(),
            expected
        );
        let twice = job!(map_async(|time| jitter(time as u64, time)).map_async(|time| jitter(1, time * 2)));
        assert_eq!(schedule.run(twice).unwrap(), expected);
        let (_, late) =
            schedule.run(job!(map_async(|time| jitter(time as u64, time * 2)).unordered())).unwrap();
        assert!(late.iter().all(|record| expected.1.contains(record)));
    }
}

#[test]
fn one_slow_call_does_not_idle_the_other_slots() {
    let _runtime = runtime();
    // The first call ends only after all the others have.
    let call = |n: u32, done: Arc<Semaphore>| async move {
        if n == 0 {
            drop(done.acquire_many(999).await)
        } else {
            done.add_permits(1)
        }
        n
    };
    let done = Arc::new(Semaphore::new(0));
    let ordered = pipeline! { source(0..1000).map_async(|n| call(n, done.clone())).capacity(2).collect() };
    assert_eq!(ordered.run().unwrap(), Vec::from_iter(0..1000));
    let done = Arc::new(Semaphore::new(0));
    let unordered =
        pipeline! { source(0..1000).map_async(|n| call(n, done.clone())).capacity(2).unordered().collect() };
    assert!(unordered.run().unwrap()[997..].contains(&0));
}

#[test]
fn no_more_calls_run_or_wait_than_the_capacity_allows() {
    let _runtime = runtime();
    let (read, started) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let (reads, starts) = (read.clone(), started.clone());
    let job = pipeline!(move || {
        source(0..u64::MAX)
            .inspect(|_| _ = reads.fetch_add(1, SeqCst))
            .map_async(|_| {
                starts.fetch_add(1, SeqCst);
                std::future::pending::<()>()
            })
            .capacity(5)
            .discard()
    });
    let job = job.parallelism(1).spawn().unwrap();
    eventually(|| read.load(SeqCst) == 10);
    std::thread::sleep(Duration::from_millis(30));
    assert_eq!((started.load(SeqCst), read.load(SeqCst)), (5, 10));
    job.cancel();
    assert_eq!(job.join().unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn a_call_is_retried_after_an_error_or_a_timeout() {
    let _runtime = runtime();
    let tries = Mutex::new([0; 4]);
    let job = pipeline!({
        let (good, bad) = source(0..4)
            .try_map_async(|n: usize| {
                let mut tries = tries.lock().unwrap();
                tries[n] += 1;
                let tried = tries[n];
                async move {
                    match n {
                        1 if tried == 1 => std::future::pending().await,
                        _ if tried > n => Ok(n),
                        _ => Err(format!("try {tried}")),
                    }
                }
            })
            .timeout(millis(300))
            .retry(2)
            .backoff(millis(1))
            .with_errors();
        (good.collect(), bad.map(|failed| (failed.record, failed.error.to_string())).collect())
    });
    assert_eq!(job.run().unwrap(), (vec![0, 1, 2], vec![(3, "try 3".to_owned())]));
    assert_eq!(tries.into_inner().unwrap(), [1, 2, 3, 3]);
}

#[test]
fn the_first_failure_comes_after_the_results_before_it() {
    let _runtime = runtime();
    for schedule in SCHEDULES {
        for (failing_call, expected) in [(30, "its record 31: call 30"), (60, "record 41")] {
            let mut seen = Vec::new();
            let job = pipeline!({
                source(0..100_u64)
                    .try_map(|n| if n == 40 { Err("step") } else { Ok(n) })
                    .try_map_async(|n| {
                        jitter(n, if n >= failing_call { Err(format!("call {n}")) } else { Ok(n) })
                    })
                    .for_each(|n| seen.push(n))
            });
            assert_mentions(schedule.run(job).unwrap_err(), &[expected]);
            assert_eq!(seen, Vec::from_iter(0..failing_call.min(40)));
        }
    }
}

#[test]
fn a_timeout_and_a_panic_each_name_the_step() {
    let _runtime = runtime();
    let job =
        pipeline! { source(0..1).map_async(|_| std::future::pending::<()>()).timeout(millis(1)).discard() };
    let error = job.run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
    assert_mentions(error, &["`map_async`", "its record 1", "more than 1"]);
    let error =
        pipeline! { source(0..1).map_async(|n| async move { 1 / n }).retry(3).discard() }.run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Panic);
    assert_mentions(error, &["`map_async`", "divide by zero"]);
}

#[test]
fn a_runtime_that_is_missing_gone_or_blocked_is_an_error() {
    assert_mentions(
        pipeline! { source(0..1).map_async(|n| jitter(0, n)).discard() }.run().unwrap_err(),
        &["`.runtime(handle)`"],
    );
    let blocked = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let handle = blocked.handle().clone();
    let run = || {
        pipeline! { source(0..1).map_async(|n| jitter(0, n)).runtime(&handle).discard() }.run().unwrap_err()
    };
    assert_mentions(blocked.block_on(async { run() }), &["`.spawn()` and `.await`"]);
    drop(blocked);
    assert_mentions(run(), &["has shut down"]);
}

#[test]
fn stop_and_push_wait_for_the_calls_that_were_started() {
    let _runtime = runtime();
    let read = Arc::new(AtomicUsize::new(0));
    let reads = read.clone();
    let job = pipeline!(move || {
        source(0..u64::MAX).inspect(|_| _ = reads.fetch_add(1, SeqCst)).map_async(|n| jitter(n, n)).collect()
    });
    let job = job.spawn().unwrap();
    eventually(|| read.load(SeqCst) > 500);
    job.stop();
    assert_eq!(job.join().unwrap().len(), read.load(SeqCst));

    let mut job = pipeline! { source(input::<u64>()).map_async(|n| jitter(n, n)).collect() }.open().unwrap();
    job.push_all([97, 1]).unwrap();
    assert_eq!(job.take_output(), [97, 1]);
    assert_eq!(job.finish().unwrap(), [0; 0]);
}

#[test]
fn a_source_can_feed_both_preloaded_rules_and_calls() {
    let _runtime = runtime();
    let job = pipeline!({
        let numbers = source(0..1000_u64);
        let rules = numbers.broadcast(0, |seen, _| *seen += 1).preload();
        numbers.map_async(|n| jitter(n, n)).connect(rules).process((), |_, n, ctx| ctx.emit(n)).collect()
    });
    assert_eq!(job.run().unwrap().len(), 1000);
}

#[test]
fn a_step_that_has_failed_is_given_no_more_results() {
    let _runtime = runtime();
    let mut seen = Vec::new();
    let job = pipeline!({
        let numbers = source(0..10_u64);
        numbers.map_async(|n| jitter(n, n + 100)).union(numbers).try_for_each(|n| {
            seen.push(n);
            if n == 3 { Err("three") } else { Ok(()) }
        })
    });
    assert_mentions(job.run().unwrap_err(), &["three"]);
    assert_eq!(seen.last(), Some(&3));
}

#[test]
fn a_slow_call_is_not_a_quiet_source() {
    let _runtime = runtime();
    let job = pipeline!({
        source([0_i64, 1, 2])
            .map_async(|time| async move {
                tokio::time::sleep(Duration::from_millis(time as u64 * 120)).await;
                time
            })
            .event_time(|time| *time)
            .watermark(secs(0), Late::Fail)
            .idle_after(millis(1))
            .advance_when_quiet()
            .window_all(tumbling(millis(10)))
            .count()
            .map(|count| count.value)
            .collect()
    });
    assert_eq!(job.run().unwrap(), [3]);
}

#[test]
fn advance_to_reaches_a_watermark_after_the_calls() {
    let _runtime = runtime();
    let job = pipeline!({
        let times = source(input::<i64>()).map_async(|time| jitter(97, time)).event_time(|time| *time);
        times.watermark(secs(1), Late::Fail).window_all(tumbling(secs(1))).count().collect()
    });
    let mut job = job.open().unwrap();
    job.push(1).unwrap();
    job.advance_to(999).unwrap();
    assert_eq!(job.take_output().len(), 1);
}

#[test]
fn an_inner_chain_finishes_its_calls_for_a_stop_or_an_open_job() {
    let _runtime = runtime();
    let (sender, numbers) = crossbeam::channel::unbounded::<u64>();
    let inner = || pipeline! { source(numbers.clone()).map_async(|n| jitter(97, n)).into_source() };
    (0..50).for_each(|n| sender.send(n).unwrap());
    let job = pipeline! { source(inner()).collect() }.spawn().unwrap();
    job.stop();
    assert_eq!(job.join().unwrap().len(), 50);
    sender.send(1).unwrap();
    assert_eq!(pipeline! { source(inner()).collect() }.open().unwrap().take_output(), [1]);
}
