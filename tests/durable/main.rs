//! Checkpoints: however a job is interrupted or changed, each result comes exactly once, or there is a clear error.

mod changes;
#[path = "../common/mod.rs"]
mod common;
mod crashes;
mod embedded;
mod faults;
mod operators;
mod site;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Event {
    key: u16,
    time: i64,
    value: i64,
}

/// About one a millisecond, up to 40 ms out of order. Keys come and go.
fn events(seed: u64, count: i64) -> Vec<Event> {
    let mut random = fastrand::Rng::with_seed(seed);
    let event = |n: i64| {
        let key = if random.bool() { random.u16(..6) } else { (n / 20) as u16 + random.u16(..12) };
        Event { key, time: n + random.i64(0..40), value: random.i64(-99..99) }
    };
    (0..count).map(event).collect()
}
