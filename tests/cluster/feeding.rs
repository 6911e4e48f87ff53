//! Sources that process 0 reads alone.

use crate::common::assert_mentions;
use crate::site::{Peer, Shape, Site};
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::channel;
use std::time::Duration;
use std::{env, thread};
use streamflow::prelude::*;

const TWO: Shape = Shape(&[1, 1], None);

/// The case is the records in each process's `Vec`, and then those that process 1 is sent once the job is idle.
/// It reports how many records the sink has had, and how far at most the source was ahead of it.
fn serve(peer: &Peer) {
    let case: Vec<u64> = peer.case.split(' ').map(|number| number.parse().unwrap()).collect();
    let ((sender, receiver), index, strays) = (channel(), peer.cluster.index(), case[2]);
    if strays > 0 {
        thread::spawn(move || {
            thread::sleep(Duration::from_millis(300));
            (0..strays * index as u64).for_each(|n| _ = sender.send(n));
            thread::sleep(Duration::from_secs(60));
        });
    } else {
        drop(sender);
    }
    let (read, mut written, mut lead) = (AtomicU64::new(0), 0, 0);
    let job = pipeline! {
        #![cluster]
        let listed = source(Vec::from_iter(0..case[index])).inspect(|_| _ = read.fetch_add(1, Relaxed));
        listed.union(source(receiver)).union(source(stdin().lines()).map(|_| 0)).for_each(|_| {
            thread::sleep(Duration::from_millis(1));
            (lead, written) = (lead.max(read.load(Relaxed).saturating_sub(written)), written + 1);
        })
    };
    let outcome = peer.join(job).run();
    peer.report(outcome.map(|()| [written, lead]));
}

fn reading(input: impl Into<Stdio>) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.stdin(input);
    command
}

#[test]
fn records_that_only_another_process_has_stop_the_job() {
    if let Some(peer) = Peer::here() {
        return serve(&peer);
    }
    let mut site = Site::new();
    let (sent, differ) = ("process 1 has been sent input", "do not see the same input");
    for (case, typed, words) in [("0 0 1", "", sent), ("0 0 0", "a line\n", sent), ("3 4 0", "", differ)] {
        site.case = case.to_owned();
        let ((input, mut pipe), (endless, _open)) = (std::io::pipe().unwrap(), std::io::pipe().unwrap());
        pipe.write_all(typed.as_bytes()).unwrap();
        for process in [site.start_as(reading(endless), TWO, 0), site.start_as(reading(input), TWO, 1)] {
            assert_mentions(process.outcome().unwrap_err(), &["Setup", "`source` at", words]);
        }
    }
}

#[test]
fn a_slow_sink_keeps_epochs_short() {
    if let Some(peer) = Peer::here() {
        return serve(&peer);
    }
    let mut site = Site::new();
    site.case = "1000 0 0".to_owned();
    let processes = [0, 1].map(|index| site.start_as(reading(Stdio::null()), TWO, index));
    let [first, _] = processes.map(|process| process.outcome().unwrap());
    assert_eq!(first[0], 1000);
    assert!(first[1].as_u64().unwrap() < 300, "the source was {} records ahead", first[1]);
}
