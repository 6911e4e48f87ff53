//! A child that reads Kafka is killed at random moments, while brokers come and go. The cluster is the parent's.

use crate::kills::{Killer, child_threads, setting};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{env, fs};
use streamflow::prelude::*;
use streamflow_services::kafka::{Mock, before_spawning};

const EVENTS: i64 = 12_000;

#[derive(Clone, Serialize, Deserialize)]
struct Event {
    id: i64,
    time: i64,
}

/// Gives nothing, but makes its job count as endless, whose files are published at each checkpoint.
struct Endless;

impl Source for Endless {
    type Record = ();
    type Batch = Vec<()>;

    fn is_bounded(&self) -> bool {
        setting("IS_ENDLESS") == Some(0)
    }

    fn read(
        &mut self,
        _: &mut Vec<()>,
        _: &mut streamflow::source::Request<'_>,
    ) -> Result<streamflow::source::Status, streamflow::Error> {
        Ok(streamflow::source::Status::End)
    }

    fn can_replay(&self) -> bool {
        true
    }
}

fn child(threads: usize) {
    let place = kafka(env::var("BROKERS").unwrap(), "events").group("crashing").end_at_latest();
    let job = pipeline! {
        source(Endless).discard();
        let events = source(place.json::<Event>())
            .inspect(|event| {
                if event.id % 20 == 0 {
                    std::thread::sleep(Duration::from_millis(1));
                }
            })
            .event_time(|event| event.time)
            .watermark(millis(40), Late::Fail);
        events.map(|event| event.id).sink(file("ids.txt").lines());
        events
            .key_by(|event| event.id % 7)
            .window(tumbling(millis(100)))
            .sum(|event| event.id)
            .map(|sum| format!("{} {} {}", sum.key, sum.start.as_millis(), sum.value))
            .sink(file("sums.txt").lines())
    };
    job.parallelism(threads).checkpoint("checkpoints", millis(5)).run().unwrap();
}

/// Partitions interleave as they like, so lines are compared in sorted order.
fn sorted(lines: impl Iterator<Item = impl ToString>) -> Vec<String> {
    let mut lines: Vec<_> = lines.map(|line| line.to_string()).collect();
    lines.sort();
    lines
}

/// Takes some brokers down for up to half a second, again and again, until `is_over`.
fn disturb(mock: &Mock, random: &mut fastrand::Rng, is_over: impl Fn() -> bool) -> u32 {
    let pause = |millis| {
        let end = Instant::now() + Duration::from_millis(millis);
        while Instant::now() < end && !is_over() {
            std::thread::sleep(Duration::from_millis(5));
        }
    };
    let mut outages = 0;
    loop {
        pause(random.u64(300..1500));
        if is_over() {
            return outages;
        }
        (random.i32(1..=3)..=3).for_each(|broker| mock.take_down(broker));
        mock.cluster.partition_leader("events", random.i32(0..5), Some(random.i32(1..=3))).unwrap();
        pause(random.u64(..500));
        mock.come_up();
        outages += 1;
    }
}

#[test]
fn a_job_that_is_killed_loses_and_repeats_no_message() {
    if let Some(threads) = child_threads() {
        return child(threads);
    }
    let (mut killer, mut outages) = (Killer::seeded(), 0);
    while !killer.has_done_enough() || outages == 0 {
        for is_endless in [false, true] {
            let (mock, folder) = (Mock::with_topics(&[("events", 5)]), tempfile::tempdir().unwrap());
            let mut random = killer.random.fork();
            let events: Vec<_> = (0..EVENTS).map(|id| Event { id, time: id + random.i64(0..40) }).collect();
            mock.fill(
                "events",
                events.iter().map(|event| (random.i32(0..4), serde_json::to_vec(event).unwrap())),
            );
            let mut sums = BTreeMap::<_, i64>::new();
            events.iter().for_each(|event| {
                *sums.entry((event.id % 7, event.time / 100 * 100)).or_default() += event.id
            });

            let brokers = &mock.brokers;
            let set_up = |child: &mut std::process::Command| {
                before_spawning(child);
                child
                    .current_dir(&folder)
                    .env("BROKERS", brokers)
                    .env("IS_ENDLESS", u8::from(is_endless).to_string());
            };
            outages += std::thread::scope(|scope| {
                // A child runs the test that its parent's thread is named after.
                let thread =
                    std::thread::Builder::new().name(std::thread::current().name().unwrap().to_owned());
                let killing = || killer.run_to_the_end(Duration::from_millis(150), set_up, || ());
                let killing = thread.spawn_scoped(scope, killing).unwrap();
                disturb(&mock, &mut random, || killing.is_finished())
            });

            let lines = |name| sorted(fs::read_to_string(folder.path().join(name)).unwrap().lines());
            let sums = sums.iter().map(|((key, start), sum)| format!("{key} {start} {sum}"));
            assert!(lines("ids.txt") == sorted(0..EVENTS), "the ids differ after {} kills", killer.kills);
            assert!(lines("sums.txt") == sorted(sums), "the sums differ after {} kills", killer.kills);
        }
    }
    println!("{} kills and {outages} outages", killer.kills);
}
