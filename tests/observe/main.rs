//! A job's options, and the ways to watch it: events, the progress bar, the `metrics` crate and the status page.
//!
//! The page itself is tested in a browser, by the `browser` target.

#[path = "../common/mod.rs"]
mod common;
mod events;
mod named_split;
mod options;
#[cfg(target_os = "linux")]
mod progress;
mod recording;
mod status;

use common::assert_mentions;
use std::time::{Duration, Instant};

const IS_THE_CHILD: &str = "IS_THE_CHILD";

/// Whether a test has started this process, to have its stderr or its threads to itself.
fn is_the_child() -> bool {
    std::env::var_os(IS_THE_CHILD).is_some()
}

/// Runs one test in a process of its own, and returns its stderr.
fn run_alone(test: &str) -> String {
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let output = child.args([test, "--exact", "--nocapture"]).env(IS_THE_CHILD, "1").output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(stdout.contains("ok. 1 passed"), "{stdout}{stderr}");
    stderr
}

#[track_caller]
fn eventually(mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}
