//! Parquet. `peers.py` makes the samples, and reads what we write with other programs.

mod crashes;
#[path = "../../../common/kills.rs"]
#[allow(dead_code, reason = "it is shared with other tests")]
mod kills;
mod reading;
mod writing;

use serde::Serialize;
use serde::de::DeserializeOwned;
use std::path::Path;
use streamflow::Error;
use streamflow::prelude::*;

/// How many threads a job has, and how many records a batch.
type Pace = (usize, usize);

fn read_at<T: DeserializeOwned + Send>(path: &Path, (threads, batch): Pace) -> Result<Vec<T>, Error> {
    let records = file(path).parquet::<T>();
    pipeline! { source(records).collect() }.parallelism(threads).batch_size(batch).run()
}

fn read<T: DeserializeOwned + Send>(path: impl AsRef<Path>) -> Result<Vec<T>, Error> {
    read_at(path.as_ref(), (1, 1000))
}

fn write_at<T: Serialize + Sync>(records: &[T], path: &Path, (threads, batch): Pace) -> Result<(), Error> {
    pipeline! { source(records).sink(file(path).parquet()) }.parallelism(threads).batch_size(batch).run()
}

#[track_caller]
fn assert_says(error: impl ToString, parts: &[&str]) {
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}
