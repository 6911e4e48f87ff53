//! Where SQL meets Rust: types, the Table API, changelogs, time and sinks. `tests/sql` has the dialect.

mod api;
mod changes;
#[path = "../common/mod.rs"]
mod common;
mod time;
mod types;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Event {
    key: u8,
    value: i32,
    time: i64,
}

/// Up to 300 ms out of order.
fn events(seed: u64, count: i64) -> Vec<Event> {
    let mut random = fastrand::Rng::with_seed(seed);
    let event =
        |n| Event { key: random.u8(..12), value: random.i32(-9..10), time: n * 40 + random.i64(0..300) };
    (0..count).map(event).collect()
}

fn sorted<T: Ord>(rows: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut rows = Vec::from_iter(rows);
    rows.sort();
    rows
}
