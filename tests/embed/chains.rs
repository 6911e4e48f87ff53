//! Chain control changes where steps run, and never what they give.

use crate::{PATIENCE, SCHEDULES, assert_mentions};
use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};
use streamflow::prelude::*;

macro_rules! job {
    ([$($first:tt)*] [$($second:tt)*]) => {
        pipeline!({
            source(0..2000_i64)
                .event_time(|n| *n)
                .watermark(millis(3), Late::Fail)
                .flat_map(|n| [n, n * 7])
                $($first)*
                .map(|n| n as f64 / 3.0)
                .key_by(|x| *x as i64 % 5)
                .window(tumbling(millis(50)))
                .sum(|x| *x)
                $($second)*
                .map(|sum| (sum.key, sum.value.to_bits()))
                .collect()
        })
    };
}

#[test]
fn each_cut_adds_a_stage_and_changes_no_result() {
    fn check<J: Job<Output = Vec<(i64, u64)>>>(stages: usize, job: impl Fn() -> J) {
        assert_eq!(job().explain().matches(": one loop").count(), stages, "{}", job().explain());
        let expected = job!([] []).run().unwrap();
        SCHEDULES.iter().for_each(|schedule| assert_eq!(schedule.run(job()).unwrap(), expected));
    }
    check(3, || job!([] []));
    check(4, || job!([.rebalance()] []));
    check(5, || job!([.start_new_chain()] [.rebalance()]));
    check(5, || job!([.disable_chaining()] []));
    check(6, || job!([.parallelism(1)] [.parallelism(2)]));
}

#[test]
fn a_cut_before_an_exchange_says_that_it_has_no_effect() {
    let job = pipeline! { source(0..9).rebalance().key_by(|n| n % 2).count().discard() };
    assert_eq!(job.explain().matches(": one loop").count(), 2);
    assert_mentions(job.explain(), &["rebalance", "no effect"]);
}

#[test]
fn rebalance_spreads_what_one_record_became() {
    let (threads, start) = (Mutex::new(HashSet::new()), Instant::now());
    let meet = |_: &u32| {
        threads.lock().unwrap().insert(std::thread::current().id());
        while threads.lock().unwrap().len() < 2 && start.elapsed() < PATIENCE {
            std::thread::yield_now();
        }
    };
    pipeline! { source([8]).flat_map(|n| 0..n).rebalance().inspect(meet).discard() }
        .parallelism(2)
        .run()
        .unwrap();
    assert_eq!(threads.into_inner().unwrap().len(), 2);
}

#[test]
fn a_step_runs_on_no_more_threads_than_its_parallelism() {
    for limit in [1, 2] {
        let (running, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let work = |n: u32| {
            most.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
            std::thread::sleep(Duration::from_micros(200));
            running.fetch_sub(1, SeqCst);
            n
        };
        let job = pipeline!({
            source(0..100)
                .map(work)
                .parallelism(limit)
                .key_by(|n| *n)
                .map_with_state((), |_, n| work(n))
                .parallelism(limit)
                .collect()
        });
        assert_eq!(job.parallelism(4).batch_size(8).run().unwrap(), Vec::from_iter(0..100));
        assert!(most.into_inner() <= limit);
    }
    assert_mentions(
        pipeline! { source(0..1).map(|n| n).parallelism(0).discard() }.run().unwrap_err(),
        &["`map`", "at least 1"],
    );
}

#[test]
fn a_name_shows_in_errors_and_plans_and_stays_text() {
    let job =
        pipeline! { source(0..1).map(|n| 1 / n).name("a \"b\" <i>] _c_d_").key_by(|n| *n).count().discard() };
    assert_mentions(job.explain(), &[r#"map "a \"b\" <i>] _c_d_""#]);
    let chart = job.explain_mermaid();
    assert_mentions(
        &chart,
        &["flowchart TD", "subgraph stage2", "#60;i#62;#93; #95;c_d#95;", "step2 ==>|exchange| step3"],
    );
    assert!(!chart.contains("<i>"));
    assert_mentions(job.run().unwrap_err(), &[r#""a \"b\" <i>] _c_d_" (`map` at"#]);
}
