//! The steps that need no key.

use crate::input::{EVEN, Event, Input};
use crate::plain::{WINDOW, is_left, offer, tumble};
use crate::shapes::numbers::{SUFFIX, Stored, if_pushed, record};
use crate::suite::Suite;
use streamflow::prelude::*;

const INPUTS: &[Input<Stored>] = &[EVEN];

fn positive(event: Event) -> Result<Event, String> {
    if event.value >= 0 { Ok(event) } else { Err(format!("{} is negative", event.value)) }
}

fn is_even_and_large(event: &Event) -> bool {
    event.value % 2 == 0 && event.value > 9
}

/// Work that is worth another thread.
fn costly(event: Event) -> f64 {
    (event.value as f64 + 1.0).ln().cbrt().sin()
}

#[rustfmt::skip]
pub fn time(suite: &mut Suite) {
    case!(suite, "step/map", |events| { events.map(|e| (e.key, e.value * 3)) }, |events, out| {
        events.for_each(|e| out.add((e.key, e.value * 3)));
    });
    case!(suite, "step/filter", |events| { events.filter(is_left) }, |events, out| {
        events.filter(is_left).for_each(|e| out.add(e));
    });
    case!(suite, "step/filter_map, inspect, project", |events| {
        events.filter_map(|e| (e.key != 7).then_some(e)).inspect(|e| assert!(e.time >= 0)).project(key, value)
    }, |events, out| {
        events.filter(|e| e.key != 7).for_each(|e| {
            assert!(e.time >= 0);
            out.add((e.key, e.value));
        });
    });
    case!(suite, "step/flat_map", |events| { events.flat_map(|e| [e, Event { key: 0, ..e }]) }, |events, out| {
        events.flat_map(|e| [e, Event { key: 0, ..e }]).for_each(|e| out.add(e));
    });
    case!(suite, "step/flat_map with a collector", |events| {
        events.flat_map(|e, out| { out.emit(e); out.emit(Event { key: 0, ..e }) })
    }, |events, out| events.for_each(|e| { out.add(e); out.add(Event { key: 0, ..e }) }));
    case!(suite, "step/try_map", |events| { events.try_map(positive) }, |events, out| {
        events.for_each(|e| out.add(positive(e).unwrap()));
    });
    case!(suite, "step/partition, connect", |events| {
        let (lefts, rights) = events.partition(is_left);
        lefts.connect(rights).map(|e| (e.key, e.value), |e| (e.key, e.time))
    }, |events, out| events.for_each(|e| out.add((e.key, if is_left(&e) { e.value } else { e.time }))));
    case!(suite, "step/fork, union", |events| {
        events.project(key, value).union(events.project(key, time))
    }, |events, out| events.for_each(|e| { out.add((e.key, e.value)); out.add((e.key, e.time)) }));
    case!(suite, "step/rebalance", |events| { events.rebalance().map(costly) }, |events, out| {
        events.for_each(|e| out.add(costly(e)));
    });
    case!(suite, "step/start_new_chain", |events| { events.start_new_chain().map(costly) }, |events, out| {
        events.for_each(|e| out.add(costly(e)));
    });
    case!(suite, "step/iterate", |events| {
        events.iterate(|events| events.map(|e| Event { value: e.value / 2, ..e }).partition(is_even_and_large))
    }, |events, out| events.for_each(|mut e| loop {
        e.value /= 2;
        if !is_even_and_large(&e) { break out.add(e) }
    }));
    case!(suite, "step/process", |events| {
        events.process(0, |last, e, ctx| ctx.emit((e.key, e.value - std::mem::replace(last, e.value))))
    }, |events, out| {
        let mut last = 0;
        events.for_each(|e| out.add((e.key, e.value - std::mem::replace(&mut last, e.value))));
    });
    case!(suite, "step/at_end sum", |events| { events.at_end().sum(|e| e.value) }, |events, out| {
        out.add(events.map(|e| e.value).sum::<i64>());
    });
    case!(suite, "step/at_end top", |events| { events.at_end().top(3, |e| e.value) }, |events, out| {
        out.add(events.fold(Vec::new(), |mut top, e| { offer(&mut top, &e); top }));
    });
    case!(suite, timed("step/window_all"), |events| {
        events.window_all(tumbling(millis(WINDOW))).sum(|e| e.value)
    }, |events, out| {
        let unkeyed = events.map(|Event { value, time, payload, .. }| Event { key: (), value, time, payload });
        tumble(unkeyed, |_| 0, |sum, e| *sum += e.value, |(), start, sum| out.add(((), start, sum)));
    });
}
