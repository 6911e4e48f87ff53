//! Random programs of timers, against one ordered list of all of them.

use super::{Ctx, emitted, of};
use crate::operator::harness::{Harness, key_type};
use crate::operator::{END, NO_TIME, Timed};
use crate::process::build::{no_rules, process, ttl};
use crate::time::millis;
use std::collections::{BTreeMap, HashMap};

/// The key, how many calls its state has seen, and the watermark.
type Report = (u32, u64, i64);

enum Action {
    Set(i64),
    Delete(i64),
    Clear,
}

/// What the function does in one call. Timers set fewer timers than fire, so that the job ends.
fn actions(key: u32, calls: u64, time: i64, is_timer: bool) -> Vec<Action> {
    let mut random = fastrand::Rng::with_seed(u64::from(key) << 40 ^ calls << 20 ^ time as u64);
    let count = random.usize(..if is_timer { 2 } else { 5 });
    let action = |_| {
        let at = (time / 100 + random.i64(-3..9)) * 100;
        match random.u8(..10) {
            0 if !is_timer => Action::Clear,
            0..4 => Action::Delete(at),
            _ => Action::Set(at),
        }
    };
    (0..count).map(action).collect()
}

fn act(calls: &mut u64, is_timer: bool, ctx: &mut Ctx<'_, Report>) {
    *calls += 1;
    ctx.emit((*ctx.key(), *calls, ctx.watermark().as_millis()));
    for action in actions(*ctx.key(), *calls, ctx.time().as_millis(), is_timer) {
        match action {
            Action::Set(time) => ctx.set_timer(time),
            Action::Delete(time) => ctx.delete_timer(time),
            Action::Clear => ctx.clear(),
        }
    }
}

#[derive(Default)]
struct Model {
    ttl: i64,
    watermark: i64,
    /// The calls so far, and the time of the latest.
    states: HashMap<u32, (u64, i64)>,
    /// The number of the record that caused each timer.
    timers: BTreeMap<(i64, u32), usize>,
    output: Vec<(Report, i64)>,
}

impl Model {
    fn record(&mut self, key: u32, time: i64, number: usize) {
        let at = time.max(self.watermark);
        let has_timer = self.timers.keys().any(|&(_, owner)| owner == key);
        let (calls, latest) = self.states.entry(key).or_insert((0, at));
        if !has_timer && (*calls == 0 || at - *latest >= self.ttl) {
            (*calls, *latest) = (0, at);
        }
        *latest = at.max(*latest);
        self.call(key, time, number, false);
    }

    fn call(&mut self, key: u32, time: i64, number: usize, is_timer: bool) {
        let (calls, latest) = self.states.get_mut(&key).unwrap();
        (*calls, *latest) = (*calls + 1, time.max(*latest));
        self.output.push(((key, *calls, self.watermark), time));
        for action in actions(key, *calls, time, is_timer) {
            match action {
                Action::Set(time) => _ = self.timers.entry((time, key)).or_insert(number),
                Action::Delete(time) => _ = self.timers.remove(&(time, key)),
                Action::Clear => *calls = 0,
            }
        }
    }

    fn watermark(&mut self, watermark: i64) {
        if watermark <= self.watermark {
            return;
        }
        self.watermark = watermark;
        while let Some((time, number, key)) = self
            .timers
            .range(..(watermark, u32::MAX))
            .map(|(&(time, key), &number)| (time, number, key))
            .min()
        {
            self.timers.remove(&(time, key));
            self.call(key, time, number, true);
        }
    }
}

#[test]
fn timers_state_and_expiry_agree_with_the_model() {
    for (seed, lifetime, patience) in [(1, 1 << 40, usize::MAX), (2, 300, 1), (3, 1, 3), (4, 2000, 2)] {
        let (mut random, ttl) = (fastrand::Rng::with_seed(seed), ttl(Timed, &millis(lifetime)));
        let step =
            process(key_type(), of(), Timed, ttl, no_rules(), &0, |calls, (), ctx| act(calls, false, ctx));
        let mut job =
            Harness::new(step.on_timer(|calls, _, ctx| act(calls, true, ctx))).refusing_after(patience);
        let (mut model, mut now) = (Model { ttl: lifetime, watermark: NO_TIME, ..Model::default() }, -3000);
        for number in 0..6000 {
            // Crowded stretches alternate with quiet ones, in which the table shrinks.
            let (keys, pace) = if number / 1000 % 2 == 0 { (400, 4) } else { (5, 60) };
            now += random.i64(0..pace);
            let (key, time) = (random.u32(..keys), now + random.i64(-300..100));
            job.keyed(key, (), time).unwrap();
            model.record(key, time, number);
            let watermark = if number == 5999 { END } else { time - 100 };
            job.watermark(watermark).unwrap();
            model.watermark(watermark);
            assert_eq!(emitted(&mut job), std::mem::take(&mut model.output), "seed {seed}, record {number}");
            assert!(std::mem::take(&mut job.ranks).is_sorted());
        }
    }
}
