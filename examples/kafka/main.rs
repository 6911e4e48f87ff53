//! Totals each customer's orders for each minute, from Kafka to SQLite.
//!
//!     cargo run --example kafka --features kafka,sqlite
//!
//! That starts a cluster inside the process, fills it with made-up orders, and prints the table. With
//! `--brokers`, it follows a topic of yours until Ctrl-C, and goes on from there when it is run again:
//!
//!     cargo run --release --example kafka --features kafka,sqlite -- \
//!         --brokers one:9092 --topic orders --database totals.db
//!
//! An order is a message such as `{"customer":"ann","cents":250,"time":"2025-03-14T09:00:02Z"}`.

use clap::Parser;
use rdkafka::mocking::MockCluster;
use std::path::{Path, PathBuf};
use streamflow::Error;
use streamflow::connector::kafka::Kafka;
use streamflow::prelude::*;

/// Totals each customer's orders for each minute, from Kafka to SQLite.
#[derive(Parser)]
struct Arguments {
    /// A cluster to read, as host:port,host:port [default: one inside the process]
    #[arg(long, requires = "database")]
    brokers: Option<String>,

    /// The topic of the orders
    #[arg(long, default_value = "orders")]
    topic: String,

    /// A property of the Kafka client, as name=value
    #[arg(short = 'X', long = "property", value_parser = name_and_value, requires = "brokers")]
    properties: Vec<(String, String)>,

    /// The SQLite file to write. With --brokers, checkpoints are kept beside it [default: a temporary one]
    #[arg(long)]
    database: Option<PathBuf>,
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("it has no `=`")
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Order<'a> {
    customer: &'a str,
    cents: i64,
    time: Timestamp,
}

fn total(orders: Kafka, database: &Path, checkpoints: &Path) -> Result<(), Error> {
    let database = sqlite(database).create(
        r#"CREATE TABLE IF NOT EXISTS totals (
               key TEXT, start DATETIME, "end" DATETIME, value INTEGER, PRIMARY KEY (key, start))"#,
    );
    pipeline!({
        let (orders, bad) = source(orders.json::<Order<'_>>()).with_errors();
        bad.for_each(|bad| eprintln!("skipped {bad}"));
        let (totals, late) = orders
            .event_time(|order| order.time)
            .watermark(secs(10), Late::Fail)
            .key_by(|order| order.customer)
            .window(tumbling(minutes(1)))
            .with_late()
            .sum(|order| order.cents);
        late.for_each(|order| eprintln!("skipped a late order of {} at {}", order.customer, order.time));
        totals.sink(database.upsert("totals", ["key", "start"]))
    })
    .checkpoint(checkpoints, secs(1))
    .on_ctrl_c(Shutdown::Stop)
    .run()
}

/// One a second for three minutes.
fn make_up_orders(orders: Kafka) -> Result<(), Error> {
    let order = |second: i64| Order {
        customer: ["ann", "bob", "cy"][second as usize % 3],
        cents: 100 + second * 37 % 900,
        time: Timestamp::from_millis(1_741_942_800_000 + second * 1000),
    };
    pipeline!({
        source(0..180).map(order).map(|order| (order.customer, order)).sink(orders.json().messages())
    })
    .run()
}

fn main() -> Result<(), Error> {
    let Arguments { brokers, topic, properties, database } = Arguments::parse();
    if let (Some(brokers), Some(database)) = (brokers, &database) {
        let orders = kafka(brokers, topic).properties(properties);
        return total(orders, database, &database.with_added_extension("checkpoints"));
    }

    let (cluster, folder) = (MockCluster::new(1).map_err(Error::new)?, tempfile::tempdir()?);
    cluster.create_topic(&topic, 3, 1).map_err(Error::new)?;
    let orders = kafka(cluster.bootstrap_servers(), topic);
    let database = database.unwrap_or_else(|| folder.path().join("totals.db"));
    make_up_orders(orders.clone())?;
    total(orders.end_at_latest(), &database, &folder.path().join("checkpoints"))?;

    let rows = sqlite(database)
        .query::<(Timestamp, String, i64)>("SELECT start, key, value FROM totals ORDER BY 1, 2");
    pipeline!({ source(rows).for_each(|(start, customer, cents)| println!("{start} {customer:3} {cents}")) })
        .run()
}
