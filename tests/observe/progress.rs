//! The progress bar draws on a terminal, and nowhere else.

use crate::{IS_THE_CHILD, assert_mentions, is_the_child, run_alone};
use std::process::Command;
use streamflow::JobOptions;
use streamflow::prelude::*;

/// Runs one test with a terminal, which util-linux's `script` provides, and returns what it wrote there.
fn run_on_a_terminal(test: &str) -> String {
    let mut script = Command::new("script");
    script.args(["--quiet", "--return", "--command", r#""$TESTS" "$TEST" --exact --nocapture"#, "/dev/null"]);
    script.env("TESTS", std::env::current_exe().unwrap()).env("TEST", test).env(IS_THE_CHILD, "1");
    let output = script.env("TERM", "xterm").env("SHELL", "/bin/sh").output().expect("`script` is installed");
    let screen = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && screen.contains("1 passed"), "{screen}");
    screen
}

#[test]
fn it_says_how_each_job_ended_but_only_on_a_terminal() {
    const NAME: &str = "progress::it_says_how_each_job_ended_but_only_on_a_terminal";
    if is_the_child() {
        pipeline! { source(0..5000).discard() }.progress_bar().progress_bar().run().unwrap();
        let failing = pipeline! { source(0..1024).try_map(u8::try_from).discard() };
        failing.progress_bar().parallelism(1).batch_size(1).run().unwrap_err();
        let off: JobOptions = toml::from_str("progress-bar = false").unwrap();
        pipeline! { source(0..777).discard() }.progress_bar().options(&off).run().unwrap();
        return;
    }
    assert_eq!(run_alone(NAME), "");
    let screen = run_on_a_terminal(NAME);
    assert_mentions(&screen, &["finished: 5,000 records in ", "failed at 25%: 25"]);
    assert_eq!(screen.matches("finished: ").count(), 1, "{screen}");
}

#[test]
fn it_is_a_bar_if_the_size_is_known_and_a_spinner_if_not() {
    if is_the_child() {
        // An open job reports when it is asked to, whatever the speed of the machine.
        let mut job = pipeline! { source(input::<u8>()).discard() }.progress_bar().open().unwrap();
        job.push_all(0..7).unwrap();
        job.snapshot();
        job.finish().unwrap();
        let outlast_a_report = |_: &u8| std::thread::sleep(std::time::Duration::from_millis(150));
        let job = pipeline! { source(0..4_u8).inspect(outlast_a_report).discard() };
        return job.progress_bar().parallelism(1).batch_size(1).run().unwrap();
    }
    let screen = run_on_a_terminal("progress::it_is_a_bar_if_the_size_is_known_and_a_spinner_if_not");
    let frame = |part: &str| screen.split('\r').find(|frame| frame.contains(part)).expect(&screen);
    assert!(frame(" 7 records  ").contains("/s") && !frame(" 7 records  ").contains("left"), "{screen}");
    assert_mentions(frame(" 50%  2 records  "), &["━", "/s", " left"]);
}
