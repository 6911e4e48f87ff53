//! New files, however they arrive.

use crate::common::assert_mentions;
use crate::site::{PATIENCE, Running, Site, gzip, wait_until};
use streamflow::prelude::*;

fn watch(site: &Site, settle_millis: i64) -> Running {
    let source = files(site.path("**/*.txt*")).watch().settle_after(millis(settle_millis)).lines();
    Running::start(source, &site.checkpoints()).unwrap()
}

#[test]
fn each_file_is_read_once() {
    let site = Site::new();
    let job = watch(&site, 0);
    site.write("b.txt", "b\n");
    job.expect("b");
    site.write("a.txt.tmp", "a");
    job.expect_nothing();
    site.rename("a.txt.tmp", "a.txt");
    job.expect("a");
    site.write("x/y/c.txt.gz", gzip("c\n"));
    job.expect("c");
    site.rename("a.txt", "x/moved.txt");
    site.remove("b.txt");
    job.expect_nothing();
    assert!(site.open_files().is_none_or(|count| count <= 1), "only the checkpoints are open");
    site.write("b.txt", "b\n");
    job.expect("b");
    site.write("b.txt", "rewritten\n");
    job.expect("rewritten");
    site.append("b.txt", "extended\n");
    job.expect("extended");
    job.stop();

    site.write("d.txt", "d\n");
    let job = watch(&site, 0);
    job.expect("d");
    job.expect_nothing();
    job.stop();
}

#[test]
fn a_file_that_is_being_copied_in_gives_whole_lines() {
    let site = Site::with(&[("a.txt", "one\ntw")]);
    let (job, packed) = (watch(&site, 60_000), gzip("three\nfour\n"));
    job.expect("one");
    site.write("b.txt.gz", &packed[..11]);
    job.expect_nothing();
    job.stop();
    let job = watch(&site, 60_000);
    site.append("a.txt", "o\n");
    job.expect("two");
    site.append("b.txt.gz", &packed[11..]);
    job.expect("three four");
    job.stop();
}

#[test]
fn a_last_line_that_turns_out_to_be_half_of_one_is_an_error() {
    let site = Site::with(&[("a.txt", "one\ntw")]);
    let job = watch(&site, 0);
    job.expect("one tw");
    site.append("a.txt", "o\n");
    assert_mentions(job.failure(), &["a.txt", "settle_after"]);
}

#[test]
fn a_file_that_is_removed_before_it_is_read_is_an_error() {
    let site = Site::with(&[("a.txt", "one\ntw")]);
    let job = watch(&site, 60_000);
    job.expect("one");
    job.stop();
    site.remove("a.txt");
    let error = Running::start(files(site.path("**/*.txt*")).watch().lines(), &site.checkpoints());
    assert_mentions(error.map_or_else(|error| error, Running::failure), &["a.txt", "skip_lost_files"]);
}

#[test]
fn a_missing_folder_is_an_error_and_the_checkpoints_are_not_input() {
    let site = Site::with(&[("a", "a\n")]);
    let start = |name| Running::start(file(site.path(name)).watch().lines(), &site.path("state"));
    assert_mentions(start("misspelled").map_or_else(|error| error, Running::failure), &["misspelled"]);
    let job = start("").unwrap();
    job.expect("a");
    job.expect_nothing();
    job.stop();
}

#[test]
fn a_finished_file_lets_time_go_on() {
    let site = Site::with(&[("b", "10\n20\n"), ("a", "1010\n2010\n")]);
    let (folder, (sender, counts)) = (site.path(""), crossbeam::channel::unbounded());
    let job = pipeline!(move || {
        source(file(&folder).watch().settle_after(millis(0)).json::<i64>())
            .event_time(|time| *time)
            .watermark(millis(0), Late::Fail)
            .window_all(tumbling(secs(1)))
            .count()
            .for_each(|window| sender.send(window.value).unwrap())
    });
    let (metrics, job) = (job.metrics(), job.spawn().unwrap());
    let next = || counts.recv_timeout(PATIENCE).unwrap();
    assert_eq!([next(), next()], [2, 1]);
    site.write("c", "2020\n2030\n3000\n");
    assert_eq!(next(), 3);
    wait_until(|| metrics.snapshot().sources[0].records == 7);
    assert_eq!(metrics.snapshot().sources[0].splits.len(), 3);
    job.drain();
    job.join().unwrap();
    assert_eq!(next(), 1);
}
