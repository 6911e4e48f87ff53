//! A trading loop that pushes each trade into a job, and gets one-second candles back on the same thread.
//!
//!     cargo run --example push

use streamflow::prelude::*;

struct Trade {
    symbol: &'static str,
    cents: u32,
    time: Timestamp,
}

fn main() -> Result<(), streamflow::Error> {
    let mut job = pipeline!({
        source(input::<Trade>())
            .event_time(|trade| trade.time)
            .watermark(millis(100), Late::Drop)
            .key_by(|trade| trade.symbol)
            .window(tumbling(secs(1)))
            .aggregate((min(|trade| trade.cents), max(|trade| trade.cents), count()))
            .for_each(|candle| {
                let (low, high, trades) = candle.value;
                println!("{} {}: {low} to {high} in {trades} trades", candle.start, candle.key);
            })
    })
    .open()?;

    let opening: Timestamp = "2025-03-14T09:30:00Z".parse()?;
    for tick in 0..250 {
        let (symbol, cents) = (["ABC", "XYZ"][tick as usize % 2], 10_000 + tick * 37 % 101);
        job.push(Trade { symbol, cents, time: opening + millis(i64::from(tick) * 10) })?;
    }
    println!("the market is quiet, with {} candles open", job.live_timers());
    job.advance_to(opening + secs(3))?;
    job.finish()
}
