//! What a sink sends, and what it does when that fails.

use crate::{all, assert_says, numbers, read};
use rdkafka::Message;
use rdkafka::message::Headers;
use rdkafka::types::{RDKafkaApiKey as Api, RDKafkaRespErr::*};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::time::Duration;
use streamflow::connector::kafka::{Kafka, Outgoing};
use streamflow::prelude::*;
use streamflow::{Error, ErrorKind};
use streamflow_services::kafka::{Mock, contents, values};

fn write(place: Kafka, range: std::ops::Range<i32>) -> impl Durable<Output = ()> + Send + use<> {
    pipeline!(move || { source(range).sink(place.json()) })
}

#[test]
fn keys_go_where_java_puts_them() {
    // What `Utils.murmur2` gives for these, as Apache Kafka's own tests record it.
    let hashes = [
        ("21", -973_932_308),
        ("foobar", -790_332_482),
        ("a-little-bit-long-string", -985_981_536),
        ("abc", 479_470_107),
    ];
    let mock = Mock::with_topics(&[("t", 11)]);
    pipeline! { source(hashes).sink(kafka(&mock.brokers, "t").lines().messages()) }.run().unwrap();
    let messages = contents(&mock.brokers, "t");
    assert_eq!(messages.len(), 4);
    for message in messages {
        let hash: i32 = message.payload_view::<str>().unwrap().unwrap().parse().unwrap();
        assert_eq!(message.partition(), (hash & i32::MAX) % 11);
    }
}

#[test]
fn whole_messages_survive_being_written_and_copied_through_a_checkpoint() {
    let mock = Mock::with_topics(&[("a", 1), ("b", 1), ("b-streamflow-progress", 1)]);
    let (folder, at) = (tempfile::tempdir().unwrap(), Timestamp::from_millis);
    let messages = [
        Outgoing::new("two\nlines").key("k").header("h", "1").header("h", "").timestamp(at(5)),
        Outgoing::tombstone("").timestamp(at(6)),
        Outgoing::new("").key("empty").timestamp(at(7)),
    ];
    pipeline! { source(messages).sink(kafka(&mock.brokers, "a").lines().messages()) }.run().unwrap();
    let copy = pipeline! {
        source(kafka(&mock.brokers, "a").end_at_latest().bytes().messages())
            .sink(kafka(&mock.brokers, "b").bytes().messages())
    };
    copy.checkpoint(folder.path(), secs(1)).run().unwrap();

    let text = |bytes: Option<&[u8]>| bytes.map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    let describe = |message: &rdkafka::message::OwnedMessage| {
        let headers = message.headers().into_iter().flat_map(Headers::iter);
        let headers: Vec<_> = headers.map(|header| (header.key, text(header.value))).collect();
        let time = message.timestamp().to_millis().unwrap();
        format!("{time} {:?} {:?} {headers:?}", text(message.key()), text(message.payload()))
    };
    let expected = [
        r#"5 Some("k") Some("two\nlines") [("h", Some("1")), ("h", Some(""))]"#,
        r#"6 Some("") None []"#,
        r#"7 Some("empty") Some("") []"#,
    ];
    assert_eq!(contents(&mock.brokers, "b").iter().map(describe).collect::<Vec<_>>(), expected);
}

#[test]
fn messages_with_and_without_headers_keep_their_order_in_a_full_queue() {
    let mock = Mock::with_topics(&[("t", 1)]);
    let place = kafka(&mock.brokers, "t").property("queue.buffering.max.messages", "100");
    let message = |n| if n % 400 < 3 { Outgoing::new(n).header("h", "") } else { Outgoing::new(n) };
    pipeline! { source(0..2000).map(message).sink(place.json().messages()) }.run().unwrap();
    assert!(values(&mock.brokers, "t").into_iter().eq(numbers(0..2000, 1).map(|(_, value)| value)));
}

#[test]
fn csv_rows_have_no_header_and_read_back() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Row {
        name: String,
        cents: Option<i64>,
    }
    let mock = Mock::with_topics(&[("t", 1)]);
    let rows = [("a,b", None), ("=1", Some(2))].map(|(name, cents)| Row { name: name.to_owned(), cents });
    let place = kafka(&mock.brokers, "t").end_at_latest();
    pipeline! { source(rows.clone()).sink(place.clone().csv()) }.run().unwrap();
    assert_eq!(values(&mock.brokers, "t"), ["\"a,b\",", "'=1,2"]);
    let topic = place.csv::<Row>();
    assert_eq!(pipeline! { source(topic).collect() }.run().unwrap(), rows);
}

#[test]
fn an_outage_neither_loses_nor_reorders() {
    let mock = Mock::with_topics(&[("t", 1)]);
    let place = kafka(&mock.brokers, "t").property("queue.buffering.max.messages", "500");
    let passing = [
        RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS,
        RD_KAFKA_RESP_ERR__TRANSPORT,
        RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT,
    ];
    mock.cluster.request_errors(Api::Produce, &passing);
    let job = write(place, 0..20_000).spawn().unwrap();
    mock.go_down();
    std::thread::sleep(Duration::from_millis(1200));
    assert!(!job.is_finished());
    mock.come_up();
    job.join().unwrap();
    assert!(values(&mock.brokers, "t").into_iter().eq(numbers(0..20_000, 1).map(|(_, value)| value)));
}

#[test]
fn a_message_that_is_not_delivered_fails_even_a_job_that_is_idle() {
    let mock = Mock::with_topics(&[("t", 1)]);
    let (sender, receiver) = std::sync::mpsc::channel();
    let place = kafka(&mock.brokers, "t").retry_for(secs(1));
    let job = pipeline!(move || { source(receiver).sink(place.json()) }).spawn().unwrap();
    mock.go_down();
    sender.send(1).unwrap();
    let error = assert_says(job.join(), &[&mock.brokers, "a message for topic `t` was not delivered"]);
    assert_eq!(error.kind(), ErrorKind::Io);

    mock.come_up();
    mock.cluster.request_errors(Api::Produce, &[RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED]);
    assert_says(write(kafka(&mock.brokers, "t"), 0..1).run(), &["was not delivered", "uthorization failed"]);
}

#[test]
fn what_cannot_be_a_message_is_refused_before_a_checkpoint_holds_it() {
    let mock = Mock::with_topics(&[("t", 1), ("t-streamflow-progress", 1)]);
    let attempt = |message: Outgoing<String>| {
        let folder = tempfile::tempdir().unwrap();
        let job = pipeline! { source([message]).sink(kafka(&mock.brokers, "t").lines().messages()) };
        job.checkpoint(folder.path(), secs(1)).run()
    };
    assert_says(attempt(Outgoing::new("x".repeat(999_930))), &["on record 1", "`message.max.bytes`"]);
    assert_says(attempt(Outgoing::new(String::new()).timestamp(Timestamp::from_millis(0))), &["1970"]);
    attempt(Outgoing::new("x".repeat(999_916))).unwrap();
    let cramped = kafka(&mock.brokers, "t").property("queue.buffering.max.kbytes", "1");
    let job = pipeline! { source(["x".repeat(2000)]).sink(cramped.lines()) };
    assert_says(job.run(), &["`queue.buffering.max.kbytes` allows 1024"]);
    assert_says(write(kafka(&mock.brokers, ["a", "b"]), 0..1).run(), &["one topic"]);
}

fn write_exactly(mock: &Mock, folder: &Path) -> Result<(), Error> {
    write(kafka(&mock.brokers, "t"), 0..1000).checkpoint(folder, hours(1)).run()
}

#[test]
fn output_that_a_checkpoint_owes_is_sent_once() {
    let (mock, folder) =
        (Mock::with_topics(&[("t", 3), ("t-streamflow-progress", 1)]), tempfile::tempdir().unwrap());
    mock.cluster
        .request_errors(Api::InitProducerId, &[RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED; 9]);
    assert_says(write_exactly(&mock, folder.path()), &["fencing", "uthorization failed"]);
    mock.cluster.clear_request_errors(Api::InitProducerId);
    for _ in 0..2 {
        write_exactly(&mock, folder.path()).unwrap();
        assert_eq!(read(kafka(&mock.brokers, "t")).unwrap(), all(0..1000));
    }

    let other = Mock::with_topics(&[("t", 3), ("t-streamflow-progress", 1)]);
    assert_eq!(
        assert_says(write_exactly(&other, folder.path()), &["has lost output"]).kind(),
        ErrorKind::Checkpoint
    );
}

#[test]
fn a_commit_in_doubt_is_settled_by_the_progress_topic() {
    let (mock, folder) =
        (Mock::with_topics(&[("t", 3), ("t-streamflow-progress", 1)]), tempfile::tempdir().unwrap());
    // The first commit is that of the marker. The mock keeps the messages of the second, as if it had succeeded.
    mock.cluster.request_errors(Api::EndTxn, &[RD_KAFKA_RESP_ERR_NO_ERROR, RD_KAFKA_RESP_ERR_UNKNOWN]);
    write_exactly(&mock, folder.path()).unwrap();
    assert_eq!(read(kafka(&mock.brokers, "t")).unwrap(), all(0..1000));
    assert_eq!(contents(&mock.brokers, "t-streamflow-progress").len(), 3);
}

#[test]
fn a_missing_progress_topic_is_asked_for() {
    let (mock, folder) = (Mock::with_topics(&[("t", 1)]), tempfile::tempdir().unwrap());
    write_exactly(&mock, folder.path()).unwrap();
    assert_eq!(contents(&mock.brokers, "t-streamflow-progress").len(), 2);
}
