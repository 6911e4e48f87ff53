//! A job says through `tracing` when it starts, ends and fails.

use crate::{assert_mentions, is_the_child, run_alone};
use streamflow::prelude::*;

#[test]
fn a_jobs_life_is_logged() {
    if is_the_child() {
        let log = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG);
        log.with_writer(std::io::stderr).init();
        pipeline! { source(0..3).discard() }.parallelism(2).run().unwrap();
        pipeline! { source(["x"]).try_map(str::parse::<u8>).discard() }.run().unwrap_err();
        let (_open, numbers) = crossbeam::channel::unbounded::<u8>();
        let job = pipeline! { source(numbers).discard() }.spawn().unwrap();
        job.stop();
        return job.join().unwrap();
    }
    let expected: [&[&str]; 8] = [
        &["INFO", "streamflow", "the job has started", "threads=2", "steps=2"],
        &["DEBUG", "the source has ended", "`source` at tests/observe/events.rs"],
        &["INFO", "the job has ended", "how=Finished", "elapsed="],
        &["the job has started"],
        &["ERROR", "the job has failed", "`try_map`", "invalid digit"],
        &["the job has started"],
        &["INFO", "shutting down", "Stop"],
        &["the job has ended", "how=Stopped"],
    ];
    let log = run_alone("events::a_jobs_life_is_logged");
    assert_eq!(log.lines().count(), expected.len(), "{log}");
    log.lines().zip(expected).for_each(|(line, parts)| assert_mentions(line, parts));
}
