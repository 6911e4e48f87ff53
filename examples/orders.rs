//! Totals each customer's orders for each minute, from JSON Lines to CSV on standard output.
//!
//!     cargo run --release --example orders [path]
//!
//! With no path, it reads the made-up orders in `examples/data/orders.jsonl`.

use std::path::PathBuf;
use streamflow::prelude::*;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/orders.jsonl");

#[derive(serde::Deserialize)]
struct Order<'a> {
    /// Borrowed from the read buffer, and copied only when it opens a window.
    customer: &'a str,
    cents: i64,
    /// Epoch milliseconds, or a date such as `2025-03-14T09:00:02Z`.
    time: Timestamp,
}

fn main() -> Result<(), streamflow::Error> {
    let path = std::env::args_os().nth(1).map_or(PathBuf::from(SAMPLE), PathBuf::from);
    // With no `watermark`, windows close at the end of the file, so its lines may be in any order.
    pipeline!({
        source(file(path).json::<Order<'_>>())
            .event_time(|order| order.time)
            .key_by(|order| order.customer)
            .window(tumbling(minutes(1)))
            .sum(|order| order.cents)
            .sink(stdout().csv())
    })
    .run()
}
