//! Count windows.

use super::{RECORD, Record, key, list, main_output, records, run};
use crate::aggregate::build::{fold, sum};
use crate::aggregate::fold::WithKey;
use crate::operator::Untimed;
use crate::window::build::{aggregate, apply, windowing};
use crate::window::{count_window, sliding_count};
use fastrand::Rng;
use std::collections::BTreeMap;

/// Each window's key and ids, and how many of the windows are full.
fn model(records: &[Record], size: usize, every: usize) -> (Vec<(u32, Vec<u32>)>, usize) {
    let (mut seen, mut windows) = (BTreeMap::<u32, Vec<u32>>::new(), Vec::new());
    let next = |ids: &[u32]| {
        ids.iter().copied().skip(ids.len().next_multiple_of(every).saturating_sub(size)).collect()
    };
    for record in records {
        let ids = seen.entry(record.key).or_default();
        ids.push(record.id);
        windows.extend(ids.len().is_multiple_of(every).then(|| (record.key, next(ids))));
    }
    let full = windows.len();
    let mut unfinished: Vec<_> = seen.iter().filter(|(_, ids)| !ids.len().is_multiple_of(every)).collect();
    unfinished.sort_by_key(|(_, ids)| ids[ids.len() / every * every]);
    windows.extend(unfinished.into_iter().map(|(&key, ids)| (key, next(ids))));
    windows.retain(|(_, ids): &(u32, Vec<u32>)| !ids.is_empty());
    (windows, full)
}

macro_rules! assert_gives {
    ($windows:expr, $input:expr, $expected:expr) => {{
        let (windowing, none) = (|| windowing(Untimed, &$windows), Vec::new());
        let listed = main_output(run(apply(key(), RECORD, windowing(), list), $input).take());
        assert_eq!(listed.into_iter().map(|(key, _, ids)| (key, ids)).collect::<Vec<_>>(), $expected);

        let ids = fold(RECORD, &none, |ids, record| [ids, vec![record.id]].concat());
        assert_eq!(run(aggregate(key(), RECORD, windowing(), ids, WithKey), $input).take(), $expected);

        let sums =
            run(aggregate(key(), RECORD, windowing(), sum(RECORD, |record| record.id), WithKey), $input);
        let expected: Vec<_> =
            $expected.iter().map(|(key, ids)| ((*key, ids.iter().sum()), i64::MAX)).collect();
        assert_eq!(sums.output, expected);
    }};
}

#[test]
fn count_windows_match_the_model_with_and_without_the_remainder() {
    let random = &mut Rng::with_seed(1);
    for _ in 0..400 {
        let (input, size, every) = (&records(random), random.usize(1..10), random.usize(1..7));
        let (expected, full) = model(&input.0, size, every);
        assert_gives!(sliding_count(size, every), input, expected);
        assert_gives!(sliding_count(size, every).drop_remainder(), input, expected[..full]);

        let (expected, full) = model(&input.0, size, size);
        assert_gives!(count_window(size), input, expected);
        assert_gives!(count_window(size).drop_remainder(), input, expected[..full]);
    }
}
