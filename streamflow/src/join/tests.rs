//! The joins against nested loops over everything that has arrived.

use super::build::{interval_join, join, lasting_join, left_join};
use super::excluded;
use crate::ErrorKind;
use crate::key::KeyOf;
use crate::operator::harness::{Harness, key_type};
use crate::operator::{END, Either, NO_TIME, Operator, Timed, Type, Untimed};
use crate::process::build::{no_ttl, ttl};
use crate::time::{Interval, millis};
use Either::{Left, Right};
use std::cmp::Reverse;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

const ID: Type<usize> = Type::UNKNOWN;

/// A record, whose id is its index, and the watermark that it meets.
#[derive(Clone, Copy)]
struct Arrival {
    key: i64,
    is_left: bool,
    time: i64,
    watermark: i64,
}

/// Mostly keys that come and go, with one hot key, some late records and a few far ahead.
fn arrivals(seed: u64, count: i64) -> Vec<Arrival> {
    let mut random = fastrand::Rng::with_seed(seed);
    let arrival = |n: i64| Arrival {
        key: if random.u8(..4) == 0 { -1 } else { n / 10 + random.i64(0..20) },
        is_left: random.bool(),
        time: n / 4 + if random.u32(..500) == 0 { 900 } else { random.i64(-3..100) },
        watermark: n / 4,
    };
    (0..count).map(arrival).collect()
}

fn feed<O>(join: &mut Harness<O>, arrivals: &[Arrival])
where
    O: Operator<Key = KeyOf<i64>, Input = Either<usize, usize>>,
{
    for (id, &Arrival { key, is_left, time, watermark }) in arrivals.iter().enumerate() {
        join.watermark(watermark).unwrap();
        join.keyed(key, if is_left { Left(id) } else { Right(id) }, time).unwrap();
    }
}

/// The ids of the left and right records of each pair, and its time, in the order they are due.
fn pairs(arrivals: &[Arrival], matches: impl Fn(Arrival, Arrival) -> bool) -> Vec<((usize, usize), i64)> {
    let mut pairs = Vec::new();
    for (new, &this) in arrivals.iter().enumerate() {
        for (old, other) in arrivals[..new].iter().enumerate() {
            let (left, right) = if this.is_left { (new, old) } else { (old, new) };
            if this.key == other.key
                && this.is_left != other.is_left
                && matches(arrivals[left], arrivals[right])
            {
                pairs.push(((left, right), this.time.max(other.time)));
            }
        }
    }
    pairs
}

fn check_interval(arrivals: &[Arrival], lower: Bound<Interval>, upper: Bound<Interval>) {
    let mut join = Harness::new(interval_join(key_type(), ID, ID, &lower, &upper, |l, r| (*l, *r)));
    feed(&mut join, arrivals);
    let is_late = |record: Arrival| record.time < record.watermark;
    let wide = |bound: Bound<Interval>| bound.map(|limit| i128::from(limit.as_millis()));
    let mut expected = pairs(arrivals, |left, right| {
        let gap = i128::from(right.time) - i128::from(left.time);
        !is_late(left) && !is_late(right) && (wide(lower), wide(upper)).contains(&gap)
    });
    expected.sort_by_key(|&((left, right), _)| (left.max(right), Reverse(left.min(right))));
    assert!(join.output == expected, "{lower:?} to {upper:?}");
    assert_eq!(join.late.len(), arrivals.iter().filter(|&&record| is_late(record)).count());
}

#[test]
fn an_interval_join_finds_every_pair_within_any_bounds() {
    let included = |offset| Bound::Included(millis(offset));
    check_interval(&arrivals(1, 4000), included(-2), included(3));
    check_interval(&arrivals(2, 2500), excluded(millis(-60)), excluded(millis(-20)));
    check_interval(&arrivals(3, 2500), included(10), excluded(millis(80)));
    check_interval(&arrivals(4, 1500), included(0), included(0));
    check_interval(&arrivals(5, 1500), excluded(millis(0)), included(0));
    check_interval(&arrivals(6, 1500), included(0), Bound::Unbounded);
}

#[test]
fn extreme_times_and_bounds_are_exact() {
    let times = [i64::MIN, i64::MIN + 1, -1, 0, i64::MAX - 1, i64::MAX];
    let both = |time| [true, false].map(|is_left| Arrival { key: 0, is_left, time, watermark: NO_TIME });
    let arrivals: Vec<_> = times.into_iter().flat_map(both).collect();
    let limits = [-i64::MAX + 1, -1, 0, 1, i64::MAX - 1].map(millis);
    for (at, lower) in limits.into_iter().enumerate() {
        check_interval(&arrivals, Bound::Unbounded, excluded(lower));
        for &upper in &limits[at..] {
            check_interval(&arrivals, Bound::Included(lower), Bound::Included(upper));
            check_interval(&arrivals, excluded(lower), excluded(upper));
        }
    }
}

#[test]
fn reversed_bounds_and_a_zero_ttl_are_refused() {
    let key = key_type::<u8>();
    let error = interval_join(key, ID, ID, &millis(2), &excluded(millis(1)), |_, _| ()).check().unwrap_err();
    assert!(error.to_string().contains("2 ms, is above its upper bound, 1 ms"));
    let zero = ttl(Timed, &millis(0));
    assert_eq!(join(key, ID, ID, zero, |_, _| ()).check().unwrap_err().kind(), ErrorKind::Setup);
    assert_eq!(left_join(key, ID, ID, zero, |_, _| ()).check().unwrap_err().kind(), ErrorKind::Setup);
}

#[test]
fn memory_is_flat_with_new_keys_and_a_record_far_ahead() {
    let arrival = |n: i64| Arrival {
        key: n / 3,
        is_left: n % 2 == 0,
        time: if n < 2 { i64::MAX } else { n },
        watermark: n - 10,
    };
    let arrivals: Vec<_> = (0..60_000).map(arrival).collect();
    let mut interval = Harness::new(interval_join(key_type(), ID, ID, &millis(-50), &millis(50), |_, _| ()));
    let mut left =
        Harness::new(left_join(key_type(), ID, ID, ttl(Timed, &millis(1)), |l, r| (*l, r.copied())));
    feed(&mut interval, &arrivals);
    feed(&mut left, &arrivals);
    assert!(interval.state.size() < 3000 && left.state.size() < 3000);
    left.finish().unwrap();
    assert!(left.take().into_iter().eq([(0, Some(1))].into_iter().chain((1..30_000).map(|n| (n * 2, None)))));
}

#[test]
fn one_key_in_random_order_is_not_quadratic() {
    let mut times: Vec<i64> = (0..100_000).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut times);
    let arrival = |time| Arrival { key: 0, is_left: time % 2 == 0, time, watermark: NO_TIME };
    let mut join = Harness::new(interval_join(key_type(), ID, ID, &millis(0), &millis(1), |_, _| ()));
    feed(&mut join, &times.into_iter().map(arrival).collect::<Vec<_>>());
    assert_eq!(join.output.len(), 50_000);
}

#[test]
fn a_join_pairs_records_less_than_the_ttl_apart_and_takes_late_ones_at_the_watermark() {
    let arrivals = arrivals(7, 3000);
    let mut join = Harness::new(join(key_type(), ID, ID, ttl(Timed, &millis(20)), |l, r| (*l, *r)));
    feed(&mut join, &arrivals);
    let at = |record: Arrival| record.time.max(record.watermark);
    let expected = pairs(&arrivals, |left, right| at(left).abs_diff(at(right)) < 20);
    assert!(join.take().into_iter().eq(expected.into_iter().map(|(pair, _)| pair)) && join.late.is_empty());
}

#[test]
fn without_a_ttl_everything_pairs_and_the_unmatched_come_last() {
    let arrivals = arrivals(8, 1000);
    let expected = pairs(&arrivals, |_, _| true);
    let mut inner = Harness::new(lasting_join(key_type(), ID, ID, |l, r| (*l, *r)));
    feed(&mut inner, &arrivals);
    assert!(inner.output == expected);

    let mut left = Harness::new(left_join(key_type(), ID, ID, no_ttl(), |l, r| (*l, r.copied())));
    feed(&mut left, &arrivals);
    assert!(left.take().into_iter().eq(expected.iter().map(|&((left, right), _)| (left, Some(right)))));
    left.finish().unwrap();
    let is_alone = |id: &usize| arrivals[*id].is_left && expected.iter().all(|((left, _), _)| left != id);
    assert!(left.output.into_iter().eq((0..1000).filter(is_alone).map(|id| ((id, None), END))));
}

#[test]
fn an_unmatched_record_appears_as_it_expires_however_often_the_outlet_refuses() {
    let arrivals = arrivals(9, 4000);
    let at = |record: Arrival| record.time.max(record.watermark);
    let matched = pairs(&arrivals, |left, right| at(left).abs_diff(at(right)) < 8);
    let mut is_alone: Vec<_> = arrivals.iter().map(|record| record.is_left).collect();
    matched.iter().for_each(|&((left, _), _)| is_alone[left] = false);
    let mut alone: Vec<_> =
        (0..4000).filter(|&id| is_alone[id]).map(|id| (at(arrivals[id]) + 8, id)).collect();
    alone.sort_unstable();

    for patience in [1, usize::MAX] {
        let operator = left_join(key_type(), ID, ID, ttl(Timed, &millis(8)), |l, r| (*l, r.copied()));
        let mut join = Harness::new(operator).refusing_after(patience);
        let seen = |output: &[((usize, Option<usize>), i64)]| -> Vec<_> {
            output
                .iter()
                .filter(|((_, right), _)| right.is_none())
                .map(|&((id, _), time)| (time, id))
                .collect()
        };
        feed(&mut join, &arrivals);
        assert_eq!(seen(&join.output), alone[..alone.partition_point(|&(time, _)| time <= 999)]);
        join.finish().unwrap();
        assert_eq!(seen(&join.output), alone);
        assert!(join.ranks.is_sorted() && join.output.len() == matched.len() + alone.len());
    }
}

#[test]
fn on_the_clock_records_expire_and_are_freed_while_the_streams_are_quiet() {
    let (held, record) = (Arc::new(()), Type::<Arc<()>>::UNKNOWN);
    let operator = left_join(key_type(), record, ID, ttl(Untimed, &millis(100)), |_, right| right.copied());
    let mut join = Harness::new(operator);
    (0..1000).try_for_each(|key| join.keyed(key, Left(held.clone()), NO_TIME)).unwrap();
    join.tick(99).and(join.keyed(7, Right(70), NO_TIME)).unwrap();
    assert_eq!(join.take(), [Some(70)]);
    join.tick(100).and(join.keyed(8, Right(80), NO_TIME)).unwrap();
    assert_eq!(join.output, [(None, NO_TIME); 999]);
    join.tick(200).unwrap();
    assert_eq!((Arc::strong_count(&held), join.state.size()), (1, 0));
}
