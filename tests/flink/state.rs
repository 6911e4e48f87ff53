//! The jobs that keep state for each key of one input, with no window.

use crate::case::{Outcome, Run};
use crate::row::stamp;
use serde_json::json;
use std::collections::BTreeMap;
use streamflow::prelude::*;

pub fn rolling_aggregates(run: Run<'_>) -> Outcome {
    job!(run, [sum, min, max, min_by, max_by, min_by_last, max_by_last], |events| {
        let keyed = events.key_by(|e| &e.key);
        (
            keyed.sum(value).process((), stamp).collect(),
            keyed.min(value).process((), stamp).collect(),
            keyed.max(value).process((), stamp).collect(),
            keyed.min_by(value).process((), stamp).collect(),
            keyed.max_by(value).process((), stamp).collect(),
            keyed.min_by_last(value).process((), stamp).collect(),
            keyed.max_by_last(value).process((), stamp).collect(),
        )
    })
}

pub fn rolling_reduce(run: Run<'_>) -> Outcome {
    let threshold = run.number("threshold");
    job!(run, [main], |events| {
        events
            .filter(|e| e.value >= threshold)
            .map(|e| e.with(|e| e.time += 1000))
            .flat_map(|e| (0..e.value.rem_euclid(3)).map(move |i| e.with(|e| e.value += i)))
            .key_by(|e| &e.key)
            .reduce(|a, b| a.mix(b))
            .process((), stamp)
            .collect()
    })
}

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct Tallies {
    previous: Option<i64>,
    batch: Vec<i64>,
    seen: BTreeMap<i64, i64>,
}

pub fn process_state(run: Run<'_>) -> Outcome {
    let (count, buckets, limit) = (run.count("count"), run.number("buckets"), run.number("limit"));
    job!(run, [main, batches], |events| {
        let (main, batches) = events.key_by(|e| &e.key).process(Tallies::default(), |state, e, ctx| {
            let bucket = e.value.rem_euclid(buckets);
            let seen = state.seen.remove(&bucket).unwrap_or(0) + 1;
            if seen != limit {
                state.seen.insert(bucket, seen);
            }
            ctx.emit(json!([
                e.key,
                e.id,
                state.previous.replace(e.id),
                seen,
                Vec::from_iter(state.seen.keys())
            ]));
            state.batch.push(e.id);
            if state.batch.len() == count {
                ctx.side(json!([e.key, std::mem::take(&mut state.batch)]));
                state.previous = None;
            }
        });
        (main.process((), stamp).collect(), batches.process((), stamp).collect())
    })
}

pub fn process_timers(run: Run<'_>) -> Outcome {
    let [grid, shift, repeat, step] = ["grid", "shift", "repeat", "step"].map(|name| run.number(name));
    job!(run, [main], |events| {
        events
            .key_by(|e| &e.key)
            .process(0, |remaining, e, ctx| {
                let at = (ctx.time().as_millis() + shift).div_euclid(grid) * grid;
                if e.value < 0 {
                    ctx.delete_timer(at);
                } else {
                    ctx.set_timer(at);
                    *remaining = repeat;
                }
                let action = if e.value < 0 { "delete" } else { "set" };
                ctx.emit(json!([e.key, action, at, ctx.watermark().as_millis()]));
            })
            .on_timer(|remaining, time, ctx| {
                ctx.emit(json!([ctx.key(), "fire", time.as_millis(), ctx.watermark().as_millis()]));
                if *remaining > 0 {
                    *remaining -= 1;
                    ctx.set_timer(time + millis(step));
                }
            })
            .process((), stamp)
            .collect()
    })
}

pub fn process_timeout(run: Run<'_>) -> Outcome {
    let timeout = run.millis("timeout");
    job!(run, [main, single, late], |events| {
        let (main, single, late) = events
            .key_by(|e| &e.key)
            .process((None, Vec::new()), |(deadline, ids), e, ctx| {
                if ctx.time() <= ctx.watermark() {
                    return ctx.side2(e);
                }
                let later = ctx.time() + timeout;
                if let Some(earlier) = deadline.replace(later) {
                    ctx.delete_timer(earlier);
                }
                ctx.set_timer(later);
                ids.push(e.id);
            })
            .on_timer(|(_, ids), _, ctx| {
                let row = json!([ctx.key(), ids]);
                if ids.len() == 1 {
                    ctx.side(row)
                } else {
                    ctx.emit(row)
                }
                ctx.clear();
            });
        (
            main.process((), stamp).collect(),
            single.process((), stamp).collect(),
            late.process((), stamp).collect(),
        )
    })
}
