//! Files as input and output: where an error points, and what a failed job leaves behind.

use crate::{PATIENCE, SCHEDULES, assert_mentions};
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use streamflow::ErrorKind;
use streamflow::prelude::*;
use streamflow::source::BadRecord;

#[derive(serde::Deserialize)]
struct Order<'a> {
    customer: &'a str,
    cents: i64,
    time: Timestamp,
}

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn with(&self, name: &str, text: &str) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, text).unwrap();
        path
    }

    fn files(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }
}

/// A header, then orders that are fine except on `bad_lines`.
fn orders_csv(lines: u64, bad_lines: &[u64]) -> String {
    let row = |line| format!("ann,{},{line}\n", if bad_lines.contains(&line) { "lots" } else { "1" });
    ["customer,cents,time\n".to_owned()].into_iter().chain((2..=lines).map(row)).collect()
}

#[test]
fn json_orders_become_csv_totals() {
    let folder = Folder::new();
    let orders = [("ann", 500, "00:10"), ("bob", 99, "00:20"), ("ann", 100, "01:02"), ("ann", 250, "00:59")]
        .map(|(customer, cents, time)| {
            format!(r#"{{"customer":"{customer}","cents":{cents},"time":"2025-01-01T00:{time}Z"}}"#)
        });
    let (orders, minimum) = (folder.with("orders.jsonl", &orders.join("\n")), 100);
    for schedule in SCHEDULES {
        let totals = folder.with("totals.csv", "old");
        let job = pipeline!({
            source(file(&orders).json::<Order<'_>>())
                .filter(|o| o.cents >= minimum)
                .event_time(|o| o.time)
                .watermark(secs(5), Late::Fail)
                .key_by(|o| &o.customer)
                .window(tumbling(minutes(1)))
                .sum(|o| o.cents)
                .sink(file(&totals).csv())
        });
        schedule.run(job).unwrap();
        let expected = "key,start,end,value\n\
                        ann,2025-01-01T00:00:00Z,2025-01-01T00:01:00Z,750\n\
                        ann,2025-01-01T00:01:00Z,2025-01-01T00:02:00Z,100\n";
        assert_eq!(fs::read_to_string(totals).unwrap(), expected);
    }
}

#[test]
fn the_first_bad_record_is_named_by_path_line_and_field() {
    let folder = Folder::new();
    let path = folder.with("orders.csv", &orders_csv(9000, &[7001, 7002, 8500]));
    for schedule in SCHEDULES {
        let mut good = 0;
        let job = pipeline! { source(file(&path).csv::<Order<'_>>()).for_each(|order| good += order.cents) };
        let error = schedule.run(job).unwrap_err();
        assert_eq!((error.kind(), good), (ErrorKind::BadRecord, 6999));
        assert_eq!(error.downcast_ref::<BadRecord>().unwrap().bytes(), b"ann,lots,7001");
        assert_mentions(error, &["`source` at", &format!("{}, line 7001, field `cents`", path.display())]);
    }
}

#[test]
fn with_errors_routes_bad_records_with_their_bytes_and_lines() {
    let folder = Folder::new();
    let path = folder.with("orders.csv", &orders_csv(9000, &[2, 7001, 9000]));
    for schedule in SCHEDULES {
        let job = pipeline!({
            let (orders, bad) = source(file(&path).csv::<Order<'_>>()).with_errors();
            (orders.key_by(|order| order.customer).at_end().count().collect(), bad.collect())
        });
        let (counts, bad) = schedule.run(job).unwrap();
        assert_eq!(counts, [("ann".to_owned(), 8996)]);
        assert_eq!(Vec::from_iter(bad.iter().map(BadRecord::line)), [2, 7001, 9000]);
        assert_eq!((bad[1].field(), bad[1].bytes()), (Some("cents"), &b"ann,lots,7001"[..]));
    }
}

#[test]
fn a_later_step_names_the_line_that_it_failed_on() {
    let folder = Folder::new();
    // Blank lines are not records, but they are lines.
    let path = folder.with("times.jsonl", &format!("{}90000\n\n5\n", "1\n\n".repeat(4000)));
    for schedule in SCHEDULES {
        let job = pipeline!({
            source(file(&path).json::<i64>())
                .event_time(|time| *time)
                .watermark(secs(0), Late::Fail)
                .key_by(|time| *time)
                .window(tumbling(secs(1)))
                .count()
                .discard()
        });
        let [late, mover] = [8003, 8001].map(|line| format!("{}, line {line}", path.display()));
        assert_mentions(
            schedule.run(job).unwrap_err(),
            &[&format!("on {late}:"), &format!("{mover} had moved")],
        );
    }
}

#[test]
fn a_failed_job_leaves_its_output_files_as_they_were() {
    let folder = Folder::new();
    let (old, new) = (folder.with("old.txt", "precious"), folder.0.path().join("new.txt"));
    for (schedule, panics) in SCHEDULES.into_iter().zip([false, true, true, false]) {
        let job = pipeline!({
            let numbers = source(0..2000).try_map(|n| match n {
                1999 if panics => std::panic::resume_unwind(Box::new("no")),
                1999 => Err("no"),
                _ => Ok(format!("{n:1000}")),
            });
            numbers.sink(file(&old).lines());
            numbers.sink(file(&new).json())
        });
        schedule.run(job).unwrap_err();
        assert_eq!((fs::read_to_string(&old).unwrap().as_str(), folder.files()), ("precious", 1));
    }
}

#[test]
fn a_missing_input_or_folder_is_named_and_nothing_is_touched() {
    let folder = Folder::new();
    let (present, missing) = (folder.with("present.txt", "precious"), folder.0.path().join("no/such.txt"));
    for (input, output) in [(&missing, &present), (&present, &missing)] {
        let error = pipeline! { source(file(input).lines()).sink(file(output).lines()) }.run().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Io);
        assert_mentions(error, &[missing.to_str().unwrap()]);
        assert_eq!((fs::read_to_string(&present).unwrap().as_str(), folder.files()), ("precious", 1));
    }
}

#[test]
fn an_endless_job_publishes_as_it_goes() {
    let folder = Folder::new();
    let (path, (sender, numbers)) = (folder.with("out.txt", "old"), crossbeam::channel::unbounded());
    std::thread::scope(|scope| {
        scope.spawn(|| pipeline! { source(numbers).sink(file(&path).lines()) }.run().unwrap());
        let (sender, start) = (sender, Instant::now());
        sender.send(7).unwrap();
        while fs::read_to_string(&path).unwrap() != "7\n" {
            assert!(start.elapsed() < PATIENCE, "the record was not published");
            std::thread::sleep(Duration::from_millis(2));
        }
    });
}
