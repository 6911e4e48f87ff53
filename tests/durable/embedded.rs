//! Checkpoints under `spawn` and `open`, savepoints, restarts, and what is refused.

use crate::common::assert_mentions;
use crate::common::lives::{Life, in_lives, scratch};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use streamflow::ErrorKind;
use streamflow::checkpoint::{Restarts, inspect};
use streamflow::prelude::*;

#[test]
fn a_finished_job_gives_nothing_more() {
    let (folder, mut seen) = (scratch(), Vec::new());
    for _ in 0..2 {
        let job = pipeline! { source(0..5).at_end().count().for_each(|count| seen.push(count)) };
        job.checkpoint(folder.path(), secs(1)).run().unwrap();
    }
    assert_eq!(seen, [5]);
}

#[test]
fn a_finished_job_stays_finished_when_it_is_stopped() {
    let folder = scratch();
    for stops in [false, true] {
        let job = pipeline! { source(0..5).discard() }.checkpoint(folder.path(), secs(1));
        if stops {
            job.control().stop();
        }
        job.run().unwrap();
        assert_mentions(inspect(folder.path()).unwrap(), &["the end of a source"]);
    }
}

#[test]
fn a_chain_without_state_replays() {
    let numbers = Vec::from_iter(0..40);
    let job = |life: &Life| {
        let numbers = life.source(&numbers);
        let odd = pipeline! { source(numbers).filter(|n| n % 2 == 1).into_source() };
        pipeline! { source(odd).collect() }
    };
    assert_eq!(in_lives(7, 3, job).unwrap(), Vec::from_iter((1..40).step_by(2)));
    let (folder, total) = (scratch(), pipeline! { source(0..3).at_end().count().into_source() });
    let error = pipeline! { source(total).discard() }.checkpoint(folder.path(), secs(1)).run().unwrap_err();
    assert_mentions(error, &["cannot replay", "into_source"]);
}

#[test]
fn a_query_never_sees_state_that_is_yet_to_be_restored() {
    let (folder, counts) = (scratch(), queryable::<u32, u64>());
    let job = |end: u32| {
        pipeline! { source(0..end).key_by(|_| 0).count().queryable(&counts).discard() }
            .checkpoint(folder.path(), secs(1))
    };
    for (end, resumes) in [(3, true), (4, false), (3, true)] {
        assert_eq!((job(end).run().is_ok(), counts.get(&0).unwrap()), (resumes, Some(3)));
    }
}

#[test]
fn an_open_job_says_where_to_push_from() {
    let (folder, numbers) = (scratch(), input::<u64>().replayable());
    let open = || {
        pipeline! { source(numbers).at_end().sum(|n| *n).collect() }
            .checkpoint(folder.path(), hours(1))
            .open()
            .unwrap()
    };
    let mut job = open();
    job.push_all(0..3).unwrap();
    job.push(3).unwrap();
    job.checkpoint_now().unwrap();
    job.push(4).unwrap();
    drop(job);
    let mut job = open();
    assert_eq!(job.pushed(numbers).unwrap(), 4);
    job.push_all(4..6).unwrap();
    assert_eq!(job.finish().unwrap(), [15]);
}

#[test]
fn processing_time_that_passed_while_a_job_was_down_is_caught_up() {
    let folder = scratch();
    let open = |now| {
        let windows = sliding(secs(2), secs(1)).processing_time();
        let job = pipeline! { source(input::<u8>().replayable()).window_all(windows).count().map(|count| count.start.as_millis()).collect() };
        job.checkpoint(folder.path(), hours(1)).manual_clock(Timestamp::from_millis(now)).open().unwrap()
    };
    let mut job = open(500);
    job.push(1).unwrap();
    job.advance_clock(secs(1)).unwrap();
    assert_eq!(job.take_output(), [-1000]);
    job.checkpoint_now().unwrap();
    drop(job);
    assert_eq!(open(9000).take_output(), [0]);
}

#[test]
fn a_savepoint_outlasts_later_checkpoints_and_starts_another_job() {
    let (first, second) = (scratch(), scratch());
    let job = |folder: &tempfile::TempDir, numbers: crossbeam::channel::Receiver<u32>| {
        pipeline! { source(numbers).at_end().sum(|n| *n).name("sum").collect() }
            .checkpoint(folder.path(), millis(1))
            .accept_lost_input()
    };
    let (sender, numbers) = crossbeam::channel::unbounded();
    sender.send(7).unwrap();
    let running = job(&first, numbers.clone()).spawn().unwrap();
    let savepoint = running.savepoint().unwrap();
    assert_eq!(job(&first, numbers.clone()).run().unwrap_err().kind(), ErrorKind::Checkpoint);
    for _ in 0..4 {
        sender.send(100).unwrap();
        running.savepoint().unwrap();
    }
    let control = running.control();
    running.stop();
    running.join().unwrap();
    assert_mentions(control.savepoint().unwrap_err(), &["has ended"]);
    assert_mentions(inspect(&savepoint).unwrap(), &["\"source 1\"", "1 rows", "\"sum\": sum of all records"]);

    sender.send(1).unwrap();
    drop(sender);
    assert_eq!(job(&second, numbers.clone()).start_from(savepoint).run().unwrap(), [8]);
    assert_eq!(job(&first, numbers).run().unwrap(), [407]);
}

#[test]
fn a_savepoint_that_is_asked_for_while_a_checkpoint_is_written_comes_without_more_input() {
    use crossbeam::channel::{Receiver, Sender, bounded, unbounded};
    use streamflow::sink::Prepared;

    /// Keeps each checkpoint from being written until the second channel is closed.
    struct Slow(Sender<()>, Receiver<()>);
    impl Sink<u8> for Slow {
        fn write(&mut self, _: u8) -> Result<(), streamflow::Error> {
            Ok(())
        }

        fn prepare(&mut self) -> Result<Prepared, streamflow::Error> {
            let (_, gate) = (self.0.send(()), self.1.clone());
            Ok(Prepared::default().with_sync(move || gate.recv().or(Ok(()))))
        }
    }
    let (folder, (sender, numbers), (begins, begun), (hold, gate)) =
        (scratch(), unbounded(), unbounded(), bounded(0));
    let job = pipeline! { source(numbers).sink(Slow(begins, gate)) };
    let job = job.checkpoint(folder.path(), millis(1)).accept_lost_input().spawn().unwrap();
    sender.send(1).unwrap();
    begun.recv().unwrap();
    let (control, (answer, answered)) = (job.control(), bounded(1));
    std::thread::spawn(move || answer.send(control.savepoint()).is_ok());
    // Long enough for the job to publish its last metrics, and have no other reason to wake.
    std::thread::sleep(std::time::Duration::from_millis(300));
    drop(hold);
    assert!(answered.recv_timeout(std::time::Duration::from_secs(60)).unwrap().unwrap().is_file());
}

#[test]
fn what_cannot_work_is_refused_before_any_input_is_read() {
    let folder = scratch();
    let error =
        pipeline! { source(iter(0..3)).discard() }.checkpoint(folder.path(), secs(1)).run().unwrap_err();
    assert_mentions(error, &["`source`", "cannot replay", "accept_lost_input"]);
    let job = || pipeline! { source(0..3).discard() };
    assert_mentions(job().drop_state("x").run().unwrap_err(), &["no `.checkpoint"]);
    assert_mentions(
        job().checkpoint(folder.path(), secs(1)).migrate("x", 1, |n: u8| n).run().unwrap_err(),
        &["\"x\""],
    );
    assert_mentions(job().spawn().unwrap().savepoint().unwrap_err(), &["no checkpoints"]);
}

#[test]
fn async_calls_finish_before_a_checkpoint() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (_context, times) = (runtime.enter(), Vec::from_iter(0..300_i64));
    let job = |life: &Life| {
        pipeline!({
            let timed = source(life.source(&times)).event_time(|time| *time).watermark(millis(3), Late::Fail);
            timed
                .map_async(|time| async move { time })
                .window_all(tumbling(millis(20)))
                .sum(|time| *time)
                .map(|sum| sum.value)
                .collect()
        })
    };
    assert_eq!(in_lives(47, 5, job).unwrap(), job(&Life::of(usize::MAX)).run().unwrap());
}

#[test]
fn a_restart_resumes_and_gives_up_in_the_end() {
    for (failures, succeeds) in [(2, true), (3, false)] {
        let (folder, left, read) = (scratch(), AtomicU32::new(failures), AtomicU32::new(0));
        let fails =
            |n: &u32| *n == 8 && left.try_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok();
        let job = || {
            let job = pipeline!({
                source(0..10)
                    .inspect(|_| _ = read.fetch_add(1, Relaxed))
                    .try_map(|n| if fails(&n) { Err("down") } else { Ok(n) })
                    .collect()
            });
            job.parallelism(1).batch_size(1).checkpoint(folder.path(), millis(0))
        };
        let outcome = Restarts::at_most(2).backoff(millis(1)).run(job);
        assert_eq!(outcome.ok(), succeeds.then(|| Vec::from_iter(0..10)));
        assert_eq!(read.into_inner(), 11 + u32::from(succeeds));
    }
}

#[test]
fn a_job_that_fails_while_it_shuts_down_is_not_restarted() {
    let mut lives = 0;
    let outcome = Restarts::at_most(2).backoff(millis(1)).run(|| {
        lives += 1;
        let job = pipeline! { source(0..9).at_end().count().try_for_each(|_| Err("down")) };
        job.control().drain();
        job
    });
    assert_eq!((outcome.unwrap_err().kind(), lives), (ErrorKind::Other, 1));
}

#[test]
fn a_checkpoint_writes_only_the_keys_that_changed() {
    let (folder, keys) = (scratch(), input::<u32>().replayable());
    let open = || {
        let job = pipeline!({
            let keyed = source(keys).key_by(|key| *key);
            keyed.at_end().count().discard();
            keyed.map_with_state(0, |seen, _| *seen += 1).discard();
            keyed.count().filter(|(_, count)| *count > 2).collect()
        });
        job.checkpoint(folder.path(), hours(1)).open().unwrap()
    };
    let mut job = open();
    let [whole, changes] = [1, 100].map(|step| {
        job.push_all((0..100_000).step_by(step)).unwrap();
        job.checkpoint_now().unwrap();
        job.snapshot().checkpoints.last_bytes
    });
    assert!(changes * 50 < whole, "{changes} of {whole}");
    drop(job);
    let mut job = open();
    job.push_all([100, 101]).unwrap();
    assert_eq!((job.live_keys(), job.take_output()), (300_000, vec![(100, 3)]));
}

#[test]
fn a_log_that_is_rotated_after_an_early_crash_is_still_read() {
    let folder = scratch();
    let path = |name: &str| folder.path().join(name);
    let lines_until = |last: &str| {
        let (sender, lines) = crossbeam::channel::unbounded();
        let log = file(path("app.log")).follow();
        let job = pipeline!(move || source(log.lines()).map(String::from).sink(sender));
        let _cancelled_when_dropped = job.checkpoint(path("checkpoints"), hours(1)).spawn().unwrap();
        let lines = std::iter::from_fn(|| lines.recv_timeout(std::time::Duration::from_secs(20)).ok());
        lines.take_while(|line| line != last).collect::<Vec<_>>()
    };
    std::fs::write(path("app.log"), "one\n").unwrap();
    lines_until("one");
    std::fs::write(path("app.log"), "one\ntwo\n").unwrap();
    std::fs::rename(path("app.log"), path("app.log.1")).unwrap();
    std::fs::write(path("app.log"), "three\n").unwrap();
    assert_eq!(lines_until("three").last().unwrap(), "two");
}
