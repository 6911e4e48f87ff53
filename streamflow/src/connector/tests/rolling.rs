use crate::ErrorKind;
use crate::connector::file;
use crate::connector::testing::{BOUNDED, ENDLESS, files_in, write};
use crate::sink::Sink;
use crate::time::{hours, millis};
use std::time::Duration;

#[test]
fn parts_end_on_records_and_each_has_the_header() {
    let folder = tempfile::tempdir().unwrap();
    let parts = || file(folder.path().join("out.csv")).roll_at_size(10).roll_every(hours(1)).csv();
    write(parts(), [1, 22, 333_333_333, 4]).unwrap();
    write(parts(), [5]).unwrap();
    let expected = ["value\n1\n22\n", "value\n333333333\n", "value\n4\n", "value\n5\n"];
    let named = (0..).zip(expected).map(|(part, text)| (format!("out-000000000{part}.csv"), text.to_owned()));
    assert_eq!(files_in(folder.path()), named.collect());
}

#[test]
fn a_bounded_job_that_fails_leaves_no_part() {
    let folder = tempfile::tempdir().unwrap();
    let mut sink: Box<dyn Sink<u8>> = Box::new(file(folder.path().join("out")).roll_at_size(1).lines());
    sink.open(&BOUNDED).unwrap();
    (0..3).for_each(|number| sink.write(number).unwrap());
    drop(sink);
    assert!(files_in(folder.path()).is_empty());
}

#[test]
fn a_record_after_a_pause_starts_a_part() {
    let folder = tempfile::tempdir().unwrap();
    let mut sink: Box<dyn Sink<u8>> = Box::new(file(folder.path().join("out")).roll_every(millis(5)).lines());
    sink.open(&ENDLESS).unwrap();
    for number in 0..2 {
        sink.write(number).unwrap();
        sink.flush().unwrap();
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(Vec::from_iter(files_in(folder.path()).into_values()), ["0\n", "1\n"]);
}

#[test]
fn what_cannot_work_is_refused_on_opening() {
    let folder = tempfile::tempdir().unwrap();
    let out = || file(folder.path().join("missing/out"));
    for (place, kind) in [
        (out().roll_at_size(0), ErrorKind::Setup),
        (out().roll_every(millis(0)), ErrorKind::Setup),
        (out().roll_at_size(1), ErrorKind::Io),
    ] {
        assert_eq!(write::<u8>(place.lines(), []).unwrap_err().kind(), kind);
    }
}
