//! The same output, in the same order, at any parallelism and batch size.
//!
//! Each test runs one job on seeded input under many schedules. All must give the same, and that
//! must be what a naive model gives.

mod combining;
#[path = "../common/mod.rs"]
mod common;
mod failures;
mod graphs;
mod large;
mod model;
mod timers;
mod windows;

use common::Schedule;
use std::fmt::Debug;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Event {
    id: usize,
    key: u32,
    time: i64,
    value: i64,
}

impl Event {
    /// Of such different sizes that their sum depends on the order of addition.
    fn float(&self) -> f64 {
        self.value as f64 * 10_f64.powi(self.id as i32 % 23 - 11)
    }
}

/// The watermark delay of the jobs. Some events are further out of order than this.
const DELAY: i64 = 8;

/// Events whose times rise through zero, with stragglers and gaps.
fn events(seed: u64, count: usize, keys: u32) -> Vec<Event> {
    let (mut random, mut now) = (fastrand::Rng::with_seed(seed), -100);
    let event = |id| {
        now += if random.u8(..50) == 0 { random.i64(0..120) } else { random.i64(0..2) };
        let lag = if random.u8(..10) == 0 { random.i64(0..60) } else { random.i64(0..DELAY) };
        Event { id, key: random.u32(..keys), time: now - lag, value: random.i64(-50..100) }
    };
    (0..count).map(event).collect()
}

/// No input, one record, one key, a few keys, and mostly new keys.
fn inputs() -> impl Iterator<Item = Vec<Event>> {
    let shapes = [(0, 1), (1, 1), (150, 1), (400, 7), (400, 200)];
    (1..).zip(shapes).map(|(seed, (count, keys))| events(seed, count, keys))
}

/// What `run` gives, which must be the same under every schedule.
#[track_caller]
fn agreed<T: Debug + PartialEq>(run: impl Fn(Schedule) -> T) -> T {
    agreed_by(&Schedule::all(&[1, 2, 3, 8], &[1, 5, 64, usize::MAX]), run)
}

#[track_caller]
fn agreed_by<T: Debug + PartialEq>(schedules: &[Schedule], run: impl Fn(Schedule) -> T) -> T {
    let fused = run(Schedule::fixed(1, 1));
    for &schedule in schedules {
        assert_same(&run(schedule), &fused, &format!("{schedule:?} and one fused loop"));
    }
    fused
}

/// As `assert_eq!`, but shows only where two long values part.
#[track_caller]
fn assert_same<T: Debug + PartialEq>(left: &T, right: &T, what: &str) {
    if left != right {
        let (left, right) = (format!("{left:?}"), format!("{right:?}"));
        let shared = left.bytes().zip(right.bytes()).take_while(|(left, right)| left == right).count();
        let near = |text: &str| text.chars().skip(shared.saturating_sub(150)).take(400).collect::<String>();
        panic!("{what} differ at byte {shared}:\n{}\n{}", near(&left), near(&right));
    }
}

#[track_caller]
fn assert_modelled<T: Debug + PartialEq>(output: T, model: T) {
    assert_same(&output, &model, "the job and the model");
}
