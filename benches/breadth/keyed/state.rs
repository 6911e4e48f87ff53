//! State, expiry and timers.

use super::{INPUTS, SUFFIX, Stored, if_pushed, owned, record};
use crate::input::DELAY;
use crate::plain::{GAP, Map, by_key, is_left, sessions};
use crate::suite::Suite;
use std::collections::BTreeSet;
use streamflow::prelude::*;

#[rustfmt::skip]
pub fn time(suite: &mut Suite) {
    case!(suite, "state/distinct", |events| { events.key_by(|e| e.key).distinct() }, |events, out| {
        let mut seen = foldhash::HashSet::default();
        events.filter(|e| seen.insert(e.key)).for_each(|e| out.add(e));
    });
    case!(suite, timed("state/distinct with a ttl"), |events| {
        events.key_by(|e| e.key).state_ttl(millis(GAP + 1)).distinct().map(|e| e.time)
    }, |events, out| sessions(events, |_| GAP, |(), _| {}, |_, start, ()| out.add(start)));
    case!(suite, "state/map_with_state", |events| {
        events.key_by(|e| e.key).map_with_state(0, |last, e| e.value - std::mem::replace(last, e.value))
    }, |events, out| {
        by_key(events, |_| 0, |last, e| out.add(e.value - std::mem::replace(last, e.value)));
    });
    case!(suite, "state/process", |events| {
        events.key_by(|e| e.key).process(0, |last, e, ctx| if std::mem::replace(last, e.value) * 9 < e.value { ctx.emit(e) })
    }, |events, out| {
        by_key(events, |_| 0, |last, e| if std::mem::replace(last, e.value) * 9 < e.value { out.add(e) });
    });
    case!(suite, "state/connect", |events| {
        let (lefts, rights) = events.key_by(|e| e.key).partition(is_left);
        lefts.connect(rights).process(0, |last, left, _| *last = left.value, |last, right, ctx| ctx.emit((*last, right)))
    }, |events, out| {
        by_key(events, |_| 0, |last, e| if is_left(&e) { *last = e.value } else { out.add((*last, e)) });
    });
    case!(suite, "state/broadcast", |events| {
        let limit = source([1_000, 900_000]).broadcast(0, |limit, new| *limit = new).preload();
        events.key_by(|e| e.key).connect(limit).process(0_u64, |count, e, ctx| {
            *count += u64::from(e.value > *ctx.broadcast());
            ctx.emit(*count);
        })
    }, |events, out| {
        by_key(events, |_| 0, |count, e| { *count += u64::from(e.value > 900_000); out.add(*count) });
    });
    case!(suite, timed("state/timers"), |events| {
        events
            .key_by(|e| e.key)
            .process(0, |deadline, e, ctx| {
                ctx.delete_timer(std::mem::replace(deadline, e.time + GAP));
                ctx.set_timer(*deadline);
            })
            .on_timer(|_, time, ctx| { ctx.emit(time); ctx.clear() })
    }, |events, out| {
        let (mut deadlines, mut timers) = (Map::default(), BTreeSet::new());
        for e in events {
            if let Some(earlier) = deadlines.insert(e.key, e.time + GAP) {
                timers.remove(&(earlier, e.key));
            }
            timers.insert((e.time + GAP, e.key));
            while let Some(&(time, key)) = timers.first().filter(|(time, _)| *time < e.time - DELAY) {
                timers.pop_first();
                deadlines.remove(&key);
                out.add(time);
            }
        }
        timers.into_iter().for_each(|(time, _)| out.add(time));
    });
    case!(suite, "state/queryable", |events| {
        events.key_by(|e| e.key).count().queryable(&queryable())
    }, |events, out| {
        by_key(events, |_| 0_u64, |count, e| { *count += 1; out.add((owned(e.key), *count)) });
    });
}
