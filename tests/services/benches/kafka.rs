//! The Kafka connector beside the bare client, on the mock cluster, from making the client to the last message.
//!
//! `cargo bench -p streamflow-services --features kafka --bench kafka [-- read|parse|write|idle]`

use rdkafka::bindings as c;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{Message, Offset, TopicPartitionList};
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};
use std::{mem, ptr, slice};
use streamflow::prelude::*;
use streamflow_services::kafka::{Mock, config, flush};

/// As many as the mock keeps.
const PARTITIONS: i32 = 48;
const MESSAGES: i64 = PARTITIONS as i64 * 50_000;
const BATCH: usize = 1000;
const ROUNDS: usize = 5;

#[derive(Serialize, Deserialize)]
struct Order<'a> {
    id: i64,
    customer: &'a str,
    cents: i64,
    time: i64,
}

fn order(id: i64, customers: &[String]) -> Order<'_> {
    let customer = &customers[id as usize % customers.len()];
    Order { id, customer, cents: id % 9973, time: 1_700_000_000_000 + id }
}

fn consumer(brokers: &str) -> BaseConsumer {
    let mut config = config(brokers);
    config
        .set("group.id", "bench")
        .set("enable.auto.commit", "false")
        .set("enable.auto.offset.store", "false");
    // By default, a consumer that has once had a full queue rests for a second.
    let consumer: BaseConsumer =
        config.set("fetch.queue.backoff.ms", "1").set("fetch.wait.max.ms", "10").create().unwrap();
    let mut list = TopicPartitionList::new();
    list.add_partition_range("orders", 0, PARTITIONS - 1);
    list.set_all_offsets(Offset::Offset(0)).unwrap();
    consumer.assign(&list).unwrap();
    consumer
}

/// Closing a consumer is not timed, since it sleeps.
fn close(consumer: BaseConsumer) {
    std::thread::spawn(|| drop(consumer));
}

fn poll_each(brokers: &str, measure: impl Fn(&[u8]) -> i64) -> i64 {
    let consumer = consumer(brokers);
    let messages = consumer.iter().take(MESSAGES as usize);
    let sum = messages.map(|message| measure(message.unwrap().payload().unwrap())).sum();
    close(consumer);
    sum
}

fn consume_batches(brokers: &str, measure: impl Fn(&[u8]) -> i64) -> i64 {
    let (consumer, mut batch) = (consumer(brokers), [ptr::null_mut(); BATCH]);
    let (mut left, mut sum) = (MESSAGES as usize, 0);
    // SAFETY: the consumer outlives the queue and the messages, each of which is read and then destroyed once.
    unsafe {
        let queue = c::rd_kafka_queue_get_consumer(consumer.client().native_ptr());
        while left > 0 {
            let count =
                c::rd_kafka_consume_batch_queue(queue, 10, batch.as_mut_ptr(), BATCH.min(left)) as usize;
            for &message in &batch[..count] {
                assert_eq!((*message).err as i32, 0);
                sum += measure(slice::from_raw_parts((*message).payload.cast(), (*message).len));
                c::rd_kafka_message_destroy(message);
            }
            left -= count;
        }
        c::rd_kafka_queue_destroy(queue);
    }
    close(consumer);
    sum
}

/// With the same guarantees as the sink.
fn producer(brokers: &str) -> BaseProducer {
    let mut config = config(brokers);
    config.set("enable.idempotence", "true").set("partitioner", "murmur2_random");
    config
        .set("delivery.report.only.error", "true")
        .set("queue.buffering.max.messages", "0")
        .create()
        .unwrap()
}

/// A producer that runs far ahead is slower, since its messages leave the cache.
fn keep_pace(producer: &BaseProducer) {
    while producer.in_flight_count() > 30_000 {
        producer.poll(Duration::from_millis(1));
    }
}

fn send_each(brokers: &str, customers: &[String]) -> i64 {
    let (producer, mut value) = (producer(brokers), Vec::new());
    producer.client().fetch_metadata(Some("out"), None).unwrap();
    for order in (0..MESSAGES).map(|id| order(id, customers)) {
        value.clear();
        serde_json::to_writer(&mut value, &order).unwrap();
        producer.send(BaseRecord::to("out").key(order.customer).payload(&value)).unwrap();
        if order.id % BATCH as i64 == 0 {
            keep_pace(&producer);
        }
    }
    flush(&producer);
    MESSAGES
}

fn produce_batches(brokers: &str, customers: &[String]) -> i64 {
    let (producer, mut values) = (producer(brokers), vec![Vec::new(); BATCH]);
    producer.client().fetch_metadata(Some("out"), None).unwrap();
    // SAFETY: the producer outlives the topic, and copies each key and value before the call returns.
    unsafe {
        let topic = c::rd_kafka_topic_new(producer.client().native_ptr(), c"out".as_ptr(), ptr::null_mut());
        let mut batch: Vec<c::rd_kafka_message_t> = vec![mem::zeroed(); BATCH];
        for first in (0..MESSAGES).step_by(BATCH) {
            for ((message, value), id) in batch.iter_mut().zip(&mut values).zip(first..) {
                let order = order(id, customers);
                value.clear();
                serde_json::to_writer(&mut *value, &order).unwrap();
                (message.payload, message.len) = (value.as_mut_ptr().cast(), value.len());
                (message.key, message.key_len) =
                    (order.customer.as_ptr().cast_mut().cast(), order.customer.len());
            }
            let taken = c::rd_kafka_produce_batch(
                topic,
                -1,
                c::RD_KAFKA_MSG_F_COPY,
                batch.as_mut_ptr(),
                BATCH as i32,
            );
            assert_eq!(taken as usize, BATCH);
            keep_pace(&producer);
        }
        c::rd_kafka_topic_destroy(topic);
    }
    flush(&producer);
    MESSAGES
}

/// Runs the contenders in turn, and compares the median of each with that of the best bare one.
fn race(title: &str, contenders: &[(&str, &dyn Fn() -> i64)]) {
    let (mut rates, mut answers) = (vec![Vec::new(); contenders.len()], Vec::new());
    for _ in 0..ROUNDS {
        for ((_, run), rates) in contenders.iter().zip(&mut rates) {
            let start = Instant::now();
            answers.push(run());
            rates.push(MESSAGES as f64 / start.elapsed().as_secs_f64() / 1e6);
        }
    }
    assert!(answers.iter().all(|answer| *answer == answers[0]), "the contenders disagree: {answers:?}");
    rates.iter_mut().for_each(|rates| rates.sort_by(f64::total_cmp));
    let bare = contenders.iter().zip(&rates).filter(|((name, _), _)| name.starts_with("rdkafka"));
    let best = bare.map(|(_, rates)| rates[ROUNDS / 2]).fold(0.0, f64::max);
    println!("{title}, million messages a second:");
    for ((name, _), rates) in contenders.iter().zip(&rates) {
        let (low, median, high) = (rates[0], rates[ROUNDS / 2], rates[ROUNDS - 1]);
        println!("  {name:<28}{median:5.2} ({low:.2} to {high:.2})  {:.2} of the best bare", median / best);
    }
}

/// Of every thread but the mock's. It needs Linux.
fn cpu_time() -> Duration {
    let nanos = std::fs::read_dir("/proc/self/task").unwrap().filter_map(|thread| {
        let folder = thread.ok()?.path();
        let read = |name| std::fs::read_to_string(folder.join(name)).ok();
        read("comm").filter(|name| name != "rdk:mock\n")?;
        read("schedstat")?.split(' ').next()?.parse::<u64>().ok()
    });
    Duration::from_nanos(nanos.sum())
}

fn idle(brokers: &str) {
    let place = kafka(brokers, "orders").group("idle").start_at_latest();
    let job = pipeline!(move || { source(place.bytes()).discard() }).spawn().unwrap();
    std::thread::sleep(Duration::from_secs(2));
    let (before, time) = (cpu_time(), Duration::from_secs(5));
    std::thread::sleep(time);
    let (share, start) = (cpu_time().saturating_sub(before).div_duration_f64(time), Instant::now());
    job.stop();
    job.join().unwrap();
    println!("An idle job uses {:.2}% of a core. Stopping takes {:.1?}.", share * 100.0, start.elapsed());
}

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_chosen = |name: &str| chosen.is_empty() || chosen.iter().any(|chosen| chosen == name);
    let mock = Mock::with_topics(&[("orders", PARTITIONS), ("out", 6), ("out-streamflow-progress", 1)]);
    let (brokers, customers) = (&*mock.brokers, &(0..1000).map(|n| format!("c{n}")).collect::<Vec<_>>());
    let orders = || kafka(brokers, "orders").end_at_latest();
    if is_chosen("read") || is_chosen("parse") {
        let message =
            |id| ((id % i64::from(PARTITIONS)) as i32, serde_json::to_vec(&order(id, customers)).unwrap());
        mock.fill("orders", (0..MESSAGES).map(message));
    }
    if is_chosen("read") {
        let length = |value: &[u8]| value.len() as i64;
        let ours =
            || pipeline! { source(orders().bytes()).at_end().sum(|value| length(value)).collect() }.run();
        race(
            "Reading bytes",
            &[
                ("rdkafka, poll", &|| poll_each(brokers, length)),
                ("rdkafka, consume_batch", &|| consume_batches(brokers, length)),
                ("streamflow", &|| ours().unwrap()[0]),
            ],
        );
    }
    if is_chosen("parse") {
        let cents = |value: &[u8]| serde_json::from_slice::<Order<'_>>(value).unwrap().cents;
        let ours = || {
            pipeline! { source(orders().json::<Order<'_>>()).at_end().sum(|order| order.cents).collect() }
                .run()
        };
        race(
            "Reading JSON",
            &[
                ("rdkafka, poll", &|| poll_each(brokers, cents)),
                ("rdkafka, consume_batch", &|| consume_batches(brokers, cents)),
                ("streamflow", &|| ours().unwrap()[0]),
            ],
        );
    }
    if is_chosen("write") {
        let ours = || {
            pipeline! {
                source(0..MESSAGES)
                    .map(|id| order(id, customers))
                    .map(|order| (order.customer, order))
                    .sink(kafka(brokers, "out").json().messages())
            }
        };
        let exactly_once = || {
            let folder = tempfile::tempdir().unwrap();
            ours().checkpoint(folder.path(), millis(200)).run()
        };
        race(
            "Writing keyed JSON",
            &[
                ("rdkafka, send", &|| send_each(brokers, customers)),
                ("rdkafka, produce_batch", &|| produce_batches(brokers, customers)),
                ("streamflow", &|| ours().run().map(|()| MESSAGES).unwrap()),
                ("streamflow, exactly once", &|| exactly_once().map(|()| MESSAGES).unwrap()),
            ],
        );
    }
    if is_chosen("idle") {
        idle(brokers);
    }
}
