//! What a source makes of topics and messages.

use crate::{all, assert_says, follow, numbers, read, stop};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::BaseRecord;
use serde::Deserialize;
use serde_json::Value;
use streamflow::ErrorKind;
use streamflow::prelude::*;
use streamflow_services::kafka::{Mock, flush, producer};

#[derive(Deserialize)]
struct Order<'a> {
    customer: &'a str,
    cents: i64,
}

#[test]
fn each_partition_is_read_in_order_at_any_parallelism_and_batch_size() {
    let mock = Mock::with_topics(&[("orders", 5), ("none", 1)]);
    let order = |cents: i32| (cents % 4, format!(r#"{{"customer":"c\"{}","cents":{cents}}}"#, cents % 4));
    mock.fill("orders", (0..20_000).map(order));
    for (threads, size) in [(1, 7), (2, 100), (4, 5000)] {
        let job = pipeline! {
            source(kafka(&mock.brokers, ["orders", "none"]).end_at_latest().json::<Order<'_>>())
                .key_by(|order| order.customer)
                .map_with_state(-4, |last, order| order.cents - std::mem::replace(last, order.cents))
                .collect()
        };
        let steps = job.parallelism(threads).batch_size(size).run().unwrap();
        assert_eq!((steps.len(), steps.iter().filter(|&&step| step != 4).count()), (20_000, 3));
    }
}

#[test]
fn a_bad_message_is_set_aside_with_its_place_and_harms_no_other() {
    let mock = Mock::with_topics(&[("t", 2)]);
    let values: [&[u8]; 8] =
        [b"[1]", b"[2,", b"3]", b"", b"[4]\n[5]", b"[\"\xFF\"]", b"[6]\r\n", b"[\n 7\n]"];
    mock.fill("t", values.map(|value| (1, value)));
    let place = kafka(&mock.brokers, "t").end_at_latest();
    let job = pipeline! {
        let (good, bad) = source(place.clone().json::<Vec<i32>>()).with_errors();
        (good.collect(), bad.collect())
    };
    let (good, bad) = job.run().unwrap();
    assert_eq!(good, [[1], [6], [7]]);
    let found: Vec<_> = bad.iter().map(|bad| (bad.message().unwrap(), bad.bytes())).collect();
    assert_eq!(found, (1..=5).map(|at| (("t", 1, at as i64), values[at])).collect::<Vec<_>>());
    assert_eq!(assert_says(read(place), &["topic t, partition 1, offset 0: "]).kind(), ErrorKind::BadRecord);
}

#[test]
fn each_message_means_what_it_does_to_serde_json() {
    let (mock, mut random) = (Mock::with_topics(&[("t", 1)]), fastrand::Rng::with_seed(1));
    let pieces: [&[u8]; 14] =
        [b"[", b"]", b"{", b"}", b"\"", b"\\", b",", b"\n", b"\r", b" ", b"1", b"[2]", b"\"a\":", b"\xFF"];
    let mut value = || (0..random.u8(..5)).flat_map(|_| pieces[random.usize(..14)]).copied().collect();
    let values: Vec<Vec<u8>> = (0..20_000).map(|_| value()).collect();
    mock.fill("t", values.iter().map(|value| (0, value)));
    let job = pipeline! {
        let (good, bad) =
            source(kafka(&mock.brokers, "t").end_at_latest().json::<Value>().messages()).with_errors();
        (good.map(|message| (message.offset, message.value)).collect(), bad.collect())
    };
    let (good, bad) = job.run().unwrap();
    assert_eq!(good.len() + bad.len(), values.len());
    let parse = |offset: usize| serde_json::from_slice::<Value>(&values[offset]).ok();
    for (offset, value) in good {
        assert_eq!(value, parse(offset as usize), "{}", values[offset as usize].escape_ascii());
    }
    for bad in bad {
        assert_eq!(parse(bad.line() as usize), None, "{bad}");
    }
}

#[test]
fn csv_cells_are_the_fields_in_order() {
    let mock = Mock::with_topics(&[("t", 1)]);
    mock.fill(
        "t",
        ["ann,1", "\"open,2", "shut\",3", "\"b\nob\",4", "cy,many", "a,5\nb,6"].map(|row| (0, row)),
    );
    let job = pipeline! {
        let (good, bad) = source(kafka(&mock.brokers, "t").end_at_latest().csv::<Order<'_>>()).with_errors();
        (good.map(|order| format!("{} {}", order.customer, order.cents)).collect(), bad.collect())
    };
    let (good, bad) = job.run().unwrap();
    assert_eq!(good, ["ann 1", "shut\" 3", "b\nob 4"]);
    assert_eq!(bad.iter().map(|bad| bad.line()).collect::<Vec<_>>(), [1, 4, 5]);
    assert_eq!(bad[1].field(), Some("cents"));

    mock.create("u", 1);
    mock.fill("u", [(0, "7;x;ann")]);
    let place = kafka(&mock.brokers, "u").end_at_latest();
    let job = pipeline! {
        source(place.csv::<Order<'_>>().separator(';').columns(["cents", "other", "customer"]))
            .map(|order| format!("{} {}", order.customer, order.cents))
            .collect()
    };
    assert_eq!(job.run().unwrap(), ["ann 7"]);
}

#[test]
fn messages_have_keys_headers_timestamps_and_tombstones() {
    let mock = Mock::with_topics(&[("t", 1)]);
    let (producer, header) = (producer(&mock.brokers), |key, value| Header { key, value });
    let headers = [header("a", Some("1")), header("b", None), header("a", Some("2"))];
    let headers = headers.into_iter().fold(OwnedHeaders::new(), OwnedHeaders::insert);
    producer.send(BaseRecord::to("t").key("k").payload("5").timestamp(1234).headers(headers)).unwrap();
    producer.send(BaseRecord::<_, ()>::to("t").key("").timestamp(99)).unwrap();
    flush(&producer);

    let place = kafka(&mock.brokers, "t").end_at_latest();
    let messages = place.clone().json::<i32>().messages();
    let job = pipeline! {
        source(messages)
            .map(|m| {
                let (time, a) = (m.timestamp.as_millis(), m.headers.get("a"));
                format!("{} {} {} {time} {:?} {:?} {a:?} {:?}", m.topic, m.partition, m.offset, m.key, m.headers, m.value)
            })
            .collect()
    };
    let first = r#"t 0 0 1234 Some([107]) {"a": Some([49]), "b": None, "a": Some([50])} Some([50]) Some(5)"#;
    assert_eq!(job.run().unwrap(), [first, "t 0 1 99 Some([]) {} None None"]);
    assert_says(read(place), &["offset 1: the message is a tombstone"]);
}

#[test]
fn an_error_in_a_step_names_the_message() {
    let mock = Mock::with_topics(&[("t", 2)]);
    mock.fill("t", ["1", "2", "three"].map(|value| (1, value)));
    let place = kafka(&mock.brokers, "t").end_at_latest();
    let job = pipeline! { source(place.lines()).try_map(|line| line.parse::<u8>()).discard() };
    assert_says(job.run(), &["failed on topic t, partition 1, offset 2: "]);
}

#[test]
fn a_pattern_finds_topics_that_come_later_and_reads_them_whole() {
    let mock = Mock::with_topics(&[("not-in-1", 1), ("in-1-streamflow-progress", 1)]);
    ["not-in-1", "in-1-streamflow-progress"].into_iter().for_each(|topic| mock.fill(topic, [(0, "-1")]));
    let place = kafka(&mock.brokers, kafka::matching("in-.*"));
    assert_says(read(place.clone()), &["no topic matches"]);
    let (job, seen) = follow(place.start_at_latest().discover_every(millis(300)));
    for (topic, range) in [("in-1", 0..50), ("in-2", 50..100)] {
        mock.create(topic, 3);
        mock.fill(topic, numbers(range.clone(), 3));
        seen.wait_for(range.end as usize);
    }
    stop(job);
    assert_eq!(seen.sorted(), all(0..100));
}

#[test]
fn mistakes_are_refused_and_secrets_kept() {
    let mock = Mock::with_topics(&[("t", 1)]);
    let place = || kafka(&mock.brokers, "t").property("sasl.password", "hunter2");
    let mistakes = [
        (kafka(&mock.brokers, "a,b"), "is not a Kafka topic"),
        (kafka(&mock.brokers, kafka::matching("a)|(b")), "is not a pattern"),
        (kafka(format!("me:hunter2@{}", mock.brokers), "t"), "credentials go in"),
        (place().start_at_group_offsets(), "needs `.group(name)`"),
        (place().property("enable.auto.commit", "true"), "ahead of results"),
        (place().property("sasl.pasword", "hunter2"), "sasl.pasword"),
        (place().property("security.protocol", "hunter2"), "security.protocol"),
    ];
    for (place, problem) in mistakes {
        let debug = format!("{place:?}");
        let error = assert_says(read(place), &[problem]);
        assert!(
            error.kind() == ErrorKind::Setup && !format!("{debug} {error}").contains("hunter2"),
            "{error}"
        );
    }
    assert_says(read(kafka(&mock.brokers, "typo")), &[&mock.brokers, "there is no topic `typo`"]);
}
