//! streamflow as a guest in an application: pushed into, spawned, queried, watched, and calling async code.
//!
//! No test depends on speed. One that waits does so for an event, and gives up only after a minute.

mod calls;
mod chains;
mod channels;
#[path = "../common/mod.rs"]
mod common;
mod iteration;
mod metrics;
mod open;
mod queries;
mod reuse;
mod spawn;

use common::{Schedule, assert_mentions};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(60);

const SCHEDULES: [Schedule; 5] = [
    Schedule::DEFAULT,
    Schedule::fixed(1, 1),
    Schedule::fixed(3, 2),
    Schedule::fixed(2, 64),
    Schedule::rotating(2, 3),
];

#[track_caller]
fn eventually(mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}
