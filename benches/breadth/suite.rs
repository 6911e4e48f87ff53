//! Gives criterion each way of running a case, and keeps the times for the report.

use crate::digest::Digest;
use crate::input::{Input, SIZES};
use crate::report::Report;
use criterion::{Criterion, SamplingMode, Throughput};
use std::time::{Duration, Instant};
use streamflow::prelude::*;
use streamflow::source::Input as Pushed;

/// A name, and a function from records to the digest of their results.
pub type Way<'a, T> = (&'static str, Box<dyn Fn(&'static [T]) -> u64 + 'a>);

pub const LOOP: &str = "loop";
/// Those that further inputs are timed through. They use the same operators as the rest.
const CHIEF_WAYS: usize = 3;

pub struct Suite {
    criterion: Criterion,
    report: Report,
}

impl Suite {
    pub fn new() -> Self {
        let criterion = Criterion::default().sample_size(10).nresamples(1001);
        let criterion = criterion.warm_up_time(Duration::from_millis(100));
        let criterion = criterion.measurement_time(Duration::from_millis(300)).configure_from_args();
        Self { criterion, report: Report::default() }
    }

    pub fn time<T>(&mut self, case: &str, inputs: &[Input<T>], ways: &[Way<'_, T>]) {
        for (index, input) in inputs.iter().enumerate() {
            let ways = if index == 0 { ways } else { &ways[..CHIEF_WAYS] };
            for size in SIZES {
                for (way, run) in ways {
                    self.time_one((case, input.name, size), way, || {
                        let records = &input.records[..size];
                        move || run(records)
                    });
                }
            }
        }
    }

    /// `prepare` is called before each run, and is not timed.
    pub fn time_one<R: FnOnce() -> u64>(
        &mut self,
        (case, input, size): (&str, &str, usize),
        way: &'static str,
        prepare: impl Fn() -> R,
    ) {
        let case = format!("{case}/{input}");
        let mut group = self.criterion.benchmark_group(&case);
        group.throughput(Throughput::Elements(size as u64)).sampling_mode(SamplingMode::Flat);
        let mut once = || {
            let (run, start) = (prepare(), Instant::now());
            let (digest, time) = (run(), start.elapsed());
            self.report.note((&case, size), way, digest, time);
            time
        };
        group.bench_function(format!("{way}/{size}"), |bencher| {
            bencher.iter_custom(|runs| (0..runs).map(|_| once()).sum());
        });
    }

    pub fn finish(self) {
        self.criterion.final_summary();
        self.report.print();
    }
}

pub fn by_loop<'a, T>(work: impl Fn(&'static [T], &mut Digest) + 'a) -> Way<'a, T> {
    (LOOP, Box::new(move |records| Digest::of_loop(|out| work(records, out))))
}

/// A way to take a job to its end.
pub type Launch<J> = (&'static str, fn(J));

pub fn launches<J: Job<Output = ()> + Send + 'static>() -> [Launch<J>; 3] {
    [
        ("run on 1", |job| job.parallelism(1).run().unwrap()),
        ("run", |job| job.run().unwrap()),
        ("spawn", |job| job.spawn().unwrap().join().unwrap()),
    ]
}

pub fn by_running<'a, T, J>(job: impl Fn(&'static [T], Digest) -> J + Copy + 'a) -> [Way<'a, T>; 3]
where
    J: Job<Output = ()> + Send + 'static,
{
    launches().map(|(way, launch)| -> Way<'a, T> {
        (way, Box::new(move |records| Digest::of_job(|out| launch(job(records, out)))))
    })
}

pub fn by_pushing<'a, T, J>(job: impl Fn(Pushed<&'static T>, Digest) -> J + Copy + 'a) -> [Way<'a, T>; 2]
where
    T: Sync,
    J: Job<Output = ()>,
{
    let pushed = input();
    let together = move |records: &'static [T], out| {
        let mut job = job(pushed, out).open()?;
        job.push_all_to(pushed, records)?;
        job.finish()
    };
    let singly = move |records: &'static [T], out| {
        let mut job = job(pushed, out).open()?;
        records.iter().try_for_each(|record| job.push_to(pushed, record))?;
        job.finish()
    };
    [
        ("push_all", Box::new(move |records| Digest::of_job(|out| together(records, out).unwrap()))),
        ("push", Box::new(move |records| Digest::of_job(|out| singly(records, out).unwrap()))),
    ]
}

/// Times a pipeline over the stream `events`, which has a watermark if the case is `timed`, beside a loop.
///
/// It takes `INPUTS`, `SUFFIX`, `Stored`, `record` and `if_pushed` from where it is used.
macro_rules! case {
    ($suite:ident, timed($name:literal), |$events:ident| { $($chain:tt)+ }, $($plain:tt)+) => {
        case!($suite, $name, |untimed| {
            let $events = untimed.event_time(|e| e.time).watermark(millis($crate::input::DELAY), Late::Fail);
            $($chain)+
        }, $($plain)+)
    };
    ($suite:ident, $name:literal, |$events:ident| { $($chain:tt)+ }, |$each:ident, $out:ident| $plain:expr) => {{
        // One function with many pipelines takes rustc far longer than as many functions.
        fn time(suite: &mut $crate::suite::Suite) {
            let mut ways = vec![$crate::suite::by_loop(|records: &[Stored], $out| {
                let $each = records.iter().map(record);
                $plain
            })];
            ways.extend($crate::suite::by_running(|records: &'static [Stored], out| {
                pipeline!(move || { let $events = source(records).map(record); $($chain)+.sink(out) })
            }));
            if_pushed!(ways.extend($crate::suite::by_pushing(|input: streamflow::source::Input<&Stored>, out| {
                pipeline!(move || { let $events = source(input).map(record); $($chain)+.sink(out) })
            })));
            suite.time(&format!("{}{SUFFIX}", $name), INPUTS, &ways);
        }
        time($suite);
    }};
}

/// The two meanings of `if_pushed`, which says whether a case is compiled a second time, for `open`.
macro_rules! keep {
    ($code:expr) => {
        $code
    };
}

macro_rules! skip {
    ($code:expr) => {};
}

pub(crate) use {keep, skip};
