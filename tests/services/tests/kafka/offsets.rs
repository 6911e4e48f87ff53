//! Where a source starts, and when its group hears how far it has come.

use crate::{Seen, all, assert_says, follow, numbers, read, show, stop};
use streamflow::connector::kafka::Kafka;
use streamflow::prelude::*;
use streamflow::{Error, ErrorKind};
use streamflow_services::kafka::{Mock, wait_until};

#[test]
fn the_latest_is_where_the_topic_ended_when_the_job_started() {
    let mock = Mock::with_topics(&[("t", 3)]);
    mock.fill("t", numbers(0..10, 3));
    let (job, seen) = follow(kafka(&mock.brokers, "t").start_at_latest());
    mock.fill("t", numbers(10..20, 3));
    seen.wait_for(10);
    stop(job);
    assert_eq!(seen.sorted(), all(10..20));
}

#[test]
fn each_run_goes_on_from_the_offsets_of_its_group() {
    let mock = Mock::with_topics(&[("t", 2)]);
    let place = kafka(&mock.brokers, "t").group("g").start_at_group_offsets();
    for range in [0..10, 10..10, 10..25] {
        mock.fill("t", numbers(range.clone(), 2));
        assert_eq!(read(place.clone()).unwrap(), all(range));
    }
    assert_eq!(mock.committed("g", "t", 2), [Some(13), Some(12)]);
}

#[test]
fn a_job_that_holds_nothing_commits_as_it_goes() {
    let mock = Mock::with_topics(&[("t", 1)]);
    let (job, _) = follow(kafka(&mock.brokers, "t").group("g"));
    mock.fill("t", numbers(0..10, 1));
    wait_until("offsets are committed", || mock.committed("g", "t", 1) == [Some(10)]);
    stop(job);
}

/// Fails at the very end if it is told to.
struct Fickle(bool);

impl Sink<usize> for Fickle {
    fn write(&mut self, _: usize) -> Result<(), Error> {
        Ok(())
    }

    fn commit(&mut self) -> Result<(), Error> {
        if self.0 { Err(Error::new("the disk is full")) } else { Ok(()) }
    }
}

fn count(place: Kafka, seen: &Seen, sink: Fickle) -> impl Job<Output = ()> + Send + use<> {
    let seen = seen.clone();
    pipeline!(move || {
        source(place.json::<i32>())
            .inspect(|number| seen.push(*number))
            .window_all(count_window(100))
            .count()
            .map(|count| count as usize)
            .sink(sink)
    })
}

#[test]
fn without_checkpoints_offsets_wait_for_the_results_that_are_in_state() {
    let mock = Mock::with_topics(&[("t", 1)]);
    mock.fill("t", numbers(0..10, 1));
    let endings = [
        (Shutdown::Stop, false),
        (Shutdown::Cancel, false),
        (Shutdown::Drain, true),
        (Shutdown::Drain, false),
    ];
    for (how, sink_fails) in endings {
        assert_eq!(mock.committed("g", "t", 1), [None]);
        let seen = Seen::default();
        let job = count(kafka(&mock.brokers, "t").group("g"), &seen, Fickle(sink_fails)).spawn().unwrap();
        seen.wait_for(10);
        assert_eq!(mock.committed("g", "t", 1), [None]);
        job.control().shut_down(how);
        assert_eq!(job.join().is_err(), sink_fails || how == Shutdown::Cancel);
    }
    assert_eq!(mock.committed("g", "t", 1), [Some(10)]);
}

#[test]
fn a_checkpoint_keeps_the_offsets_and_the_group_mirrors_them() {
    let (mock, folder) = (Mock::with_topics(&[("t", 2), ("new", 1)]), tempfile::tempdir().unwrap());
    let seen = Seen::default();
    let start = |topics: Vec<&str>| {
        let place = kafka(&mock.brokers, topics).group("g").start_at_latest();
        show(place, &seen).checkpoint(folder.path(), millis(10)).spawn().unwrap()
    };
    let job = start(vec!["t"]);
    mock.fill("t", numbers(0..10, 2));
    wait_until("offsets are mirrored", || mock.committed("g", "t", 2) == [Some(5); 2]);
    stop(job);

    mock.fill("t", numbers(10..20, 2));
    mock.fill("new", numbers(20..30, 1));
    let job = start(vec!["t", "new"]);
    seen.wait_for(30);
    stop(job);
    assert_eq!((seen.sorted(), mock.committed("g", "t", 2)), (all(0..30), vec![Some(10); 2]));
}

/// More than the mock keeps.
fn overflow(mock: &Mock) {
    mock.fill("t", (0..70).map(|_| (0, format!("7{}", " ".repeat(90_000)))));
}

#[test]
fn offsets_that_have_expired_are_an_error_unless_the_loss_is_accepted() {
    let (mock, folder) = (Mock::with_topics(&[("t", 1)]), tempfile::tempdir().unwrap());
    let (place, seen) = (kafka(&mock.brokers, "t").group("g"), Seen::default());
    let resume = |place| show(place, &seen).checkpoint(folder.path(), millis(10)).spawn();
    mock.fill("t", numbers(0..3, 1));
    let job = resume(place.clone()).unwrap();
    seen.wait_for(3);
    stop(job);
    overflow(&mock);

    let expired = ["topic t, partition 0: offsets 3 to ", "have expired"];
    assert_eq!(assert_says(resume(place.clone()).map(drop), &expired).kind(), ErrorKind::Checkpoint);
    assert_says(read(place.clone().start_at_group_offsets()), &expired);
    let job = resume(place.property("auto.offset.reset", "earliest")).unwrap();
    seen.wait_for(50);
    stop(job);
}

#[test]
fn offsets_that_expire_under_a_slow_job_are_an_error() {
    let mock = Mock::with_topics(&[("t", 1)]);
    let (place, gate) =
        (kafka(&mock.brokers, "t").property("queued.min.messages", "1"), std::sync::RwLock::new(()));
    overflow(&mock);
    let (closed, seen) = (gate.write().unwrap(), Seen::default());
    let job = pipeline! {
        source(place.bytes()).for_each(|_| {
            seen.push(0);
            drop(gate.read());
        })
    };
    std::thread::scope(|scope| {
        let job = scope.spawn(|| job.run());
        seen.wait_for(1);
        overflow(&mock);
        drop(closed);
        assert_says(job.join().unwrap(), &["topic t, partition 0: offset ", "has expired"]);
    });
}
