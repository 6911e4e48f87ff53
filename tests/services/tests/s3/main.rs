//! S3 against SeaweedFS, and other stores in memory and on disk: `scripts/test-services s3`.

mod checkpoints;
mod crashes;
mod faults;
#[path = "../../../common/kills.rs"]
mod kills;
mod reading;
mod writing;

use streamflow::Error;
use streamflow::connector::Place;
use streamflow::connector::s3::S3;
use streamflow::prelude::*;

/// So many of these lines make three parts of an upload.
const LARGE: u32 = 20_000;

fn line(number: u32) -> String {
    format!("{number:08} {}", "x".repeat(990 + number as usize % 7))
}

fn text(numbers: impl IntoIterator<Item = u32>) -> Vec<u8> {
    numbers.into_iter().map(|number| line(number) + "\n").collect::<String>().into_bytes()
}

/// Writes `count` lines slowly enough for checkpoints, but fails at the line `last` if it gets there.
fn writing(count: u32, last: u32, sink: impl Sink<String>) -> impl Durable<Output = ()> {
    let make = move |number| {
        if number % 100 == 0 {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        if number == last { Err("it was to fail") } else { Ok(line(number)) }
    };
    pipeline!(move || { source(0..count).try_map(make).sink(sink) }).batch_size(100)
}

fn write(place: Place<S3>, count: u32) -> Result<(), Error> {
    writing(count, u32::MAX, place.lines()).run()
}

fn read(place: Place<S3>) -> Result<Vec<String>, Error> {
    pipeline! { source(place.lines()).map(str::to_owned).collect() }.run()
}

fn names(contents: &[(String, Vec<u8>)]) -> Vec<&str> {
    contents.iter().map(|(name, _)| name.as_str()).collect()
}

fn joined(contents: Vec<(String, Vec<u8>)>) -> Vec<u8> {
    contents.into_iter().flat_map(|(_, bytes)| bytes).collect()
}

#[track_caller]
fn assert_says<T>(outcome: Result<T, Error>, phrases: &[&str]) -> Error {
    let error = outcome.err().expect("it should fail");
    let all = format!("{error} {error:?}");
    phrases.iter().for_each(|phrase| assert!(all.contains(phrase), "{phrase:?} is not in: {error}"));
    assert!(!all.contains("hunter2"), "a secret is in: {all}");
    error
}
