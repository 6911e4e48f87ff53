//! An independent client reads what we write, and the reverse.

use serde::{Deserialize, Serialize};
use std::process::Command;
use streamflow::connector::kafka::Outgoing;
use streamflow::prelude::*;
use streamflow_services::kafka::{Mock, output_of};

#[derive(Serialize, Deserialize)]
struct Order {
    item: String,
    cents: i64,
}

fn kcat(mock: &Mock) -> Command {
    let mut command = Command::new("kcat");
    command.args(["-b", &mock.brokers, "-t", "t", "-q"]);
    command
}

fn codecs() -> impl Iterator<Item = &'static str> {
    ["none", "gzip", "snappy", "lz4"].into_iter().chain(cfg!(feature = "kafka-zstd").then_some("zstd"))
}

#[test]
fn kcat_reads_what_we_write() {
    let mock = Mock::with_topics(&[("t", 1)]);
    let (item, mut expected) = ("té".repeat(100), String::new());
    for codec in codecs() {
        let order = Outgoing::new(Order { item: item.clone(), cents: 5 }).key(codec).header("h", "v");
        let messages =
            [order, Outgoing::tombstone("gone")].map(|message| message.timestamp(Timestamp::from_millis(9)));
        let place = kafka(&mock.brokers, "t").property("compression.type", codec);
        pipeline! { source(messages).sink(place.json().messages()) }.run().unwrap();
        expected += &format!("{codec}|h=v|9|{{\"item\":\"{item}\",\"cents\":5}}\ngone||9|NULL\n");
    }
    assert_eq!(output_of(kcat(&mock).args(["-C", "-e", "-Z", "-f", "%k|%h|%T|%s\n"])), expected);
}

#[test]
fn we_read_what_kcat_writes() {
    let (mock, input) = (Mock::with_topics(&[("t", 1)]), tempfile::NamedTempFile::new().unwrap());
    let item = "té".repeat(100);
    std::fs::write(&input, format!("ann|{{\"item\":\"{item}\",\"cents\":5}}\ngone|\n")).unwrap();
    for codec in codecs() {
        output_of(kcat(&mock).args(["-P", "-Z", "-K|", "-H", "h=v", "-z", codec, "-l"]).arg(input.path()));
    }
    let job = pipeline! {
        source(kafka(&mock.brokers, "t").end_at_latest().json::<Order>().messages())
            .filter(|message| message.headers.get("h") == Some(b"v"))
            .map(|message| (message.key.unwrap().to_vec(), message.value.map(|order| order.item)))
            .collect()
    };
    let pair = [(b"ann".to_vec(), Some(item)), (b"gone".to_vec(), None)];
    assert_eq!(job.run().unwrap(), codecs().flat_map(|_| pair.clone()).collect::<Vec<_>>());
}
