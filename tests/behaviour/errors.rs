//! A failure reaches the caller as one cause that names its step, and stops the whole job.

use crate::{SCHEDULES, assert_mentions};
use std::cell::RefCell;
use std::num::{ParseIntError, Wrapping};
use std::sync::Arc;
use streamflow::prelude::*;
use streamflow::sink::JobInfo;
use streamflow::source::{Request, Status};
use streamflow::{Error, ErrorKind};

#[test]
fn an_error_keeps_its_cause_and_names_the_step_and_record() {
    for schedule in SCHEDULES {
        let (job, line) =
            (pipeline! { source(["1", "2", "x"]).try_map(str::parse::<u8>).collect() }, line!());
        let error = schedule.run(job).unwrap_err();
        let step = format!("`try_map` at {}:{line}", file!());
        assert_eq!(error.to_string(), format!("{step} failed on record 3: invalid digit found in string"));
        assert_eq!((error.step(), error.kind()), (Some(&*step), ErrorKind::Other));
        assert!(error.downcast_ref::<ParseIntError>().is_some());
    }
}

#[test]
fn a_panic_names_the_step_whose_closure_it_was() {
    let steps =
        ["map", "filter", "flat_map", "event_time", "key_by", "process", "on_timer", "sum", "for_each"];
    for (schedule, culprit) in SCHEDULES.into_iter().flat_map(|schedule| steps.map(|step| (schedule, step))) {
        let pass = |step: &str, n: i64| {
            // Unlike `panic!`, this prints no backtrace.
            if (step, n) == (culprit, 5) { std::panic::resume_unwind(Box::new("five")) } else { n }
        };
        let job = pipeline!({
            source(0..9_i64)
                .map(|n| pass("map", n))
                .filter(|n| pass("filter", *n) >= 0)
                .flat_map(|n| std::iter::once(n).map(|n| pass("flat_map", n)))
                .event_time(|n| pass("event_time", *n))
                .key_by(|n| pass("key_by", *n))
                .process((), |_, n, ctx| ctx.set_timer(pass("process", n)))
                .on_timer(|_, time, ctx| ctx.emit(pass("on_timer", time.as_millis())))
                .window_all(tumbling(millis(1)))
                .sum(|n| pass("sum", *n))
                .for_each(|sum| _ = pass("for_each", sum.value))
        });
        let error = schedule.run(job).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Panic);
        // A timer is part of its `process` step.
        let step = if culprit == "on_timer" { "process" } else { culprit };
        assert_mentions(error, &[&format!("`{step}` at {}", file!()), "panicked: five"]);
    }
}

#[test]
fn a_failure_ends_a_job_whose_other_source_is_endless_and_drops_every_record() {
    for schedule in SCHEDULES {
        let (alive, (_open, quiet)) = (Arc::new(()), crossbeam::channel::unbounded::<(i32, Arc<()>)>());
        let job = pipeline!({
            source(iter((0..).map(|n| (n, alive.clone()))))
                .union(source(quiet))
                .key_by(|record| record.0 % 7)
                .window(count_window(3))
                .apply(|_, _, records, out| out.emit(records[0].clone()))
                .try_for_each(|(n, _)| if n < 100 { Ok(()) } else { Err("enough") })
        });
        assert_mentions(schedule.run(job).unwrap_err(), &["`try_for_each`", "(`source` at ", "enough"]);
        assert_eq!(Arc::strong_count(&alive), 1);
    }
}

#[test]
fn try_map_with_errors_goes_on() {
    for schedule in SCHEDULES {
        let job = pipeline!({
            let (good, bad) =
                source(["1", "x", "3"]).try_map(|text| text.parse::<u8>().or(Err(text))).with_errors();
            (good.collect(), bad.collect())
        });
        assert_eq!(schedule.run(job).unwrap(), (vec![1, 3], vec!["x"]));
    }
}

#[test]
fn a_sum_overflows_unless_it_is_wrapping() {
    let error = pipeline! { source([200_u8, 100]).at_end().sum(|n| *n).collect() }.run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Overflow);
    assert_mentions(error, &["`sum` at", "`u8`", "`Wrapping`"]);
    let wrapped = pipeline! { source([200_u8, 100]).at_end().sum(|n| Wrapping(*n)).collect() }.run();
    assert_eq!(wrapped.unwrap(), [Wrapping(44)]);
}

/// Gives two records and an error in the same read.
struct Flaky;

impl Source for Flaky {
    type Record = u8;
    type Batch = Vec<u8>;

    fn is_bounded(&self) -> bool {
        true
    }

    fn read(&mut self, batch: &mut Vec<u8>, _: &mut Request<'_>) -> Result<Status, Error> {
        batch.extend([1, 2]);
        Err(std::io::Error::other("unplugged").into())
    }
}

#[test]
fn what_a_source_gave_before_failing_is_processed_but_nothing_ends() {
    for schedule in SCHEDULES {
        let mut seen = Vec::new();
        let job = pipeline!({
            let numbers = source(Flaky);
            numbers.union(numbers.at_end().sum(|n| *n)).for_each(|n| seen.push(n))
        });
        let error = schedule.run(job).unwrap_err();
        assert_eq!((seen, error.kind()), (vec![1, 2], ErrorKind::Io));
        assert_mentions(error, &["`source` at", "unplugged"]);
    }
}

/// Notes each call but `flush`, and fails at the one that is named.
struct Logged<'a> {
    name: char,
    fails_at: &'a str,
    log: &'a RefCell<Vec<String>>,
}

impl Logged<'_> {
    fn note(&self, call: &str) -> Result<(), Error> {
        let call = format!("{call} {}", self.name);
        self.log.borrow_mut().push(call.clone());
        if call == self.fails_at { Err(Error::new(call)) } else { Ok(()) }
    }
}

impl Sink<u8> for Logged<'_> {
    fn open(&mut self, _: &JobInfo) -> Result<(), Error> {
        self.note("open")
    }

    fn write(&mut self, _: u8) -> Result<(), Error> {
        self.note("write")
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.note("finish")
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.note("commit")
    }
}

#[test]
fn no_sink_commits_until_all_have_finished() {
    let calls = ["open a", "open b", "write a", "write b", "finish a", "finish b", "commit a", "commit b"];
    for (index, fails_at) in calls.into_iter().enumerate() {
        let log = &RefCell::default();
        let job = pipeline!({
            let one = source([1]);
            one.sink(Logged { name: 'a', fails_at, log });
            one.sink(Logged { name: 'b', fails_at, log })
        });
        assert_mentions(job.run().unwrap_err(), &["`sink` at", fails_at]);
        assert_eq!(*log.borrow(), calls[..=index]);
    }
}
