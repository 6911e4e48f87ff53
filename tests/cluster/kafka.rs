//! The partitions of a topic are divided among the processes. The broker is librdkafka's mock, in the test's process.

use crate::site::{Event, Peer, Shape, Site, events, random, wait_for};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use std::fs;
use std::time::Duration;
use streamflow::prelude::*;

#[test]
fn each_message_counts_once_on_any_number_of_processes() {
    if let Some(peer) = Peer::here() {
        return peer.run(
            pipeline! {
                #![cluster]
                source(kafka(&peer.case, "events").json::<Event>())
                    .event_time(|e| e.time)
                    .watermark(secs(1), Late::Fail)
                    .key_by(|e| &e.key)
                    .window(tumbling(secs(1)))
                    .count()
                    .map(|count| count.value)
                    .sink(file("counts.txt").lines())
            }
            .checkpoint("checkpoints", millis(20)),
        );
    }
    let (mut site, broker) = (Site::new(), rdkafka::mocking::MockCluster::new(1).unwrap());
    broker.create_topic("events", 2, 1).unwrap();
    site.case = broker.bootstrap_servers();
    let producer: BaseProducer =
        rdkafka::ClientConfig::new().set("bootstrap.servers", &site.case).create().unwrap();
    let events = events(&mut random(), 4000, 0);
    let shapes = [Shape(&[1, 1, 1], None), Shape(&[2, 1], Some(20)), Shape(&[1], None), Shape(&[1, 1], None)];
    for ((shape, part), life) in shapes.into_iter().zip(events.chunks(1000)).zip(1..) {
        for (event, index) in part.iter().zip(0..) {
            let payload = serde_json::to_string(event).unwrap();
            producer.send(BaseRecord::<(), _>::to("events").partition(index % 2).payload(&payload)).unwrap();
        }
        producer.flush(Duration::from_secs(60)).unwrap();
        let _killed_afterwards = site.start(shape);
        let counts = || fs::read_to_string(site.path("counts.txt")).unwrap_or_default();
        // The last two windows are still open.
        wait_for("the counts", || {
            counts().lines().map(|count| count.parse::<u64>().unwrap()).sum::<u64>() == 1000 * life - 200
        });
    }
}
