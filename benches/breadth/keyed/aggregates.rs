//! Each aggregate, rolling and at the end of input.

use super::{INPUTS, SUFFIX, Stored, if_pushed, owned, record};
use crate::input::Event;
use crate::plain::{by_key, keep_greater, offer};
use crate::suite::Suite;
use streamflow::prelude::*;

/// The bits that are set in an odd number of values.
struct Parity;

impl<K, P> Aggregate<Event<K, P>> for Parity {
    type State = i64;
    type Value = i64;

    fn empty(&self) -> i64 {
        0
    }

    fn add(&self, bits: &mut i64, event: &Event<K, P>) {
        *bits ^= event.value;
    }

    fn merge(&self, bits: &mut i64, later: i64) {
        *bits ^= later;
    }

    fn result(&self, bits: &i64) -> i64 {
        *bits
    }
}

#[rustfmt::skip]
pub fn time_rolling(suite: &mut Suite) {
    case!(suite, "rolling/count", |events| { events.key_by(|e| e.key).count() }, |events, out| {
        by_key(events, |_| 0_u64, |count, e| { *count += 1; out.add((owned(e.key), *count)) });
    });
    case!(suite, "rolling/sum", |events| { events.key_by(|e| e.key).sum(|e| e.value) }, |events, out| {
        by_key(events, |_| 0, |sum, e| { *sum += e.value; out.add((owned(e.key), *sum)) });
    });
    case!(suite, "rolling/mean", |events| { events.key_by(|e| e.key).mean(|e| e.value) }, |events, out| {
        by_key(events, |_| (0, 0), |(sum, count), e| {
            (*sum, *count) = (*sum + e.value, *count + 1_i64);
            out.add((owned(e.key), *sum as f64 / *count as f64));
        });
    });
    case!(suite, "rolling/min", |events| { events.key_by(|e| e.key).min(|e| e.value) }, |events, out| {
        by_key(events, |e| e.value, |min, e| { *min = e.value.min(*min); out.add((owned(e.key), *min)) });
    });
    case!(suite, "rolling/max of a field", |events| { events.key_by(|e| e.key).max(value) }, |events, out| {
        by_key(events, |e| *e, |first, e| { first.value = e.value.max(first.value); out.add(*first) });
    });
    case!(suite, "rolling/max_by", |events| { events.key_by(|e| e.key).max_by(value) }, |events, out| {
        by_key(events, |e| *e, |best, e| { keep_greater(best, &e); out.add(*best) });
    });
    case!(suite, "rolling/top", |events| { events.key_by(|e| e.key).top(3, |e| e.value) }, |events, out| {
        by_key(events, |_| Vec::new(), |top, e| { offer(top, &e); out.add((owned(e.key), top.clone())) });
    });
    case!(suite, "rolling/reduce", |events| {
        events.key_by(|e| e.key).reduce(|a, b| Event { value: a.value ^ b.value, ..b })
    }, |events, out| {
        by_key(events, |e| Event { value: 0, ..*e }, |a, b| { *a = Event { value: a.value ^ b.value, ..b }; out.add(*a) });
    });
    case!(suite, "rolling/fold", |events| {
        events.key_by(|e| e.key).fold(0, |bits, e| bits ^ e.value)
    }, |events, out| {
        by_key(events, |_| 0, |bits, e| { *bits ^= e.value; out.add((owned(e.key), *bits)) });
    });
    case!(suite, "rolling/several", |events| {
        events.key_by(|e| e.key).aggregate((count(), max(|e| e.value), Parity))
    }, |events, out| {
        by_key(events, |_| (0_u64, 0, 0), |all, e| {
            *all = (all.0 + 1, e.value.max(all.1), all.2 ^ e.value);
            out.add((owned(e.key), *all));
        });
    });
}

#[rustfmt::skip]
pub fn time_at_end(suite: &mut Suite) {
    case!(suite, "at_end/count", |events| { events.key_by(|e| e.key).at_end().count() }, |events, out| {
        let counts = by_key(events, |_| 0_u64, |count, _| *count += 1);
        counts.into_iter().for_each(|(key, count)| out.add((owned(key), count)));
    });
    case!(suite, "at_end/float sum", |events| {
        events.key_by(|e| e.key).at_end().sum(|e| e.value as f64 / 3.0)
    }, |events, out| {
        let sums = by_key(events, |_| 0.0, |sum, e| *sum += e.value as f64 / 3.0);
        sums.into_iter().for_each(|(key, sum)| out.add((owned(key), sum)));
    });
    case!(suite, "at_end/top", |events| { events.key_by(|e| e.key).at_end().top(3, |e| e.value) }, |events, out| {
        let tops = by_key(events, |_| Vec::new(), |top, e| _ = offer(top, &e));
        tops.into_iter().for_each(|(key, top)| out.add((owned(key), top)));
    });
}
