//! A failure on one process stops all, and what cannot work is refused before any input is read.

use crate::common::assert_mentions;
use crate::site::{ALONE, Event, Peer, SECRET, SHAPES, Shape, Site, events, json_lines, random, wait_for};
use std::io::Write;
use std::net::TcpStream;
use std::process::Command;
use std::{env, fs};
use streamflow::prelude::*;

const TWO: Shape = Shape(&[1, 1], None);

/// The case is the size of the windows. `INPUT` names another file, and `WAIT` the seconds to wait for peers.
fn serve(peer: &Peer) {
    let size = millis(peer.case.parse().unwrap());
    let job = pipeline! {
        #![cluster]
        source(file(env::var("INPUT").unwrap_or("events.jsonl".into())).json::<Event>())
            .try_map(|e| if e.value == -1 { Err("a negative value") } else { Ok(e) })
            .inspect(|e| assert!(e.value != -2, "a very negative value"))
            .event_time(|e| e.time)
            .watermark(secs(1), Late::Fail)
            .key_by(|e| &e.key)
            .window(tumbling(size))
            .count()
            .sink(file("counts.csv").csv())
    };
    let wait = env::var("WAIT").map_or(60, |wait| wait.parse().unwrap());
    peer.report(peer.join(job).cluster(&peer.cluster.clone().connect_timeout(secs(wait))).run());
}

fn site() -> (Site, Vec<Event>) {
    let (mut site, events) = (Site::new(), events(&mut random(), 3000, 0));
    site.write("events.jsonl", json_lines(&events));
    site.case = "1000".to_owned();
    (site, events)
}

fn with(settings: &[(&str, &str)]) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.envs(settings.iter().copied());
    command
}

#[test]
fn every_process_gives_the_error_of_one_process() {
    if let Some(peer) = Peer::here() {
        std::panic::set_hook(Box::new(|_| {}));
        return serve(&peer);
    }
    let ((site, events), mut random) = (site(), random());
    let line = |time, value| format!(r#"{{"key":"odd","time":{time},"value":{value}}}"#);
    for odd in ["{not json".to_owned(), line(0, -1), line(0, -2), line(0, 0)] {
        let (before, after) = events.split_at(random.usize(1000..2000));
        site.write("events.jsonl", format!("{}\n{odd}\n{}", json_lines(before), json_lines(after)));
        let alone = site.outcomes(ALONE).remove(0).unwrap_err();
        let (kind, text) = alone.split_once(": ").unwrap();
        for outcome in SHAPES.into_iter().flat_map(|shape| site.outcomes(shape)) {
            assert_mentions(outcome.unwrap_err(), &[kind, text]);
        }
        assert!(!site.path("counts.csv").exists());
    }
}

#[test]
fn peers_that_differ_are_refused() {
    if let Some(peer) = Peer::here() {
        return serve(&peer);
    }
    let (site, events) = site();
    site.write("other.jsonl", json_lines(&events[1..]));
    let more_hosts = site.hosts.join(",");
    let cases: [(&[_], &[_]); 4] = [
        (&[("CASE", "2000")], &["Setup", "do not run the same job", "a window"]),
        (&[("INPUT", "other.jsonl")], &["Setup", "`source` at", "do not see the same input"]),
        (&[("INPUT", "missing.jsonl")], &["Io", "cannot read missing.jsonl"]),
        (&[("STREAMFLOW_HOSTS", &more_hosts)], &["Setup", "another list of hosts"]),
    ];
    for (difference, words) in cases {
        let processes = [site.start_one(TWO, 0), site.start_as(with(difference), TWO, 1)];
        processes.into_iter().for_each(|process| assert_mentions(process.outcome().unwrap_err(), words));
        assert!(!site.path("counts.csv").exists());
    }
    let stranger = with(&[("WAIT", "3"), ("STREAMFLOW_SECRET", "another secret, as long")]);
    let processes = [site.start_as(with(&[("WAIT", "3")]), TWO, 0), site.start_as(stranger, TWO, 1)];
    let [first, _] = processes.map(|process| process.outcome().unwrap_err());
    assert_mentions(&first, &["Timeout", "process 1 (", "another secret"]);
    assert!(!first.contains(SECRET));
}

#[test]
fn stray_connections_do_not_stop_a_job() {
    if let Some(peer) = Peer::here() {
        return serve(&peer);
    }
    let ((site, _), mut random) = (site(), random());
    let first = site.start_one(TWO, 0);
    wait_for("process 0 to listen", || TcpStream::connect(&site.hosts[0]).is_ok());
    let stray = |size| {
        let mut stray = TcpStream::connect(&site.hosts[0]).unwrap();
        let _may_have_been_dropped = stray.write_all(&Vec::from_iter((0..size).map(|_| random.u8(..))));
        stray
    };
    let _strays: Vec<_> = [0, 1, 50, 70_000].into_iter().cycle().take(100).map(stray).collect();
    [site.start_one(TWO, 1), first].into_iter().for_each(|process| drop(process.outcome().unwrap()));
    let rows = || fs::read_to_string(site.path("counts.csv")).unwrap().lines().count();
    let written = rows();
    site.run(ALONE);
    assert_eq!(written, rows());
}

#[test]
fn a_job_that_cannot_join_says_so_before_it_connects() {
    let cluster = Cluster::new(Site::new().hosts, 0, SECRET);
    let plain = || pipeline! { source(0..3).collect() }.cluster(&cluster);
    assert_mentions(plain().run().unwrap_err(), &["does not start with `#![cluster]`"]);
    assert_mentions(plain().open().err().unwrap(), &["cannot be opened"]);
}
