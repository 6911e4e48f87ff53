//! Each kind of window, and each modifier.

use super::{INPUTS, SUFFIX, Stored, if_pushed, owned, record};
use crate::plain::{GAP, SLIDE, WINDOW, by_key, keep_greater, sessions, tumble, windows};
use crate::suite::Suite;
use std::collections::VecDeque;
use streamflow::prelude::*;

#[rustfmt::skip]
pub fn time_kinds(suite: &mut Suite) {
    case!(suite, timed("window/tumbling sum"), |events| {
        events.key_by(|e| e.key).window(tumbling(millis(WINDOW))).sum(|e| e.value)
    }, |events, out| tumble(events, |_| 0, |sum, e| *sum += e.value, |key, start, sum| out.add((owned(key), start, sum))));
    case!(suite, timed("window/tumbling max_by"), |events| {
        events.key_by(|e| e.key).window(tumbling(millis(WINDOW))).max_by(value)
    }, |events, out| tumble(events, |e| *e, keep_greater, |key, start, best| out.add((owned(key), start, best))));
    case!(suite, timed("window/tumbling apply"), |events| {
        events.key_by(|e| e.key).window(tumbling(millis(WINDOW))).apply(|_, _, all, out| out.emit(all[all.len() / 2]))
    }, |events, out| tumble(events, |_| Vec::new(), |all, e| all.push(*e), |_, _, all| out.add(all[all.len() / 2])));
    case!(suite, timed("window/calendar_days"), |events| {
        events.key_by(|e| e.key).window(calendar_days("UTC")).count()
    }, |events, out| windows::<86_400_000, 86_400_000, _, _, _>(
        events, |_| 0_u64, |count, _| *count += 1, |key, start, count| out.add((owned(key), start, count)),
    ));
    case!(suite, timed("window/sliding sum"), |events| {
        events.key_by(|e| e.key).window(sliding(millis(WINDOW), millis(SLIDE))).sum(|e| e.value)
    }, |events, out| windows::<WINDOW, SLIDE, _, _, _>(
        events, |_| 0, |sum, e| *sum += e.value, |key, start, sum| out.add((owned(key), start, sum)),
    ));
    case!(suite, timed("window/sliding max_by"), |events| {
        events.key_by(|e| e.key).window(sliding(millis(WINDOW), millis(WINDOW / 2))).max_by(value)
    }, |events, out| windows::<WINDOW, { WINDOW / 2 }, _, _, _>(
        events, |e| *e, keep_greater, |key, start, best| out.add((owned(key), start, best)),
    ));
    case!(suite, timed("window/sliding process"), |events| {
        events.key_by(|e| e.key).window(sliding(millis(WINDOW), millis(WINDOW / 2))).process(|all, ctx| ctx.emit(all[all.len() / 2]))
    }, |events, out| windows::<WINDOW, { WINDOW / 2 }, _, _, _>(
        events, |_| Vec::new(), |all, e| all.push(*e), |_, _, all| out.add(all[all.len() / 2]),
    ));
    case!(suite, timed("window/session count"), |events| {
        events.key_by(|e| e.key).window(session(millis(GAP))).count()
    }, |events, out| sessions(
        events, |_| GAP, |count: &mut u64, _| *count += 1, |key, start, count| out.add((owned(key), start, count)),
    ));
    case!(suite, timed("window/session_by apply"), |events| {
        events
            .key_by(|e| e.key)
            .window(session_by(|e| millis(GAP / 2 + e.value % GAP)))
            .apply(|_, _, all, out| out.emit(all[all.len() / 2]))
    }, |events, out| sessions(events, |e| GAP / 2 + e.value % GAP, Vec::push, |_, _, all| out.add(all[all.len() / 2])));
    case!(suite, "window/count_window", |events| {
        events.key_by(|e| e.key).window(count_window(8).drop_remainder()).sum(|e| e.value)
    }, |events, out| {
        by_key(events, |_| (0, 0), |state, e| {
            *state = (state.0 + 1, state.1 + e.value);
            if state.0 == 8 { out.add((owned(e.key), std::mem::take(state).1)) }
        });
    });
    case!(suite, "window/sliding_count", |events| {
        events.key_by(|e| e.key).window(sliding_count(8, 1).drop_remainder()).sum(|e| e.value)
    }, |events, out| {
        by_key(events, |_| (0, VecDeque::with_capacity(8)), |(sum, last), e| {
            *sum += e.value - if last.len() == 8 { last.pop_front().unwrap() } else { 0 };
            last.push_back(e.value);
            out.add((owned(e.key), *sum));
        });
    });
    case!(suite, "window/processing_time", |events| {
        events.key_by(|e| e.key).window(tumbling(hours(1)).processing_time()).count().at_end().sum(|count| count.value)
    }, |events, out| out.add(by_key(events, |_| 0_u64, |count, _| *count += 1).values().sum::<u64>()));
}

#[rustfmt::skip]
pub fn time_modifiers(suite: &mut Suite) {
    case!(suite, timed("modifier/allowed_lateness"), |events| {
        events.key_by(|e| e.key).window(tumbling(millis(WINDOW))).allowed_lateness(secs(1)).sum(|e| e.value)
    }, |events, out| tumble(events, |_| 0, |sum, e| *sum += e.value, |key, start, sum| out.add((owned(key), start, sum))));
    case!(suite, timed("modifier/early, never due"), |events| {
        events.key_by(|e| e.key).window(tumbling(millis(WINDOW))).early(hours(1)).sum(|e| e.value)
    }, |events, out| tumble(events, |_| 0, |sum, e| *sum += e.value, |key, start, sum| out.add((owned(key), start, sum))));
    case!(suite, "modifier/purging count_trigger", |events| {
        events.key_by(|e| e.key).window(global()).trigger(purging(count_trigger(8))).sum(|e| e.value)
    }, |events, out| {
        by_key(events, |_| (0, 0), |state, e| {
            *state = (state.0 + 1, state.1 + e.value);
            if state.0 == 8 { out.add((owned(e.key), std::mem::take(state).1)) }
        });
    });
    case!(suite, timed("modifier/count_evictor"), |events| {
        events.key_by(|e| e.key).window(tumbling(millis(WINDOW))).evictor(count_evictor(3)).sum(|e| e.value)
    }, |events, out| tumble(events, |_| Vec::new(), |all, e| all.push(*e), |key, start, all| {
        out.add((owned(key), start, all.iter().rev().take(3).map(|e| e.value).sum::<i64>()));
    }));
}
