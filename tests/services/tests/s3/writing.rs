use crate::{LARGE, assert_says, joined, line, names, read, text, write, writing};
use object_store::local::LocalFileSystem;
use object_store::memory::InMemory;
use std::sync::Arc;
use streamflow::connector::s3::objects;
use streamflow::prelude::*;
use streamflow_services::s3::{at, contents, contents_in, new_folder, open_uploads, put};
use streamflow_services::steady;

#[test]
fn a_failed_job_leaves_the_object_as_it_was_and_no_upload() {
    let (_steady, folder) = (steady(), new_folder());
    let key = format!("{folder}/out.txt");
    put(&key, "old\n");
    assert_says(writing(LARGE, LARGE - 1, at(&key).lines()).run(), &["it was to fail"]);
    assert_eq!(contents(&folder), [("out.txt".to_owned(), b"old\n".to_vec())]);
    assert_eq!(open_uploads(&folder), 0);
    write(at(&key), 0).unwrap();
    assert_eq!(contents(&folder), [("out.txt".to_owned(), Vec::new())]);
}

#[test]
fn an_upload_goes_on_from_a_checkpoint_and_one_that_none_needs_is_aborted() {
    let (_steady, folder) = (steady(), new_folder());
    let run = |last, checkpoints: &str| {
        let job = writing(LARGE, last, at(&format!("{folder}/out.txt")).lines());
        job.checkpoint(at(&format!("{folder}-{checkpoints}")), millis(20)).run()
    };
    assert_says(run(LARGE - 1, "forgotten"), &["it was to fail"]);
    assert_eq!(open_uploads(&format!("{folder}%2F")), 1);
    assert_says(run(LARGE - 1, "kept"), &["it was to fail"]);
    assert_eq!((contents(&folder).len(), open_uploads(&format!("{folder}%2F"))), (0, 1));
    assert_says(run(u32::MAX, "forgotten"), &["is gone"]);

    assert_says(run(LARGE - 1, "last"), &["it was to fail"]);
    // A job that started over would fail at once. One that has finished does nothing.
    for _ in 0..2 {
        run(0, "last").unwrap();
        assert!(contents(&folder) == [("out.txt".to_owned(), text(0..LARGE))]);
    }
    assert_eq!(open_uploads(&format!("{folder}%2F")), 0);
}

#[test]
fn parts_are_numbered_after_those_that_are_there() {
    let (_steady, folder) = (steady(), new_folder());
    let place = at(&format!("{folder}/out.txt")).roll_at_size(60_000);
    (0..2).for_each(|_| writing(100, u32::MAX, place.clone().lines()).run().unwrap());
    let parts = contents(&folder);
    assert_eq!(names(&parts), [0, 1, 2, 3].map(|part| format!("out-000000000{part}.txt")));
    assert!(joined(parts) == text((0..100).chain(0..100)));
}

#[test]
fn more_partitions_than_stay_awake() {
    let (_steady, folder) = (steady(), new_folder());
    let sink = at(&format!("{folder}/out.txt")).partitioned().key_names(["rest"]).lines();
    pipeline! { source(0..2 * LARGE).map(|number| (number % 50, line(number))).sink(sink) }.run().unwrap();
    let part = |rest| (format!("rest={rest}/out.txt"), text((rest..2 * LARGE).step_by(50)));
    let mut expected: Vec<_> = (0..50).map(part).collect();
    expected.sort();
    assert!(contents(&folder) == expected);
}

#[test]
fn an_endless_job_without_checkpoints_has_to_roll_and_publishes_each_part() {
    let store = Arc::new(InMemory::new());
    let (place, lines) = (objects(store.clone(), "out/a.txt"), input::<u32>());
    assert_says(pipeline! { source(input::<u32>()).sink(place.clone().lines()) }.open(), &["roll_every"]);
    let mut job = pipeline! { source(lines).sink(place.roll_at_size(4).lines()) }.open().unwrap();
    (0..5).for_each(|number| job.push(number).unwrap());
    assert_eq!(joined(contents_in(&*store, "out")), b"0\n1\n2\n3\n");
    job.finish().unwrap();
    assert_eq!(joined(contents_in(&*store, "out")), b"0\n1\n2\n3\n4\n");
}

#[test]
fn a_job_does_not_write_where_it_reads() {
    let store = Arc::new(InMemory::new());
    write(objects(store.clone(), "in/a.txt"), 1).unwrap();
    let copy = |from, to: Arc<InMemory>, key| {
        pipeline! { source(objects(store.clone(), from).lines()).map(str::to_owned).sink(objects(to, key).lines()) }.run()
    };
    assert_says(copy("in/a.txt", store.clone(), "in/a.txt"), &["own input"]);
    assert_says(copy("in/*.txt", store.clone(), "in/b.txt"), &["in/*.txt"]);
    copy("in/*.txt", store.clone(), "in/b.log").unwrap();
    copy("in/a.txt", Arc::default(), "in/a.txt").unwrap();
}

#[test]
fn any_store_is_written_resumed_and_read() {
    let disk = tempfile::tempdir().unwrap();
    let stores: [Arc<dyn object_store::ObjectStore>; 2] =
        [Arc::new(InMemory::new()), Arc::new(LocalFileSystem::new_with_prefix(&disk).unwrap())];
    for store in stores {
        let (place, checkpoints) = (objects(store.clone(), "out/a.txt"), tempfile::tempdir().unwrap());
        write(place.clone(), 3).unwrap();
        assert_says(writing(LARGE, LARGE - 1, place.clone().lines()).run(), &["it was to fail"]);
        assert_eq!(names(&contents_in(&*store, "out")), ["a.txt"]);
        assert_eq!(joined(contents_in(&*store, "out")), text(0..3));

        let run =
            |last| writing(LARGE, last, place.clone().lines()).checkpoint(&checkpoints, millis(20)).run();
        assert_says(run(LARGE - 1), &["it was to fail"]);
        assert_eq!(read(objects(store.clone(), "out")).unwrap().len(), 3);
        (0..2).for_each(|_| run(0).unwrap());
        assert_eq!(names(&contents_in(&*store, "out")), ["a.txt"]);
        assert!(read(place).unwrap().into_iter().eq((0..LARGE).map(line)));
    }
}
