//! Two queries over one file: revenue by the minute as it comes, and the three best customers as a final table.
//!
//!     cargo run --features sql --example sql

use streamflow::prelude::*;

#[derive(Clone, serde::Deserialize)]
struct Order {
    customer: String,
    cents: i64,
    time: Timestamp,
}

#[derive(serde::Serialize)]
struct Minute {
    start: Timestamp,
    orders: u32,
    euros: f64,
}

fn main() -> Result<(), streamflow::Error> {
    let least = 500;
    let best = pipeline! {
        let orders = source(file("examples/data/orders.jsonl").json::<Order>())
            .event_time(|order| order.time)
            .watermark(secs(30), Late::Fail);
        sql::<Minute>("
            SELECT window_start AS `start`, COUNT(*) AS orders, SUM(cents) / 100.0 AS euros
            FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(time), INTERVAL '1' MINUTE))
            WHERE cents >= :least
            GROUP BY window_start, window_end")
        .sink(stdout().csv());
        sql("SELECT customer, SUM(cents) AS cents FROM orders GROUP BY customer ORDER BY cents DESC LIMIT 3").collect()
    }
    .run()?;
    for row in best {
        println!("{} spent {} cents", row.customer, row.cents);
    }
    Ok(())
}
