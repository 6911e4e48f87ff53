//! Outages, elections and refusals, while reading.

use crate::{Seen, all, assert_says, follow, numbers, read, show, stop};
use rdkafka::types::{RDKafkaApiKey as Api, RDKafkaRespErr::*};
use std::time::Duration;
use streamflow::ErrorKind;
use streamflow::prelude::*;
use streamflow_services::kafka::Mock;

#[test]
fn a_cluster_that_is_out_of_reach_is_named_without_the_password() {
    let mock = Mock::with_topics(&[("t", 1)]);
    let place = kafka(&mock.brokers, "t").property("sasl.password", "hunter2").retry_for(secs(1));
    let (quiet_job, _) = follow(place.clone());
    mock.go_down();
    let writing = pipeline! { source([1]).sink(place.clone().json()) }.run();
    for outcome in [read(place).map(drop), quiet_job.join(), writing] {
        let error = assert_says(outcome, &[&format!("Kafka at {}: ", mock.brokers), "gave up after 1s"]);
        assert!(error.kind() == ErrorKind::Io && !error.to_string().contains("hunter2"), "{error}");
    }
}

#[test]
fn a_backfill_fails_when_one_partition_stays_out_of_reach() {
    let mock = Mock::with_topics(&[("t", 2)]);
    mock.fill("t", numbers(0..10, 2));
    mock.cluster.request_errors(Api::Fetch, &[RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION; 1000]);
    assert_says(read(kafka(&mock.brokers, "t").retry_for(secs(1))), &["partition 0 gives nothing"]);
}

#[test]
fn outages_and_elections_lose_nothing() {
    let (mock, seen) = (Mock::with_topics(&[("t", 3)]), Seen::default());
    mock.fill("t", numbers(0..300, 3));
    mock.go_down();
    let job = show(kafka(&mock.brokers, "t"), &seen);
    let starting = std::thread::spawn(|| job.spawn().unwrap());
    std::thread::sleep(Duration::from_millis(1200));
    mock.come_up();
    let job = starting.join().unwrap();
    seen.wait_for(300);

    mock.cluster
        .request_errors(Api::Fetch, &[RD_KAFKA_RESP_ERR__TRANSPORT, RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT]);
    mock.fill("t", numbers(300..600, 3));
    mock.go_down();
    (0..3).for_each(|partition| mock.cluster.partition_leader("t", partition, Some(3 - partition)).unwrap());
    std::thread::sleep(Duration::from_millis(1200));
    mock.come_up();
    mock.fill("t", numbers(600..900, 3));
    seen.wait_for(900);
    stop(job);
    assert_eq!(seen.sorted(), all(0..900));
}

#[test]
fn a_job_can_be_stopped_while_it_waits_for_its_cluster() {
    let mock = Mock::with_topics(&[("t", 1)]);
    let place = kafka(&mock.brokers, "t").group("g").retry_for(hours(1));
    let (running, seen) = follow(place.clone());
    mock.go_down();
    let starting = show(place, &seen);
    let control = starting.control();
    let starting = std::thread::spawn(|| starting.run());
    std::thread::sleep(Duration::from_millis(200));
    control.stop();
    starting.join().unwrap().unwrap();
    stop(running);
}

/// The mock takes no logins at all.
#[test]
fn a_login_that_is_refused_is_not_tried_again() {
    let mock = Mock::with_topics(&[("t", 1)]);
    let login = [
        ("security.protocol", "sasl_plaintext"),
        ("sasl.mechanism", "PLAIN"),
        ("sasl.username", "ann"),
        ("sasl.password", "hunter2"),
    ];
    let error = assert_says(read(kafka(&mock.brokers, "t").properties(login)), &["SASL"]).to_string();
    assert!(!error.contains("hunter2") && !error.contains("gave up"), "{error}");
}

#[test]
fn a_refusal_is_not_tried_again() {
    let mock = Mock::with_topics(&[("t", 1)]);
    mock.cluster.topic_error("t", RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED).unwrap();
    assert_says(read(kafka(&mock.brokers, "t").retry_for(hours(1))), &["topic `t`", "uthorization failed"]);
}
