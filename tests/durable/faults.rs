//! A disk that fails or damages a file leads to the right output or to a clear error.

use crate::Event;
use crate::common::kills::as_child;
use crate::common::lives::scratch;
use crate::site::{Site, child_job, is_hidden, job};
use std::process::Command;
use streamflow::prelude::*;
use streamflow::{Error, ErrorKind};

fn run(site: &Site, stop_at: i64) -> Result<(), Error> {
    let fail = move |event: &Event| assert!(event.time < stop_at, "the job is interrupted");
    let job = job(site.path(), site.is_endless, fail).parallelism(1).batch_size(100);
    job.checkpoint(site.path().join("checkpoints"), millis(0)).run()
}

#[test]
fn a_damaged_file_is_noticed_or_harmless() {
    let mut random = fastrand::Rng::with_seed(1);
    for is_endless in [false, true] {
        let site = Site::new(scratch(), (1, 2_500), is_endless);
        assert_eq!(run(&site, 2_300).unwrap_err().kind(), ErrorKind::Panic);
        let (mut sound, mut refusals) = (site.files("output"), 0);
        sound.extend(site.files("checkpoints"));
        // What has been published is the user's.
        let is_ours =
            |path: &&std::path::PathBuf| is_hidden(path) || !path.parent().unwrap().ends_with("output");
        for (path, damage) in sound.keys().filter(is_ours).flat_map(|path| (0..7).map(move |n| (path, n))) {
            let mut files = sound.clone();
            let bytes = files.get_mut(path).unwrap();
            match (damage, random.usize(..bytes.len().max(1))) {
                (0, _) => drop(files.remove(path)),
                (1 | 2, place) => bytes.truncate(place),
                (_, place) => {
                    bytes.iter_mut().skip(place).take(1).for_each(|byte| *byte ^= 1 << random.u8(..8))
                }
            }
            site.reset(&files);
            match run(&site, i64::MAX) {
                Ok(()) => assert!(site.is_complete(), "{path:?} was damaged in way {damage}"),
                Err(error) => {
                    refusals += 1;
                    assert_eq!(error.kind(), ErrorKind::Checkpoint, "{error}");
                    assert!(site.is_right_so_far(), "{error}");
                }
            }
        }
        assert!(refusals > 0);
    }
}

/// Whether the `n`th `call` of some thread was reached, and so failed with `errno`.
fn run_with_fault(site: &Site, call: &str, errno: &str, n: usize) -> bool {
    let (mut strace, log) = (Command::new("strace"), site.path().join("calls.log"));
    strace.args(["-f", "-qq", "--seccomp-bpf", "-e", &format!("trace={call}"), "-o"]).arg(&log);
    strace
        .args(["-e", &format!("inject={call}:error={errno}:when={n}")])
        .arg(std::env::current_exe().unwrap());
    site.send(as_child(&mut strace, 1));
    let outcome = strace.output().expect("strace is installed");
    let (log, message) = (std::fs::read_to_string(log).unwrap(), String::from_utf8_lossy(&outcome.stderr));
    assert!(site.is_right_so_far(), "{call} {n}: {message}");
    // The test harness writes too, and may be the one to fail.
    if outcome.status.code() == Some(3) {
        let names_a_file = ["output", "checkpoints"].iter().any(|folder| message.contains(folder));
        assert!(names_a_file && message.contains("os error"), "{call} {n}: {message}");
    }
    log.contains("(INJECTED)")
}

#[test]
#[ignore = "needs strace"]
fn each_file_operation_may_fail() {
    if let Some(job) = child_job(|_| ()) {
        if let Err(error) = job.batch_size(60).checkpoint("checkpoints", millis(0)).run() {
            eprintln!("{error}");
            std::process::exit(3);
        }
        return;
    }
    let full = ["write", "copy_file_range", "ftruncate"].map(|call| (call, "ENOSPC"));
    let broken =
        ["fsync", "fdatasync", "rename", "renameat", "renameat2", "unlink"].map(|call| (call, "EIO"));
    let mut faults = 0;
    for is_endless in [false, true] {
        let site = Site::new(scratch(), (2, 200), is_endless);
        for (call, errno) in full.into_iter().chain(broken) {
            for n in 1.. {
                site.reset(&Default::default());
                if !run_with_fault(&site, call, errno, n) {
                    break;
                }
                // The second time, it is recovery that fails.
                faults += 1 + usize::from(run_with_fault(&site, call, errno, n));
                run(&site, i64::MAX).unwrap();
                assert!(site.is_complete(), "{call} {n}: {:?}", site.files("output").keys());
            }
        }
    }
    println!("{faults} faults");
    assert!(faults > 50);
}
