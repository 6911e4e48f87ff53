use crate::{LARGE, assert_says, joined, line, names};
use object_store::local::LocalFileSystem;
use object_store::memory::InMemory;
use object_store::{ObjectStoreExt, path::Path};
use std::path::PathBuf;
use std::sync::Arc;
use streamflow::checkpoint::{Location, inspect};
use streamflow::connector::Place;
use streamflow::connector::s3::{S3, objects};
use streamflow::prelude::*;
use streamflow::{Error, ErrorKind};
use streamflow_services::s3::{at, bare, block_on, contents, new_folder, open_uploads, url};
use streamflow_services::steady;

/// Writes the running total of `numbers`, with a checkpoint after each, and calls `meanwhile` before the last.
pub fn total(
    (checkpoints, output): (Place<S3>, Place<S3>),
    start: Option<Location>,
    numbers: &[u64],
    meanwhile: impl FnOnce(),
) -> Result<PathBuf, Error> {
    let pushed = input::<u64>();
    let job = pipeline! {
        source(pushed).key_by(|_| 0).sum(|number| *number).name("total").map(|(_, total)| total).sink(output.lines())
    };
    let job = job.checkpoint(checkpoints, hours(1)).accept_lost_input();
    let (mut job, mut meanwhile) =
        (start.into_iter().fold(job, Durable::start_from).open()?, Some(meanwhile));
    for (index, &number) in numbers.iter().enumerate() {
        job.push(number)?;
        meanwhile.take_if(|_| index + 1 == numbers.len()).into_iter().for_each(|call| call());
        job.checkpoint_now()?;
    }
    job.savepoint()
}

fn places(folder: &str, job: &str) -> (Place<S3>, Place<S3>) {
    (at(&format!("{folder}/{job}")), at(&format!("{folder}/out/totals.txt")))
}

#[test]
fn a_job_resumes_is_inspected_and_starts_from_a_savepoint() {
    let (_steady, folder) = (steady(), new_folder());
    assert_says(inspect(at(&format!("{folder}/a"))), &["holds no checkpoint"]);
    total(places(&folder, "a"), None, &[1, 2], || ()).unwrap();
    let savepoint = total(places(&folder, "a"), None, &[3], || ()).unwrap();
    let name = "savepoints/savepoint-0000000005-1.sfc";
    assert_eq!(savepoint.to_str().unwrap(), url(&format!("{folder}/a/{name}")));
    let kept = [
        "checkpoint-0000000004.sfc.2",
        "checkpoint-0000000005.sfc.2",
        "savepoints/savepoint-0000000003-1.sfc",
    ];
    assert_eq!(names(&contents(&format!("{folder}/a"))), [&kept[..], &[name, "streamflow.json"]].concat());
    for path in [format!("{folder}/a/"), format!("{folder}/a/{name}")] {
        let found = inspect(at(&path)).unwrap();
        assert_eq!((found.number, found.parts[1].name.as_str(), found.parts[1].rows), (5, "total", 1));
    }

    total(places(&folder, "b"), Some(savepoint.into()), &[4], || ()).unwrap();
    // The output has gone on since, and would be overwritten.
    let again = total(places(&folder, "c"), Some(at(&format!("{folder}/a/{name}")).into()), &[5], || ());
    assert_says(again, &["totals-0000000003.txt is there already"]);
    assert_eq!(joined(contents(&format!("{folder}/out"))), b"1\n3\n6\n10\n");
}

#[test]
fn a_job_that_has_been_taken_over_publishes_nothing_more() {
    let (_steady, folder) = (steady(), new_folder());
    let other = || drop(total(places(&folder, "a"), None, &[], || ()).unwrap());
    let error =
        assert_says(total(places(&folder, "a"), None, &[1, 100], other), &["another job has taken it over"]);
    assert_eq!(error.kind(), ErrorKind::Checkpoint, "a restart would take the folder back");
    total(places(&folder, "a"), None, &[2], || ()).unwrap();
    assert_eq!(joined(contents(&format!("{folder}/out"))), b"1\n3\n");
    assert_eq!(open_uploads(&folder), 0);
    assert!(!names(&contents(&format!("{folder}/a"))).iter().any(|name| name.ends_with(".sfc.1")));
}

#[test]
fn a_folder_that_has_lost_its_ledger_is_not_taken_for_a_new_one() {
    let (_steady, folder) = (steady(), new_folder());
    total(places(&folder, "a"), None, &[1], || ()).unwrap();
    block_on(bare().delete(&Path::from(format!("{folder}/a/streamflow.json")))).unwrap();
    assert_says(total(places(&folder, "a"), None, &[1], || ()), &["no streamflow.json"]);
}

#[test]
fn state_larger_than_a_part_comes_back() {
    let (_steady, folder) = (steady(), new_folder());
    for make in [line, |_| unreachable!()] {
        let job = pipeline! { source(0..LARGE).map(make).collect() };
        assert!(job.checkpoint(at(&folder), hours(1)).run().unwrap().into_iter().eq((0..LARGE).map(line)));
    }
}

#[test]
fn any_store_with_conditional_writes_will_do() {
    let (memory, disk) = (Arc::new(InMemory::new()), tempfile::tempdir().unwrap());
    let run =
        |checkpoints, start| total((checkpoints, objects(memory.clone(), "out/a.txt")), start, &[1], || ());
    let savepoint = run(objects(memory.clone(), "a"), None).unwrap();
    run(objects(memory.clone(), "b"), Some(savepoint.into())).unwrap();
    // The checkpoints are not taken for input.
    assert_eq!(crate::read(objects(memory.clone(), "")).unwrap(), ["1", "2"]);
    let local = Arc::new(LocalFileSystem::new_with_prefix(&disk).unwrap());
    assert_says(run(objects(local, "a"), None), &["conditional writes"]);
}
