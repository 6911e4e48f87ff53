//! Timers, and state that expires.

use crate::model::{self, Item};
use crate::{DELAY, agreed, assert_modelled, inputs};
use std::collections::HashMap;
use streamflow::prelude::*;

/// Coarse, so that many keys have a timer at the same time.
fn deadline(time: i64) -> i64 {
    time.div_euclid(16) * 16 + 20
}

#[test]
fn timers_fire_by_time_and_then_in_the_order_they_were_set() {
    for events in inputs() {
        let output = agreed(|schedule| {
            let job = pipeline!({
                source(events.clone())
                    .event_time(|e| e.time)
                    .watermark(millis(DELAY), Late::Fail)
                    .key_by(|e| e.key)
                    .process(0, |sum, e, ctx| {
                        *sum += e.value;
                        if e.value < 0 {
                            ctx.delete_timer(deadline(e.time))
                        } else {
                            ctx.set_timer(deadline(e.time))
                        }
                        ctx.emit((e.key, *sum, ctx.watermark().as_millis()));
                    })
                    .on_timer(|sum, _, ctx| {
                        ctx.emit((*ctx.key(), *sum, ctx.watermark().as_millis()));
                        ctx.clear();
                    })
                    .collect()
            });
            schedule.run(job).unwrap()
        });
        let (mut sums, mut timers, mut watermark, mut model) =
            (HashMap::new(), Vec::new(), i64::MIN, Vec::new());
        for item in model::timed(&events) {
            match item {
                Item::Record(time, e) => {
                    let (sum, timer) = (sums.entry(e.key).or_insert(0), (deadline(time), e.key));
                    *sum += e.value;
                    if e.value < 0 {
                        timers.retain(|other| *other != timer);
                    } else if !timers.contains(&timer) {
                        timers.push(timer);
                    }
                    model.push((e.key, *sum, watermark));
                }
                Item::Watermark(next) => {
                    watermark = next;
                    timers.sort_by_key(|timer| timer.0);
                    let due = timers.extract_if(.., |timer| timer.0 <= next);
                    model.extend(due.map(|(_, key)| (key, sums.remove(&key).unwrap_or(0), next)));
                }
            }
        }
        assert_modelled(output, model);
    }
}

#[test]
fn timers_set_by_timers_feed_further_keyed_steps() {
    for events in inputs() {
        agreed(|schedule| {
            let job = pipeline!({
                let (echoes, last) = source(events.clone())
                    .event_time(|e| e.time)
                    .watermark(millis(DELAY), Late::Drop)
                    .key_by(|e| e.key)
                    .process(0, |remaining, e, ctx| {
                        *remaining = e.value.rem_euclid(4);
                        ctx.set_timer(deadline(e.time));
                    })
                    .on_timer(|remaining, time, ctx| {
                        if *remaining == 0 {
                            return ctx.side((*ctx.key(), time.as_millis()));
                        }
                        ctx.emit((*ctx.key(), *remaining));
                        // Earlier, at the same time, or later.
                        ctx.set_timer(time + millis(16 * (*remaining - 2)));
                        *remaining -= 1;
                    });
                let fresh = echoes.key_by(|echo| echo.0 % 11).state_ttl(millis(20)).sum(|echo| echo.1);
                let relayed = last
                    .key_by(|last| last.0 % 6)
                    .process((), |_, last, ctx| ctx.set_timer(last.1 + 16))
                    .on_timer(|_, time, ctx| ctx.emit((*ctx.key(), time.as_millis())));
                echoes.union(fresh, relayed).collect()
            });
            schedule.run(job).unwrap()
        });
    }
}

#[test]
fn two_input_steps_take_a_stream_and_its_own_windows() {
    for events in inputs() {
        agreed(|schedule| {
            let job = pipeline!({
                let timed =
                    source(events.clone()).event_time(|e| e.time).watermark(millis(DELAY), Late::Drop);
                let keyed = timed.key_by(|e| e.key);
                let sums =
                    keyed.window(sliding(millis(20), millis(5))).sum(|e| e.value).key_by(|sum| sum.key);
                let relative = keyed
                    .connect(sums)
                    .process(
                        0,
                        |base, e, ctx| ctx.set_timer(e.time + *base % 9),
                        |base, sum, _| *base = sum.value,
                    )
                    .on_timer(|base, time, ctx| ctx.emit((*base, time.as_millis())));
                let joined =
                    keyed.state_ttl(millis(6)).left_join(sums, |e, sum| (e.time, sum.map_or(0, |s| s.value)));
                let grouped =
                    keyed.co_group(sums).window(session(millis(4))).apply(|key, _, events, sums, out| {
                        out.emit((i64::from(*key), (events.len() * 100 + sums.len()) as i64));
                    });
                relative.union(joined, grouped).collect()
            });
            let metrics = job.metrics();
            (schedule.run(job).unwrap(), metrics.late_records_dropped())
        });
    }
}
