//! Windows in time under the default trigger.

use super::{
    RECORD, Record, Row, assert_same_in_partitions, key, list, main_output, records, run, watermark_after,
    windowed,
};
use crate::aggregate::build::{count, fold, max, sum};
use crate::aggregate::fold::{Bare, WithKey};
use crate::key::NoKey;
use crate::operator::harness::Harness;
use crate::operator::{Collector, END, Emitted, Operator, Timed, Type, Untimed};
use crate::time::millis;
use crate::window::assign::Assign;
use crate::window::build::*;
use crate::window::*;
use fastrand::Rng;

/// Flink's rules, on a list of windows in order of first arrival. Gives the results and the late records.
fn model(
    windows: &impl Assign<Record>,
    merges: bool,
    lateness: i64,
    (records, delay): &(Vec<Record>, i64),
) -> (Vec<Row>, Vec<Record>) {
    let (mut open, mut results, mut late, mut watermark) =
        (Vec::<Row>::new(), Vec::new(), Vec::new(), i64::MIN);
    for record in records.iter().copied().map(Some).chain([None]) {
        if let Some(record @ Record { id, key, time }) = record {
            let mut is_taken = false;
            let latest = windows.latest(time, &record).unwrap();
            for span in std::iter::successors(latest, |&span| windows.earlier(span, time)) {
                let touches = |w: TimeWindow| {
                    w.start <= span.last.saturating_add(1) && span.start <= w.last.saturating_add(1)
                };
                let joins = |row: &Row| row.0 == key && if merges { touches(row.1) } else { row.1 == span };
                let place = open.iter().position(joins).unwrap_or(open.len());
                let parts = open.extract_if(.., |row| joins(row));
                let (span, ids) = parts
                    .fold((span, Vec::new()), |(span, ids), row| (span.cover(row.1), [ids, row.2].concat()));
                if span.last.saturating_add(lateness) > watermark {
                    is_taken = true;
                    open.insert(place, (key, span, [ids, vec![id]].concat()));
                    results.extend((span.last <= watermark).then(|| open[place].clone()));
                }
            }
            late.extend((!is_taken && time.saturating_add(lateness) <= watermark).then_some(record));
        }
        let before = watermark;
        watermark = watermark.max(record.map_or(END, |record| watermark_after(record, *delay)));
        let mut ended: Vec<_> =
            open.iter().filter(|row| before < row.1.last && row.1.last <= watermark).cloned().collect();
        ended.sort_by_key(|row| (row.1.last, row.2.iter().min().copied(), row.1.start));
        results.extend(ended);
        open.retain(|row| row.1.last.saturating_add(lateness) > watermark);
    }
    (results, late)
}

/// Sliding windows that all reach the end of time fire one after the other.
fn by_start_at_the_end(mut rows: Vec<Row>) -> Vec<Row> {
    rows.sort_by_key(|row| (row.1.last == END).then_some(row.1.start));
    rows
}

/// Checks `apply` and an exact aggregate, with and without lateness.
macro_rules! assert_matches_model {
    ($windows:expr, merges: $merges:expr, $random:expr) => {{
        let (windows, input, lateness) = ($windows, records($random), $random.i64(0..15));
        let plain = || windowing(Timed, &windows);
        let total = || sum(RECORD, |record| record.id);

        let (expected, late) = model(&windows, $merges, 0, &input);
        let mut listed = run(apply(key(), RECORD, plain(), list), &input);
        assert!(listed.output.iter().all(|(row, time)| matches!(row, Emitted::Main(row) if row.1.last == *time)));
        assert_eq!((by_start_at_the_end(main_output(listed.take())), &listed.late), (by_start_at_the_end(expected.clone()), &late));
        assert_same_in_partitions(|| apply(key(), RECORD, plain(), list), &input);

        let mut summed = run(aggregate(key(), RECORD, plain(), total(), Bare), &input);
        let mut sums: Vec<_> =
            expected.iter().map(|row| windowed(row.0, row.1, row.2.iter().sum())).collect();
        let mut results = summed.take();
        results.sort_by_key(|result| (result.end, result.key));
        sums.sort_by_key(|result| (result.end, result.key));
        assert_eq!((results, summed.late), (sums, late));
        assert_same_in_partitions(|| aggregate(key(), RECORD, plain(), total(), Bare), &input);

        let mut refired =
            run(apply(key(), RECORD, plain().allowed_lateness(&millis(lateness)), list), &input);
        assert_eq!((main_output(refired.take()), refired.late), model(&windows, $merges, lateness, &input));
    }};
}

#[test]
fn tumbling_windows_match_the_model() {
    let random = &mut Rng::with_seed(1);
    for _ in 0..300 {
        let windows = tumbling(millis(random.i64(1..12))).offset(millis(random.i64(-9..9)));
        assert_matches_model!(windows, merges: false, random);
    }
}

#[test]
fn sliding_windows_match_the_model() {
    let random = &mut Rng::with_seed(2);
    for _ in 0..600 {
        let windows =
            sliding(millis(random.i64(1..25)), millis(random.i64(1..9))).offset(millis(random.i64(-9..9)));
        assert_matches_model!(windows, merges: false, random);
    }
}

#[test]
fn sessions_match_the_model() {
    let random = &mut Rng::with_seed(3);
    for _ in 0..300 {
        let gap = random.i64(1..12);
        assert_matches_model!(session(millis(gap)), merges: true, random);
        let by_record = session_by(move |record: &Record| millis(1 + i64::from(record.id) * 7 % (gap * 2)));
        assert_matches_model!(by_record, merges: true, random);
    }
}

#[test]
fn sliding_aggregates_need_neither_an_inverse_nor_exactness() {
    let random = &mut Rng::with_seed(4);
    for _ in 0..200 {
        let (windows, input) =
            (sliding(millis(random.i64(1..25)), millis(random.i64(1..9))), records(random));
        let rows = by_start_at_the_end(model(&windows, false, 0, &input).0);

        let scramble = |id: u32| id * 37 % 101;
        let highest = max(RECORD, |record| scramble(record.id));
        let mut results =
            run(aggregate(key(), RECORD, windowing(Timed, &windows), highest, Bare), &input).take();
        let highest = |row: &Row| windowed(row.0, row.1, row.2.iter().copied().map(scramble).max().unwrap());
        let mut expected: Vec<_> = rows.iter().map(highest).collect();
        results.sort();
        expected.sort();
        assert_eq!(results, expected);

        let none = Vec::new();
        let ids = fold(RECORD, &none, |ids, record| [ids, vec![record.id]].concat());
        let results = run(aggregate(key(), RECORD, windowing(Timed, &windows), ids, Bare), &input).take();
        assert!(
            results.into_iter().eq(rows.into_iter().map(|(key, window, ids)| windowed(key, window, ids)))
        );
    }
}

#[test]
fn processing_time_windows_close_once_the_clock_is_past_them() {
    fn counts(
        operator: impl Operator<Key = NoKey, Input = (), Output = Windowed<(), u64>>,
    ) -> Vec<(i64, i64, u64)> {
        let (mut harness, mut results) = (Harness::new(operator), Vec::new());
        for now in [3, 9, 9, 10, 25] {
            harness.tick(now).unwrap();
            results
                .extend(harness.take().into_iter().map(|result| (now, result.end.as_millis(), result.value)));
            harness.record(NoKey, (), i64::MIN).unwrap();
        }
        harness.finish().unwrap();
        results.extend(harness.take().into_iter().map(|result| (END, result.end.as_millis(), result.value)));
        results
    }
    macro_rules! counts {
        ($windowing:expr) => {
            counts(aggregate(Type::UNKNOWN, Type::UNKNOWN, $windowing, count(Type::UNKNOWN), Bare))
        };
    }
    let tens = tumbling(millis(10)).processing_time();
    assert_eq!(counts!(windowing(Untimed, &tens)), [(10, 10, 3), (25, 20, 1), (END, 30, 1)]);
    assert_eq!(
        counts!(windowing(Untimed, &tens).trigger(&end_trigger())),
        counts!(windowing(Untimed, &tens))
    );
    let twenties = sliding(millis(20), millis(10)).processing_time();
    assert_eq!(
        counts!(windowing(Untimed, &twenties)),
        [(10, 10, 3), (25, 20, 4), (END, 30, 2), (END, 40, 1)]
    );
    let bursts = windowing_by_processing_time(Untimed, Type::UNKNOWN, |()| millis(5));
    assert_eq!(counts!(bursts), [(9, 8, 1), (25, 15, 3), (END, 30, 1)]);
}

#[test]
fn process_sees_its_circumstances_and_has_a_side_output() {
    let operator = process(key(), RECORD, windowing(Timed, &tumbling(millis(10))), |records, ctx| {
        ctx.emit((*ctx.key(), ctx.window().end().as_millis(), ctx.watermark().as_millis()));
        ctx.side(records.len());
    });
    let input = vec![Record { id: 0, key: 7, time: 3 }, Record { id: 1, key: 7, time: 14 }];
    let expected: [Emitted<_, _, ()>; 4] =
        [Emitted::Main((7, 10, 13)), Emitted::Side(1), Emitted::Main((7, 20, END)), Emitted::Side(1)];
    assert_eq!(run(operator, &(input, 0)).take(), expected);
}

#[test]
fn apply_all_takes_records_that_cannot_be_cloned() {
    struct Unique;
    let size = |_, records: &[Unique], out: &mut Collector<'_, usize>| out.emit(records.len());
    let mut harness =
        Harness::new(apply_all(Type::UNKNOWN, Type::UNKNOWN, windowing(Timed, &session(millis(5))), size));
    [0, 9, 5].into_iter().for_each(|time| harness.record(NoKey, Unique, time).unwrap());
    harness.finish().unwrap();
    assert_eq!(main_output(harness.take()), [3]);
}

#[test]
fn at_end_gives_keys_in_order_of_first_arrival() {
    let random = &mut Rng::with_seed(5);
    for _ in 0..50 {
        let ((records, _), make) = (records(random), || at_end(key(), RECORD, count(RECORD), WithKey));
        let mut expected = Vec::<(u32, u64)>::new();
        for record in &records {
            match expected.iter_mut().find(|(key, _)| *key == record.key) {
                Some((_, count)) => *count += 1,
                None => expected.push((record.key, 1)),
            }
        }
        assert_eq!(run(make(), &(records.clone(), 0)).take(), expected);
    }
}
