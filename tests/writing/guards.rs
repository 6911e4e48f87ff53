//! Outputs that are refused, and pipes that close.

use crate::Folder;
use crate::common::assert_mentions;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{self, Command, Stdio};
use std::{env, fs};
use streamflow::prelude::*;
use streamflow::{Error, ErrorKind};

fn copy(input: &Path, first: &Path, second: &Path) -> Result<(), Error> {
    pipeline!({
        let lines = source(file(input).lines());
        lines.sink(file(first).lines());
        lines.sink(file(second).lines())
    })
    .run()
}

#[cfg(unix)]
#[test]
fn no_spelling_of_a_path_is_both_read_and_written_or_written_twice() {
    use std::os::unix::fs::symlink;
    let folder = Folder::new();
    fs::write(folder.at("a"), "precious\n").unwrap();
    fs::create_dir(folder.at("sub")).unwrap();
    fs::hard_link(folder.at("a"), folder.at("hard")).unwrap();
    for (to, link) in [("a", "soft"), ("new", "dangling"), (".", "here")] {
        symlink(to, folder.at(link)).unwrap();
    }
    let before = folder.files();
    let refusal = |[input, first, second]: [&str; 3]| {
        let error = copy(&folder.at(input), &folder.at(first), &folder.at(second)).unwrap_err();
        assert_eq!((error.kind(), folder.files()), (ErrorKind::Setup, before.clone()), "{error}");
        error
    };
    for same in ["a", "./a", "sub/../a", "hard", "soft", "here/a"] {
        assert_mentions(refusal(["a", "other", same]), &[same, "the job's own input"]);
        assert_mentions(refusal([same, "a", "other"]), &[same, "the job's own input"]);
    }
    for same in ["new", "sub/../new", "dangling", "here/new"] {
        assert_mentions(refusal(["a", "new", same]), &[same, "another sink"]);
    }
    copy(&folder.at("a"), "/dev/null".as_ref(), "/dev/null".as_ref()).unwrap();
}

#[test]
fn no_part_or_folder_goes_where_the_job_would_find_it() {
    fn run(input: &Path, sink: impl Sink<(u8, u8)>) -> Result<(), Error> {
        pipeline! { source(files(input).lines()).map(|_| (1, 2)).sink(sink) }.run()
    }
    let folder = Folder::new();
    fs::write(folder.at("a.json"), "1\n").unwrap();
    let out = |name| file(folder.at(name));
    for refused in [
        run(&folder.at("*.json"), out("b.json").json()),
        run(&folder.at("*.json"), out("b.json").roll_at_size(9).json()),
        run(&folder.at("**/*.json"), out("new/b.json").partitioned().json()),
    ] {
        assert_mentions(refused.unwrap_err(), &["where it would find its own output"]);
    }
    assert_eq!(fs::read_dir(folder.at("")).unwrap().count(), 1);
    run(&folder.at("*.json"), out("b.json").partitioned().json()).unwrap();
}

#[test]
fn the_file_of_a_key_is_not_the_input_of_an_inner_chain() {
    let folder = Folder::new();
    fs::create_dir(folder.at("a")).and_then(|()| fs::write(folder.at("a/log"), "b\na\n")).unwrap();
    let lines = pipeline! { source(file(folder.at("a/log")).lines()).map(String::from).into_source() };
    let job =
        pipeline! { source(lines).map(|line| (line, 1)).sink(file(folder.at("log")).partitioned().lines()) };
    assert_mentions(job.run().unwrap_err(), &["the job's own input", "a/log"]);
    assert_eq!((folder.names(), folder.text("a/log")), (vec!["a/log".to_owned()], "b\na\n".to_owned()));
}

#[test]
fn a_compression_that_cannot_be_written_is_refused() {
    let folder = Folder::new();
    fs::write(folder.at("in"), "a\n").unwrap();
    let error = copy(&folder.at("in"), &folder.at("out.bz2"), &folder.at("out")).unwrap_err();
    assert_mentions(error, &["out.bz2", "write `.gz`"]);
}

/// Runs again in a child process, whose output is read as far as `head` would.
#[test]
fn a_closed_pipe_ends_a_job_quietly_once_its_other_sinks_are_whole() {
    const JOB: &str = "STREAMFLOW_PIPED_JOB";
    if let Ok(job) = env::var(JOB) {
        match &*job {
            "print" => pipeline! { source(iter(0_u64..)).print() }.run().unwrap(),
            "stdout" => pipeline! { source([0_u64]).flat_map(|n| n..).sink(stdout().csv()) }.run().unwrap(),
            path => pipeline!({
                let numbers = source(0..200_000_u64);
                numbers.print();
                numbers.at_end().count().sink(file(path).lines())
            })
            .run()
            .unwrap(),
        }
        process::exit(0);
    }
    let folder = Folder::new();
    for job in ["print", "stdout", folder.at("count").to_str().unwrap()] {
        let mut child = Command::new(env::current_exe().unwrap());
        child.args(["a_closed_pipe_ends_a_job", "--nocapture"]).env(JOB, job);
        let mut child = child.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        assert!(BufReader::new(child.stdout.take().unwrap()).lines().any(|line| line.unwrap() == "9"));
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""), "{job}");
    }
    assert_eq!(folder.text("count"), "200000\n");
}

#[test]
fn a_finished_job_is_refused_another_path_unless_its_output_has_moved_there() {
    let folder = Folder::new();
    let run = |name| {
        let job = pipeline! { source(0..3).sink(file(folder.at(name)).lines()) };
        job.checkpoint(folder.at("checkpoints"), hours(1)).run()
    };
    run("first").unwrap();
    assert_mentions(run("second").unwrap_err(), &["had finished", "first", "drop_state"]);
    fs::rename(folder.at("first"), folder.at("second")).unwrap();
    run("second").unwrap();
}
