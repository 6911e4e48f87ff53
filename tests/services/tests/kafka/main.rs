//! Kafka, against librdkafka's mock cluster. `real` has what only a real broker can show.

mod crashes;
mod faults;
mod kcat;
#[path = "../../../common/kills.rs"]
mod kills;
mod offsets;
mod reading;
mod real;
mod time;
#[cfg(feature = "kafka-tls")]
mod tls;
mod writing;

use std::sync::{Arc, Mutex};
use streamflow::connector::kafka::Kafka;
use streamflow::prelude::*;
use streamflow::{Error, JobHandle};
use streamflow_services::kafka::wait_until;

/// The numbers in `range`, dealt out to `partitions`.
fn numbers(range: std::ops::Range<i32>, partitions: i32) -> impl Iterator<Item = (i32, String)> {
    range.map(move |number| (number % partitions, number.to_string()))
}

/// What a running job has put out.
#[derive(Clone, Default)]
struct Seen(Arc<Mutex<Vec<i32>>>);

impl Seen {
    fn push(&self, number: i32) {
        self.0.lock().unwrap().push(number);
    }

    fn sorted(&self) -> Vec<i32> {
        let mut all = self.0.lock().unwrap().clone();
        all.sort_unstable();
        all
    }

    fn wait_for(&self, count: usize) {
        wait_until(&format!("{count} records come"), || self.0.lock().unwrap().len() >= count);
    }
}

/// A job without state, which shows each number.
fn show(place: Kafka, seen: &Seen) -> impl Durable<Output = ()> + Send + use<> {
    let seen = seen.clone();
    pipeline!(move || { source(place.json::<i32>()).for_each(|number| seen.push(number)) })
}

fn follow(place: Kafka) -> (JobHandle<()>, Seen) {
    let seen = Seen::default();
    (show(place, &seen).spawn().unwrap(), seen)
}

/// The numbers that are there now.
fn read(place: Kafka) -> Result<Vec<i32>, Error> {
    let seen = Seen::default();
    show(place.end_at_latest(), &seen).run().map(|()| seen.sorted())
}

fn stop(job: JobHandle<()>) {
    job.stop();
    job.join().unwrap();
}

fn all(range: std::ops::Range<i32>) -> Vec<i32> {
    range.collect()
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(outcome: Result<T, Error>, parts: &[&str]) -> Error {
    let error = outcome.unwrap_err();
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "{error}");
    error
}
