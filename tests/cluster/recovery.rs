//! Each result appears exactly once, whatever becomes of the processes and however many there are.

use crate::common::assert_mentions;
use crate::site::{
    ALONE, Event, Peer, Process, Shape, Site, TIMEOUT, csv_rows, events, json_lines, random, wait_for,
};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};
use streamflow::checkpoint::{Restarts, inspect};
use streamflow::prelude::*;

const THREE: Shape = Shape(&[1, 2, 1], Some(10));
const TWO: Shape = Shape(&[2, 1], Some(10));
const OUTPUTS: [&str; 4] = ["rolling.jsonl", "windows.jsonl", "totals.jsonl", "sum.jsonl"];

/// It has a source of each kind of division, and is slow for as long as the file `slow` is there.
fn job() -> impl Durable<Output = ()> {
    let dawdle = |_: &Event| thread::sleep(Duration::from_millis(2 * u64::from(Path::new("slow").exists())));
    pipeline!(move || {
        #![cluster]
        let lines = source(file("lines.jsonl").json::<Event>()).inspect(dawdle);
        let timed = lines.event_time(|e| e.time).watermark(millis(200), Late::Drop).key_by(|e| &e.key);
        timed.sum(|e| e.value).sink(file(OUTPUTS[0]).json());
        timed.window(tumbling(secs(5))).sum(|e| e.value).sink(file(OUTPUTS[1]).json());
        let folder =
            source(files("folder/*").json::<Event>()).event_time(|e| e.time).watermark(secs(1), Late::Fail);
        let rows =
            source(file("rows.csv").csv::<Event>()).event_time(|e| e.time).watermark(secs(1), Late::Fail);
        folder.union(rows).key_by(|e| &e.key).window(session(secs(1))).count().sink(file(OUTPUTS[2]).json());
        source(0..9000_u64)
            .key_by(|n| n % 100)
            .at_end()
            .sum(|n| *n)
            .at_end()
            .sum(|(key, sum)| key * sum)
            .sink(file(OUTPUTS[3]).json());
    })
}

/// The case is the milliseconds between checkpoints, and the restarts that are allowed.
fn serve(peer: &Peer) {
    let (every, restarts) = peer.case.split_once(' ').unwrap();
    let job = || peer.join(job()).checkpoint("checkpoints", millis(every.parse().unwrap()));
    peer.report(Restarts::at_most(restarts.parse().unwrap()).backoff(millis(20)).run(job));
}

/// A site whose job is slow, and what that should write.
fn prepare(case: &str) -> (Site, Vec<Vec<String>>) {
    let (mut site, mut random) = (Site::new(), random());
    site.write("lines.jsonl", json_lines(&events(&mut random, 9000, 400)));
    site.write("rows.csv", csv_rows(&events(&mut random, 4000, 400)));
    for (index, part) in events(&mut random, 4000, 400).chunks(300).enumerate() {
        site.write(&format!("folder/{index:02}.jsonl"), json_lines(part));
    }
    site.case = "10000 0".to_owned();
    site.run(ALONE);
    let expected = outputs(&site);
    fs::remove_dir_all(site.path("checkpoints")).unwrap();
    OUTPUTS.iter().for_each(|name| fs::remove_file(site.path(name)).unwrap());
    site.write("slow", "");
    site.case = case.to_owned();
    (site, expected)
}

/// The rolling sums are in the order of the input. Windows that close together are in any.
fn outputs(site: &Site) -> Vec<Vec<String>> {
    let lines =
        |name| fs::read_to_string(site.path(name)).unwrap().lines().map(str::to_owned).collect::<Vec<_>>();
    let mut outputs = OUTPUTS.map(lines);
    outputs[1..].iter_mut().for_each(|lines| lines.sort());
    outputs.into()
}

/// Returns at a random moment after a checkpoint that is further on than the last.
fn let_it_run(site: &Site, random: &mut fastrand::Rng) {
    let read = || inspect(site.path("checkpoints")).map_or(0, |contents| contents.parts[0].rows);
    let goal = read() + random.u64(100..400);
    wait_for("a checkpoint", || read() >= goal);
    thread::sleep(Duration::from_millis(random.u64(..40)));
}

fn finish(site: &Site, processes: Vec<Process>, expected: &[Vec<String>]) {
    fs::remove_file(site.path("slow")).unwrap();
    processes.into_iter().for_each(|process| drop(process.outcome().unwrap()));
    assert!(outputs(site) == expected, "the output differs from that of one process");
    let read: Vec<_> =
        inspect(site.path("checkpoints")).unwrap().parts[..4].iter().map(|part| part.rows).collect();
    assert_eq!(read, [9000, 4000, 4000, 9000]);
}

#[test]
fn a_job_is_restored_from_three_processes_to_two_to_one_and_back() {
    if let Some(peer) = Peer::here() {
        return serve(&peer);
    }
    let mut random = random();
    for case in ["30 0", "0 0"] {
        let (site, expected) = prepare(case);
        for shape in [THREE, TWO, Shape(&[1], Some(10)), THREE] {
            let mut processes = site.start(shape);
            let_it_run(&site, &mut random);
            let victim = random.usize(..processes.len());
            drop(processes.remove(victim));
            for survivor in processes {
                assert_mentions(
                    survivor.outcome().unwrap_err(),
                    &["Io", &format!("process {victim} ({}) is lost", site.hosts[victim])],
                );
            }
        }
        finish(&site, site.start(Shape(&[1, 1], None)), &expected);
    }
}

#[test]
fn peers_rejoin_after_one_is_killed_or_frozen() {
    if let Some(peer) = Peer::here() {
        return serve(&peer);
    }
    let ((site, expected), mut random) = (prepare("30 20"), random());
    let mut processes = site.start(THREE);
    for victim in [2, 0] {
        let_it_run(&site, &mut random);
        drop(processes.remove(victim));
        processes.insert(victim, site.start_one(THREE, victim));
    }
    let_it_run(&site, &mut random);
    let frozen = &processes[random.usize(..3)];
    frozen.signal("STOP");
    thread::sleep(TIMEOUT * 3 / 2);
    frozen.signal("CONT");
    let_it_run(&site, &mut random);
    finish(&site, processes, &expected);
}

#[test]
fn a_frozen_peer_is_named() {
    if let Some(peer) = Peer::here() {
        return serve(&peer);
    }
    let (site, expected) = prepare("30 0");
    let mut processes = site.start(THREE);
    let_it_run(&site, &mut random());
    let frozen = processes.remove(1);
    frozen.signal("STOP");
    for survivor in processes {
        assert_mentions(survivor.outcome().unwrap_err(), &["Timeout", "process 1 (", "silent for 3s"]);
    }
    frozen.signal("CONT");
    frozen.outcome().unwrap_err();
    finish(&site, site.start(Shape(&[1, 1], None)), &expected);
}

/// Two network namespaces with a cable between them.
struct Network([String; 2]);

fn ip(arguments: &str) -> bool {
    Command::new("ip").args(arguments.split(' ')).status().unwrap().success()
}

impl Network {
    fn new() -> Self {
        let network = Self([0, 1].map(|index| format!("streamflow-{}-{index}", std::process::id())));
        let [first, second] = &network.0;
        assert!(ip(&format!("netns add {first}")) && ip(&format!("netns add {second}")));
        assert!(ip(&format!("-n {first} link add cable type veth peer name cable netns {second}")));
        for (name, host) in network.0.iter().zip(1..) {
            assert!(ip(&format!("-n {name} address add 192.0.2.{host}/24 dev cable")));
            assert!(ip(&format!("-n {name} link set cable up")));
        }
        network
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.0.iter().for_each(|name| _ = ip(&format!("netns delete {name}")));
    }
}

#[test]
#[ignore = "it needs root and `ip`"]
fn peers_rejoin_after_their_link_is_cut() {
    if let Some(peer) = Peer::here() {
        return serve(&peer);
    }
    let ((mut site, expected), mut random, network) = (prepare("30 0"), random(), Network::new());
    site.hosts = vec!["192.0.2.1:7100".to_owned(), "192.0.2.2:7100".to_owned()];
    let cable = |state: &str| assert!(ip(&format!("-n {} link set cable {state}", network.0[1])));
    let start = |site: &Site| {
        Vec::from([0, 1].map(|index| {
            let mut command = Command::new("ip");
            command.args(["netns", "exec", &network.0[index]]).arg(env::current_exe().unwrap());
            site.start_as(command, TWO, index)
        }))
    };
    let processes = start(&site);
    let_it_run(&site, &mut random);
    cable("down");
    let cut = Instant::now();
    for (process, other) in processes.into_iter().zip([1, 0]) {
        let error = process.outcome().unwrap_err();
        eprintln!("after {:?}: {error}", cut.elapsed());
        assert_mentions(error, &[&format!("process {other} ("), "is lost"]);
    }
    cable("up");
    site.case = "30 20".to_owned();
    let processes = start(&site);
    let_it_run(&site, &mut random);
    cable("down");
    thread::sleep(TIMEOUT * 3 / 2);
    cable("up");
    let_it_run(&site, &mut random);
    finish(&site, processes, &expected);
}
