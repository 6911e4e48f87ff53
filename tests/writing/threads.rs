//! Encoding and compressing on many threads gives what one thread gives.

use crate::common::assert_mentions;
use crate::{Folder, SCHEDULES, gunzip};
use serde::{Serialize, Serializer, ser};
use std::sync::Mutex;
use std::thread::{self, ThreadId};
use streamflow::prelude::*;

fn line(n: u64) -> String {
    format!("{n} {}", "ab".repeat((n.wrapping_mul(0x9E37_79B9) % 40) as usize))
}

#[test]
fn files_parts_and_compressed_blocks_are_the_same_bytes_on_any_schedule() {
    let input = Folder::new();
    let lines: String = (0..30_000).map(|n| line(n) + "\n").collect();
    std::fs::write(input.at("in"), &lines).unwrap();
    let outputs = SCHEDULES.map(|schedule| {
        let folder = Folder::new();
        let job = pipeline!({
            let lines = source(file(input.at("in")).lines());
            lines.sink(file(folder.at("copy.txt.gz")).lines());
            lines
                .filter_map(|line| line.split_once(' '))
                .sink(file(folder.at("pairs.csv")).roll_at_size(300_000).csv())
        });
        schedule.run(job).unwrap();
        folder.files()
    });
    assert!(outputs.iter().all(|files| *files == outputs[0]));
    // One member, which is all that some readers read.
    let first_member = flate2::read::GzDecoder::new(&outputs[0]["copy.txt.gz"][..]);
    assert!(std::io::read_to_string(first_member).unwrap() == lines);
    let parts = outputs[0].iter().filter(|(name, _)| name.starts_with("pairs-"));
    let rows = parts.map(|(_, part)| str::from_utf8(part.strip_prefix(b"0,1\n").unwrap()).unwrap());
    assert!(
        rows.inspect(|rows| assert!(rows.len() < 300_100)).collect::<String>() == lines.replace(' ', ",")
    );
}

#[test]
fn records_from_several_stages_keep_their_order_in_one_sink() {
    let outputs = SCHEDULES.map(|schedule| {
        let folder = Folder::new();
        let job = pipeline!({
            let numbers = source(0..5000_u64);
            let sums = numbers.key_by(|n| n % 7).sum(|n| *n);
            let counts = sums.key_by(|(_, sum)| sum % 1000).at_end().count();
            let all = numbers.map(|n| (n, n)).union(sums).union(counts);
            (all.sink(file(folder.at("all.json")).json()), all.collect())
        });
        let ((), all) = schedule.run(job).unwrap();
        assert!(
            folder.text("all.json") == all.iter().map(|(a, b)| format!("[{a},{b}]\n")).collect::<String>()
        );
        all
    });
    assert!(outputs.iter().all(|all| *all == outputs[0]));
}

/// Notes the threads that encode it, and refuses or panics from 9000 on.
struct Spy<'a>(u64, bool, &'a Mutex<Vec<ThreadId>>);

impl Serialize for Spy<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.2.lock().unwrap().push(thread::current().id());
        match *self {
            Self(..9000, ..) => serializer.serialize_u64(self.0),
            Self(n, true, _) => std::panic::resume_unwind(Box::new(format!("no {n}"))),
            Self(n, false, _) => Err(ser::Error::custom(format!("no {n}"))),
        }
    }
}

#[test]
fn the_first_record_that_cannot_be_encoded_fails_after_all_before_it() {
    let threads = Mutex::new(Vec::new());
    for (schedule, panics) in SCHEDULES.into_iter().flat_map(|schedule| [(schedule, false), (schedule, true)])
    {
        let (folder, (sender, numbers)) = (Folder::new(), crossbeam::channel::unbounded());
        (0..20_000_u64).for_each(|n| sender.send(n).unwrap());
        let job = pipeline!({
            let numbers = source(numbers);
            numbers.map(|n| Spy(n, panics, &threads)).sink(file(folder.at("first.csv")).csv());
            numbers.sink(file(folder.at("second.gz")).lines())
        });
        let cause =
            if panics { "failed: panicked: no 9000" } else { "failed on record 9001: cannot write a record" };
        assert_mentions(schedule.run(job).unwrap_err(), &["`sink` at", cause, "no 9000"]);
        let before: String = (0..9000).map(|n| format!("{n}\n")).collect();
        assert!(folder.text("first.csv") == format!("value\n{before}"), "{schedule:?}");
        assert!(gunzip(&folder.files()["second.gz"]) == before, "{schedule:?}");
    }
    assert!(threads.into_inner().unwrap().iter().any(|&id| id != thread::current().id()));
}

#[test]
fn compressed_output_is_readable_at_each_checkpoint_and_goes_on_after_one() {
    let (folder, checkpoints) = (Folder::new(), Folder::new());
    let mut expected = String::new();
    for run in 0..2 {
        let numbers = input::<u64>().replayable();
        let job = pipeline! { source(numbers).map(line).sink(file(folder.at("out.gz")).lines()) };
        let mut job = job.checkpoint(checkpoints.at("job"), hours(1)).open().unwrap();
        let numbers = run * 15_000..(run + 1) * 15_000;
        expected.extend(numbers.clone().map(|n| line(n) + "\n"));
        numbers.for_each(|n| job.push(n).unwrap());
        job.checkpoint_now().unwrap();
        (0..15_000).for_each(|lost| job.push(lost).unwrap());
        drop(job);
        assert!(gunzip(&folder.files()["out.gz"]) == expected);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_reported_however_far_behind_the_writing_is() {
    for schedule in SCHEDULES {
        let job = pipeline! { source(0..15_000).map(line).sink(file("/dev/full").lines()) };
        assert_mentions(schedule.run(job).unwrap_err(), &["failed: cannot write /dev/full: No space"]);
    }
}
