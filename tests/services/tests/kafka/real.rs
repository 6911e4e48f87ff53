//! What the mock cannot show. These need a throw-away cluster, in which they create topics and leave them:
//!
//! ```sh
//! KAFKA_BROKERS=host:9092 cargo test -p streamflow-services --features kafka --test kafka real -- --ignored
//! ```

use crate::kills::{Killer, child_threads};
use crate::{all, follow, read, stop};
use rdkafka::admin::{AdminClient, AdminOptions, NewPartitions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use std::env;
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use streamflow::prelude::*;
use streamflow_services::kafka::{config, flush, producer, values, wait_until};

const TIMEOUT: Duration = Duration::from_secs(30);

fn brokers() -> String {
    env::var("KAFKA_BROKERS").expect("KAFKA_BROKERS names the cluster to test against")
}

fn finish<T>(future: impl Future<Output = T>) -> T {
    let (mut future, mut outcome) = (std::pin::pin!(future), Poll::Pending);
    wait_until("the cluster answers", || {
        outcome = future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        outcome.is_ready()
    });
    let Poll::Ready(outcome) = outcome else { unreachable!() };
    outcome
}

fn admin() -> AdminClient<DefaultClientContext> {
    config(&brokers()).create().unwrap()
}

fn new_topic(partitions: i32) -> String {
    let name = format!("streamflow-test-{:016x}", fastrand::u64(..));
    // The tests' timestamps are in 1970.
    let topic = NewTopic::new(&name, partitions, TopicReplication::Fixed(-1)).set("retention.ms", "-1");
    finish(admin().create_topics([&topic], &AdminOptions::new())).unwrap().remove(0).unwrap();
    name
}

/// Each number has itself as its timestamp.
fn send(producer: &BaseProducer, topic: &str, partition: i32, range: std::ops::Range<i32>) {
    for number in range {
        let value = number.to_string();
        let record = BaseRecord::<(), _>::to(topic).partition(partition).timestamp(number.into());
        producer.send(record.payload(&value)).unwrap();
    }
    flush(producer);
}

#[test]
#[ignore = "needs KAFKA_BROKERS"]
fn a_sink_that_is_killed_writes_each_message_once() {
    if let Some(threads) = child_threads() {
        let job = pipeline! {
            source(0..20_000)
                .inspect(|number| std::thread::sleep(Duration::from_millis(u64::from(number % 5 == 0))))
                .sink(kafka(brokers(), env::var("TOPIC").unwrap()).json())
        };
        return job.parallelism(threads).checkpoint("checkpoints", millis(20)).run().unwrap();
    }
    let mut killer = Killer::seeded();
    while !killer.has_done_enough() {
        let (topic, folder) = (new_topic(3), tempfile::tempdir().unwrap());
        let set_up = |child: &mut std::process::Command| _ = child.current_dir(&folder).env("TOPIC", &topic);
        killer.run_to_the_end(Duration::from_secs(1), set_up, || ());
        // A commit is answered before its markers have reached the partitions.
        wait_until("all messages are visible", || values(&brokers(), &topic).len() >= 20_000);
        assert!(read(kafka(brokers(), topic)).unwrap() == all(0..20_000), "after {} kills", killer.kills);
    }
}

#[test]
#[ignore = "needs KAFKA_BROKERS"]
fn a_backfill_passes_over_aborted_messages_and_ends_on_a_marker() {
    let topic = new_topic(1);
    let producer: BaseProducer = config(&brokers()).set("transactional.id", &topic).create().unwrap();
    producer.init_transactions(TIMEOUT).unwrap();
    for (range, commits) in [(1..10, true), (100..110, false), (10..20, true), (110..120, false)] {
        producer.begin_transaction().unwrap();
        send(&producer, &topic, 0, range);
        if commits { producer.commit_transaction(TIMEOUT) } else { producer.abort_transaction(TIMEOUT) }
            .unwrap();
    }
    assert_eq!(read(kafka(brokers(), topic)).unwrap(), all(1..20));
}

#[test]
#[ignore = "needs KAFKA_BROKERS"]
fn a_source_starts_and_ends_at_times() {
    let (topic, at) = (new_topic(2), Timestamp::from_millis);
    send(&producer(&brokers()), &topic, 0, 1..100);
    let job =
        pipeline! { source(kafka(brokers(), topic).start_at(at(20)).end_at(at(30)).json::<i32>()).collect() };
    assert_eq!(job.run().unwrap(), all(20..30));
}

#[test]
#[ignore = "needs KAFKA_BROKERS"]
fn a_partition_that_is_added_is_read() {
    let topic = new_topic(1);
    let (job, seen) = follow(kafka(brokers(), &topic).discover_every(millis(200)));
    let growth = NewPartitions::new(&topic, 2);
    finish(admin().create_partitions([&growth], &AdminOptions::new())).unwrap().remove(0).unwrap();
    std::thread::sleep(Duration::from_secs(2));
    send(&producer(&brokers()), &topic, 1, 1..10);
    seen.wait_for(9);
    stop(job);
    assert_eq!(seen.sorted(), all(1..10));
}
