//! Window joins.

use super::{RECORD, Record, key, list, main_output, records, run, run_as};
use crate::key::KeyOf;
use crate::operator::harness::Harness;
use crate::operator::{END, Either, Operator, Timed};
use crate::time::millis;
use crate::window::build::{apply, co_group, join, left_join, windowing};
use crate::window::{count_evictor, count_window, session, sliding, sliding_count, tumbling};
use fastrand::Rng;

fn is_left(id: &u32) -> bool {
    id * 37 % 101 < 45
}

fn side(record: Record) -> Either<Record, Record> {
    if is_left(&record.id) { Either::Left(record) } else { Either::Right(record) }
}

/// Checks the three functions against `apply` on the union of the inputs.
macro_rules! assert_agrees_with_apply {
    ($windowing:expr, $input:expr) => {
        assert_agrees_with_apply!($windowing, $input, mixes_keys: false)
    };
    ($windowing:expr, $input:expr, mixes_keys: $mixes_keys:expr) => {{
        let rows = main_output(run(apply(key(), RECORD, $windowing, list), $input).take());
        let groups: Vec<(Vec<u32>, Vec<u32>)> =
            rows.iter().map(|row| row.2.iter().copied().partition(is_left)).collect();
        let mut pairs = Vec::new();
        for ((_, window, _), (lefts, rights)) in rows.iter().zip(&groups) {
            for &left in lefts {
                let partners = rights.iter().copied().map(Some).chain(rights.is_empty().then_some(None));
                pairs.extend(partners.map(|right| (window, left, right)));
            }
        }
        if $mixes_keys {
            pairs.sort();
        }
        let mut pairs: Vec<_> = pairs.into_iter().map(|(_, left, right)| (left, right)).collect();
        let ids = |side: &[Record]| side.iter().map(|record| record.id).collect::<Vec<_>>();
        let grouped =
            co_group(key(), RECORD, RECORD, $windowing, |_, _, l, r, out| out.emit((ids(l), ids(r))));
        assert_eq!(main_output(run_as(grouped, $input, side).take()), groups);

        let outer = left_join(key(), RECORD, RECORD, $windowing, |l, r| (l.id, r.map(|r| r.id)));
        assert_eq!(run_as(outer, $input, side).take(), pairs);

        pairs.retain(|(_, right)| right.is_some());
        let inner = join(key(), RECORD, RECORD, $windowing, |l, r| (l.id, Some(r.id)));
        assert_eq!(run_as(inner, $input, side).take(), pairs);
    }};
}

#[test]
fn joins_pair_what_each_kind_of_window_holds() {
    let random = &mut Rng::with_seed(1);
    for _ in 0..100 {
        let (input, size, evictor) = (&records(random), millis(random.i64(1..80)), count_evictor(40));
        assert_agrees_with_apply!(windowing(Timed, &tumbling(size)), input, mixes_keys: true);
        assert_agrees_with_apply!(windowing(Timed, &tumbling(size)).allowed_lateness(&millis(5)), input);
        assert_agrees_with_apply!(windowing(Timed, &tumbling(size)).evictor(&evictor), input);
        if input.0.iter().all(|record| record.time < END - 100) {
            assert_agrees_with_apply!(windowing(Timed, &sliding(size, millis(20))), input);
        }
        assert_agrees_with_apply!(windowing(Timed, &session(size)), input);
        assert_agrees_with_apply!(windowing(Timed, &count_window(5)), input);
        assert_agrees_with_apply!(windowing(Timed, &sliding_count(5, 2)), input);
    }
}

#[test]
fn a_hot_key_asks_the_outlet_as_it_goes() {
    fn check(operator: impl Operator<Key = KeyOf<u32>, Input = Either<Record, Record>, Output = (u32, u32)>) {
        let mut harness = Harness::new(operator).refusing_after(3);
        for record in (0..300).map(|id| Record { id, key: 0, time: 0 }) {
            harness.keyed(0, Either::Left(record), 0).unwrap();
            harness.keyed(0, Either::Right(record), 0).unwrap();
        }
        harness.watermark(END).unwrap();
        assert!(harness.ranks.len() >= 300 && harness.ranks.is_sorted());
        assert!(harness.take().into_iter().eq((0..300 * 300).map(|pair| (pair / 300, pair % 300))));
    }
    check(join(key(), RECORD, RECORD, windowing(Timed, &tumbling(millis(10))), |l, r| (l.id, r.id)));
    let windows = sliding(millis(10), millis(10));
    check(join(key(), RECORD, RECORD, windowing(Timed, &windows), |l, r| (l.id, r.id)));
    check(join(key(), RECORD, RECORD, windowing(Timed, &session(millis(10))), |l, r| (l.id, r.id)));
}
