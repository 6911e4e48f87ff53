//! The size and pause of a checkpoint of ten million keys: when all are new, and when 1% have changed.

use std::time::Instant;
use streamflow::prelude::*;

const KEYS: u64 = 10_000_000;

/// Spreads keys, so that those that change are not neighbours.
fn key(n: u64) -> u64 {
    n.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn measure(name: &str, job: impl Durable<Input = u64>) -> Result<(), streamflow::Error> {
    let folder = tempfile::tempdir()?;
    let mut job = job.checkpoint(folder.path(), hours(1)).open()?;
    for (what, step) in [("whole", 1), ("1% changed", 100)] {
        job.push_all((0..KEYS).step_by(step).map(key))?;
        let start = Instant::now();
        job.checkpoint_now()?;
        let (total, figures) = (start.elapsed(), job.snapshot().checkpoints);
        let (megabytes, pause) = (figures.last_bytes as f64 / 1e6, figures.last_pause);
        println!("{name}, {what}: {megabytes:.1} MB, paused {pause:.1?}, durable after {total:.1?}");
    }
    Ok(())
}

fn main() -> Result<(), streamflow::Error> {
    let keys = input::<u64>().replayable();
    measure("rolling count", pipeline! { source(keys).key_by(|key| *key).count().discard() })?;
    measure(
        "process",
        pipeline! { source(keys).key_by(|key| *key).process(0, |seen, _, ctx| { *seen += 1; ctx.emit(()) }).discard() },
    )?;
    measure(
        "tumbling count",
        pipeline! {
            source(keys)
                .event_time(|_| 0_i64)
                .watermark(secs(1), Late::Fail)
                .key_by(|key| *key)
                .window(tumbling(hours(1)))
                .count()
                .discard()
        },
    )
}
