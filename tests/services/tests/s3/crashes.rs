//! A child that goes from Kafka to S3, with its checkpoints there too, is killed at random moments. So is the server.

use crate::kills::{Killer, child_threads, setting};
use crate::{joined, line};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;
use std::{env, thread};
use streamflow::prelude::*;
use streamflow::source::{Request, Status};
use streamflow_services::Server;
use streamflow_services::kafka::Mock;
use streamflow_services::s3::{at, contents, new_folder, open_uploads};

/// Their lines make more than one part of an upload.
const EVENTS: u32 = 12_000;

#[derive(Clone, Serialize, Deserialize)]
struct Event {
    id: u32,
    time: i64,
}

/// Gives nothing, but can make its job count as endless, whose objects are published at each checkpoint.
struct Endless;

impl Source for Endless {
    type Record = ();
    type Batch = Vec<()>;

    fn is_bounded(&self) -> bool {
        setting("IS_ENDLESS") == Some(0)
    }

    fn read(&mut self, _: &mut Vec<()>, _: &mut Request<'_>) -> Result<Status, streamflow::Error> {
        Ok(Status::End)
    }

    fn can_replay(&self) -> bool {
        true
    }
}

fn child(threads: usize) {
    let topic = kafka(env::var("BROKERS").unwrap(), "events").end_at_latest();
    let place = |path| at(&format!("{}/{path}", env::var("FOLDER").unwrap())).retry_for(minutes(2));
    let job = pipeline! {
        source(Endless).discard();
        let events = source(topic.json::<Event>())
            .inspect(|event| thread::sleep(Duration::from_millis((event.id % 4 == 0).into())))
            .event_time(|event| event.time)
            .watermark(millis(40), Late::Fail);
        events.map(|event| line(event.id)).sink(place("ids/part.txt").lines());
        events
            .key_by(|event| event.id % 3)
            .window(tumbling(millis(100)))
            .sum(|event| event.id)
            .map(|sum| (sum.key, format!("{} {} {}", sum.key, sum.start.as_millis(), sum.value)))
            .sink(place("sums/part.txt").partitioned().lines())
    };
    job.parallelism(threads).batch_size(50).checkpoint(place("checkpoints"), millis(10)).run().unwrap();
}

/// Kafka's partitions interleave as they like, so lines are compared in sorted order.
fn sorted(lines: impl Iterator<Item = impl ToString>) -> Vec<String> {
    let mut lines: Vec<_> = lines.map(|line| line.to_string()).collect();
    lines.sort();
    lines
}

/// Crashes the server once the job has read some of the events, and says how many.
fn interrupt(server: &mut Server, folder: &str, is_over: impl Fn() -> bool) -> Option<u64> {
    while !is_over() {
        let found = streamflow::checkpoint::inspect(at(&format!("{folder}/checkpoints")));
        if let Some(read) = found.ok().map(|found| found.parts[1].rows).filter(|&read| read > 2000) {
            server.kill();
            server.start();
            return Some(read);
        }
        thread::sleep(Duration::from_millis(50));
    }
    None
}

#[test]
fn a_job_and_a_server_that_are_killed_lose_and_repeat_no_row() {
    if let Some(threads) = child_threads() {
        return child(threads);
    }
    let (mut killer, mut server) = (Killer::seeded(), Server::take("s3"));
    for run in 0.. {
        let (is_endless, has_an_outage) = (run % 2 == 1, run % 4 >= 2);
        let (mock, folder, mut random) =
            (Mock::with_topics(&[("events", 5)]), new_folder(), killer.random.fork());
        let events: Vec<_> =
            (0..EVENTS).map(|id| Event { id, time: i64::from(id) + random.i64(0..40) }).collect();
        mock.fill(
            "events",
            events.iter().map(|event| (random.i32(0..5), serde_json::to_vec(event).unwrap())),
        );
        let mut sums = BTreeMap::<_, u32>::new();
        events
            .iter()
            .for_each(|event| *sums.entry((event.id % 3, event.time / 100 * 100)).or_default() += event.id);

        let brokers = &mock.brokers;
        let set_up = |child: &mut Command| {
            child
                .env("BROKERS", brokers)
                .env("FOLDER", &folder)
                .env("IS_ENDLESS", u8::from(is_endless).to_string());
        };
        let interrupted_at = thread::scope(|scope| {
            // A child runs the test that its parent's thread is named after.
            let thread = thread::Builder::new().name(thread::current().name().unwrap().to_owned());
            let killing = || killer.run_to_the_end(Duration::from_millis(500), set_up, || ());
            let killing = thread.spawn_scoped(scope, killing).unwrap();
            has_an_outage.then(|| interrupt(&mut server, &folder, || killing.is_finished())).flatten()
        });
        println!(
            "{} kills so far; endless: {is_endless}; server killed at row {interrupted_at:?}",
            killer.kills
        );

        let lines =
            |name| sorted(String::from_utf8(joined(contents(&format!("{folder}/{name}")))).unwrap().lines());
        let sums = sums.iter().map(|((key, start), sum)| format!("{key} {start} {sum}"));
        assert!(lines("ids") == sorted((0..EVENTS).map(line)), "the ids differ");
        assert!(lines("sums") == sorted(sums), "the sums differ");
        assert_eq!(interrupted_at.is_some_and(|read| read < EVENTS.into()), has_an_outage);
        assert_eq!(open_uploads(&format!("{folder}%2Fids")), 0);
        if run >= 3 && killer.has_done_enough() {
            break;
        }
    }
}
