//! A log that grows and is rotated, while the job runs and while it is down.

use crate::common::assert_mentions;
use crate::site::{PATIENCE, Running, Site, numbers, utf_16};
use std::io::Write;
use std::time::Duration;
use streamflow::prelude::*;
use streamflow::{Error, ErrorKind};

const LOG: &str = "app.log";

fn try_follow(site: &Site) -> Result<Running, Error> {
    Running::start(file(site.path(LOG)).follow().lines(), &site.checkpoints())
}

fn follow(site: &Site) -> Running {
    try_follow(site).unwrap()
}

/// Rotates as logrotate does, with `delaycompress` if it is to `compress`.
fn rotate(site: &Site, copies: bool, compresses: bool) {
    if compresses && site.path("app.log.1").exists() {
        site.compress("app.log.1");
    }
    for (number, ending) in (1..30).rev().flat_map(|number| [(number, ""), (number, ".gz")]) {
        if site.path(&format!("{LOG}.{number}{ending}")).exists() {
            site.rename(&format!("{LOG}.{number}{ending}"), &format!("{LOG}.{}{ending}", number + 1));
        }
    }
    if copies { site.copy_and_truncate(LOG, "app.log.1") } else { site.rename(LOG, "app.log.1") }
}

#[test]
fn a_line_is_given_when_it_is_whole() {
    let site = Site::with(&[(LOG, "one\ntw"), ("app.log.1", "history\n"), ("app-2.log", "other\n")]);
    let job = follow(&site);
    job.expect("one");
    job.expect_nothing();
    job.stop();
    let job = follow(&site);
    site.append(LOG, "o\r");
    job.expect_nothing();
    site.append(LOG, "\nthree\n");
    job.expect("two three");
    job.stop();
}

#[test]
fn a_missing_log_is_an_error() {
    assert_mentions(
        try_follow(&Site::new()).map_or_else(|error| error, Running::failure),
        &[LOG, "no such file"],
    );
}

#[test]
fn a_writer_may_go_on_in_a_file_that_has_been_renamed_or_deleted() {
    for name in [Some("app.log.1"), Some("anything"), None] {
        let site = Site::with(&[(LOG, "one\n")]);
        let mut writer = std::fs::File::options().append(true).open(site.path(LOG)).unwrap();
        let job = follow(&site);
        job.expect("one");
        name.map_or_else(|| site.remove(LOG), |name| site.rename(LOG, name));
        site.write(LOG, "");
        job.expect_nothing();
        writer.write_all(b"two\n").unwrap();
        site.append(LOG, "three\n");
        job.expect("two three");
        job.stop();
    }
}

#[test]
fn a_line_that_copy_and_truncate_cuts_in_two_is_joined() {
    let site = Site::with(&[(LOG, "one\ntw")]);
    let job = follow(&site);
    job.expect("one");
    site.copy_and_truncate(LOG, "app.log.1");
    job.expect_nothing();
    site.append(LOG, "o\nthree\n");
    job.expect("two three");
    job.stop();
}

#[test]
fn a_copy_that_lacks_the_last_lines_is_not_read_again() {
    let site = Site::with(&[(LOG, "one\n")]);
    let job = follow(&site);
    job.expect("one");
    site.write("app.log.1", "one\n");
    site.append(LOG, "two\n");
    job.expect("two");
    site.write(LOG, "three\n");
    job.expect("three");
    job.expect_nothing();
    job.stop();
}

#[test]
fn a_truncation_is_noticed_whatever_is_written_after_it() {
    let site = Site::with(&[(LOG, "one\n")]);
    let job = follow(&site);
    job.expect("one");
    site.write(LOG, "longer\nthan\nbefore\n");
    job.expect("longer than before");
    // A writer that does not append goes on at its old offset.
    site.write(LOG, "\0".repeat(19) + "sparse\n");
    job.expect("sparse");
    job.stop();
}

#[test]
fn a_log_in_utf_16_is_followed() {
    let bytes = utf_16("\u{FEFF}één\n😀\n", u16::to_le_bytes);
    let site = Site::new();
    site.write(LOG, &bytes[..13]);
    let job = follow(&site);
    job.expect("één");
    job.stop();
    let job = follow(&site);
    job.expect_nothing();
    site.append(LOG, &bytes[13..]);
    job.expect("😀");
    job.stop();
}

#[test]
fn csv_keeps_its_header_through_a_truncation() {
    let site = Site::with(&[(LOG, "name,size\n\"a\n")]);
    let (path, (sender, rows)) = (site.path(LOG), crossbeam::channel::unbounded());
    let job = pipeline!(move || {
        source(file(&path).follow().csv::<(String, u8)>()).for_each(|row| sender.send(row).unwrap())
    });
    let job = job.spawn().unwrap();
    let expect = |name: &str, size| assert_eq!(rows.recv_timeout(PATIENCE), Ok((name.to_owned(), size)));
    std::thread::sleep(Duration::from_millis(150));
    site.append(LOG, "b\",1\n");
    expect("a\nb", 1);
    rotate(&site, true, false);
    site.append(LOG, "c,2\n");
    expect("c", 2);
    rotate(&site, false, false);
    site.append(LOG, "name,size\nd,3\n");
    expect("d", 3);
    job.stop();
    job.join().unwrap();
}

#[test]
fn what_cannot_be_found_after_a_restart_is_an_error_unless_it_may_be_skipped() {
    for rewritten in ["", "other lines, which go past the old offset\n"] {
        let site = Site::with(&[(LOG, "one\n")]);
        let job = follow(&site);
        job.expect("one");
        job.stop();
        site.write(LOG, rewritten);
        let error = try_follow(&site).map_or_else(|error| error, Running::failure);
        assert_eq!(error.kind(), ErrorKind::Checkpoint);
        assert_mentions(error, &[LOG, "while the job was down", "skip_lost_files"]);
        site.write(LOG, "new\n");
        let job =
            Running::start(file(site.path(LOG)).follow().skip_lost_files().lines(), &site.checkpoints())
                .unwrap();
        job.expect("new");
        job.stop();
    }
}

#[test]
fn files_that_start_with_the_same_banner_are_told_apart() {
    for copies in [false, true] {
        let banner = "#\n".repeat(3000);
        let site = Site::with(&[(LOG, &format!("{banner}one\n"))]);
        let job = follow(&site);
        job.expect(&format!("{banner}one"));
        job.stop();
        for line in ["two", "three"] {
            rotate(&site, copies, false);
            site.append(LOG, format!("{banner}{line}\n"));
        }
        let job = follow(&site);
        job.expect(&format!("{banner}two {banner}three"));
        job.expect_nothing();
        job.stop();
    }
}

#[test]
fn a_pattern_follows_several_logs_and_reads_the_history_that_it_matches() {
    let site = Site::with(&[("a.log.1", "a1\n"), ("a.log", "a2\n")]);
    let job = Running::start(files(site.path("*.log*")).follow().lines(), &site.checkpoints()).unwrap();
    job.expect("a1 a2");
    site.write("b.log", "b1\n");
    job.expect("b1");
    site.rename("b.log", "b.log.1");
    site.compress("b.log.1");
    site.write("b.log", "b2\n");
    job.expect("b2");
    job.expect_nothing();
    job.stop();
}

/// `STREAMFLOW_FUZZ=10` makes the seeds ten times as many.
#[test]
fn any_mix_of_rotations_and_restarts_gives_each_line_once_and_in_order() {
    let history = |seed: u64| {
        let (mut random, site) = (fastrand::Rng::with_seed(seed), Site::with(&[(LOG, "0\n")]));
        let (copies, compresses, mut count) = (seed & 1 == 0, seed & 2 == 0, 1);
        let (mut job, mut seen) = (Some(follow(&site)), Vec::new());
        for _ in 0..40 {
            match (random.u8(..8), job.take()) {
                (0, Some(running)) => {
                    running.job.stop();
                    running.job.join().unwrap_or_else(|error| panic!("seed {seed}: {error}"));
                    seen.extend(running.lines.try_iter());
                }
                (0 | 1, None) => job = Some(follow(&site)),
                (action, running) => {
                    job = running;
                    if action < 4 {
                        rotate(&site, copies, compresses);
                    }
                    let size = random.choice([1, 5, 2000]).unwrap();
                    site.append(LOG, numbers(count..count + size));
                    count += size;
                }
            }
            std::thread::sleep(Duration::from_millis(random.choice([0, 0, 10, 110]).unwrap()));
        }
        let job = job.unwrap_or_else(|| follow(&site));
        let rest = std::iter::from_fn(|| job.lines.recv_timeout(PATIENCE).ok());
        let all = seen.into_iter().chain(rest).map(Some).chain([None]);
        if let Some((expected, line)) = (0..count).zip(all).find(|(it, line)| *line != Some(it.to_string())) {
            job.job.stop();
            panic!("seed {seed}: {line:?} came for {expected}; {:?}", job.job.join());
        }
        job.expect_nothing();
        job.stop();
    };
    for round in 0..crate::common::kills::setting("STREAMFLOW_FUZZ").unwrap_or(1) {
        std::thread::scope(|scope| {
            (0..16).for_each(|seed| _ = scope.spawn(move || history(16 * round + seed)))
        });
    }
}
