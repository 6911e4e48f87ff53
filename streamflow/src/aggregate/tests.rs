//! Every fold against the same computation on a slice, by every route that an operator can take.

use super::Aggregate;
use super::build::*;
use super::fold::{AddRef, Fold, Merge, Peek, Roll};
use crate::ErrorKind;
use crate::operator::Type;
use std::cmp::Reverse;
use std::fmt::Debug;
use std::num::Wrapping;

#[derive(Clone, Debug, PartialEq)]
struct Row {
    id: usize,
    value: i64,
    maybe: Option<i64>,
    name: String,
}

const ROW: Type<Row> = Type::UNKNOWN;

fn inputs() -> impl Iterator<Item = Vec<Row>> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..200).map(move |round| {
        let row = |id| Row {
            id,
            value: random.i64(-5..5),
            maybe: random.bool().then(|| random.i64(-5..5)),
            name: random.lowercase().into(),
        };
        (0..=round % 20).map(row).collect()
    })
}

fn state_of<T: Clone, A: Fold<T>>(fold: &A, records: &[T]) -> A::State {
    let mut state = fold.empty();
    records.iter().for_each(|record| fold.add(&mut state, record.clone()));
    state
}

fn value_of<T: Clone, A: Fold<T>>(fold: A, records: &[T]) -> Option<A::Value> {
    fold.finish(state_of(&fold, records)).unwrap()
}

fn is_exact<T, A: Fold<T>>(_: Type<T>, _: A) -> bool {
    A::EXACT
}

fn check_unmerged<A, V: PartialEq + Debug>(fold: &A, model: impl Fn(&[Row]) -> V)
where
    A: AddRef<Row, Value = V> + Peek<Row> + Roll<Row>,
{
    for rows in inputs() {
        let (mut state, mut running) = (fold.empty(), fold.start());
        for (last, row) in rows.iter().enumerate() {
            let expected = Some(model(&rows[..=last]));
            fold.add_ref(&mut state, row);
            assert_eq!(fold.peek(&state).unwrap(), expected);
            assert_eq!(fold.roll(&mut running, row.clone()).unwrap(), expected);
        }
        assert_eq!(fold.finish(state_of(fold, &rows)).unwrap(), Some(model(&rows)));
    }
}

fn check<A, V: PartialEq + Debug>(fold: A, model: impl Fn(&[Row]) -> V)
where
    A: AddRef<Row, Value = V> + Peek<Row> + Roll<Row> + Merge<Row>,
{
    check_unmerged(&fold, &model);
    for (round, rows) in inputs().enumerate() {
        let (earlier, later) = rows.split_at(round / 7 % (rows.len() + 1));
        let mut merged = state_of(&fold, earlier);
        fold.merge(&mut merged, state_of(&fold, later));
        assert_eq!(fold.finish(merged).unwrap(), Some(model(&rows)));
        if A::EXACT {
            let mut backwards = state_of(&fold, later);
            fold.absorb(&mut backwards, &state_of(&fold, earlier));
            assert_eq!(fold.finish(backwards).unwrap(), Some(model(&rows)));
        }
    }
}

fn values(rows: &[Row]) -> impl Iterator<Item = i64> {
    rows.iter().map(|row| row.value)
}

fn present(rows: &[Row]) -> impl Iterator<Item = i64> {
    rows.iter().filter_map(|row| row.maybe)
}

fn least<K: Ord>(rows: &[Row], key: impl Fn(&Row) -> K) -> Row {
    rows.iter().min_by_key(|row| key(row)).unwrap().clone()
}

#[test]
fn values_match_the_iterator_methods() {
    check(count(ROW), |rows| rows.len() as u64);
    check(sum(ROW, |row| row.value), |rows| values(rows).sum());
    check(sum(ROW, |row| row.value as f32), |rows| values(rows).sum::<i64>() as f32);
    check(sum(ROW, |row| Wrapping(row.value as u8)), |rows| Wrapping(values(rows).sum::<i64>() as u8));
    check(mean(ROW, |row| row.value), |rows| values(rows).sum::<i64>() as f64 / rows.len() as f64);
    check(min(ROW, |row| row.value), |rows| values(rows).min().unwrap());
    check(max(ROW, |row| row.name.clone()), |rows| least(rows, |row| Reverse(row.name.clone())).name);
}

#[test]
fn none_is_skipped() {
    check(sum(ROW, |row| row.maybe), |rows| present(rows).sum());
    check(min(ROW, |row| row.maybe), |rows| present(rows).min());
    check(max(ROW, |row| row.maybe), |rows| present(rows).max());
    check(min_by(ROW, |row| row.maybe), |rows| least(rows, |row| row.maybe.unwrap_or(i64::MAX)));
    let reading = Type::<Option<u8>>::UNKNOWN;
    assert_eq!(value_of(mean(reading, |n| *n), &[Some(200), None, Some(255)]), Some(227.5));
    assert!(value_of(mean(reading, |n| *n), &[None]).unwrap().is_nan());
    assert_eq!(value_of(top(reading, &2, |n| *n), &[None, Some(1)]), Some(vec![Some(1)]));
}

#[test]
fn field_forms_keep_the_rest_of_the_first_record() {
    let with_value = |rows: &[Row], value: Option<i64>| Row { value: value.unwrap(), ..rows[0].clone() };
    let with_maybe = |rows: &[Row], maybe| Row { maybe, ..rows[0].clone() };
    let total = |sum, term| sum + term;
    check(sum_field(ROW, |r| &r.value, |r| &mut r.value), |rows| {
        with_value(rows, values(rows).reduce(total))
    });
    check(max_field(ROW, |r| &r.value, |r| &mut r.value), |rows| with_value(rows, values(rows).max()));
    check(sum_field(ROW, |r| &r.maybe, |r| &mut r.maybe), |rows| {
        with_maybe(rows, present(rows).reduce(total))
    });
    check(min_field(ROW, |r| &r.maybe, |r| &mut r.maybe), |rows| with_maybe(rows, present(rows).min()));
}

#[test]
fn ties_go_to_the_first_record_or_the_last() {
    check(min_by(ROW, |r| r.value), |rows| least(rows, |r| r.value));
    check(max_by(ROW, |r| r.value), |rows| least(rows, |r| -r.value));
    check(min_by_last(ROW, |r| r.value), |rows| least(rows, |r| (r.value, Reverse(r.id))));
    check(max_by_last(ROW, |r| r.value), |rows| least(rows, |r| (-r.value, Reverse(r.id))));
    check(min_by_field(ROW, |r| &r.name), |rows| least(rows, |r| r.name.clone()));
    check(max_by_field(ROW, |r| &r.value), |rows| least(rows, |r| -r.value));
    check(min_by_last_field(ROW, |r| &r.value), |rows| least(rows, |r| (r.value, Reverse(r.id))));
    check(max_by_last_field(ROW, |r| &r.value), |rows| least(rows, |r| (-r.value, Reverse(r.id))));
}

#[test]
fn top_is_the_start_of_a_stable_sort() {
    for n in [0, 1, 3, 7, usize::MAX] {
        check(top(ROW, &n, |row| row.value), |rows| {
            let mut rows = rows.to_vec();
            rows.sort_by_key(|row| -row.value);
            rows.truncate(n);
            rows
        });
    }
}

struct Names;

impl Aggregate<Row> for Names {
    type State = String;
    type Value = String;

    fn empty(&self) -> String {
        String::new()
    }

    fn add(&self, names: &mut String, row: &Row) {
        *names += &row.name;
    }

    fn merge(&self, names: &mut String, later: String) {
        *names += &later;
    }

    fn result(&self, names: &String) -> String {
        assert!(!names.is_empty());
        names.clone()
    }
}

fn names(rows: &[Row]) -> String {
    rows.iter().map(|row| &*row.name).collect()
}

#[test]
fn user_code_sees_records_in_order() {
    check(custom(ROW, &Names), names);
    let joined = reduce(ROW, |first, second| Row { name: first.name + &second.name, ..first });
    check(joined, |rows| Row { name: names(rows), ..rows[0].clone() });
    let prompt = String::from(">");
    check_unmerged(&fold(ROW, &prompt, |text, row| text + &row.name), |rows| format!(">{}", names(rows)));
}

#[test]
fn several_at_once_give_a_tuple() {
    let exact = together(ROW, (count(ROW), min(ROW, |row| row.maybe)));
    check(exact, |rows| (rows.len() as u64, present(rows).min()));
    let mixed = together(ROW, (custom(ROW, &Names), min_by(ROW, |r| r.value), sum(ROW, |r| r.value)));
    check(mixed, |rows| (names(rows), least(rows, |r| r.value), values(rows).sum()));
}

#[test]
fn only_what_any_grouping_agrees_on_is_exact() {
    assert!(is_exact(ROW, together(ROW, (count(ROW), mean(ROW, |r| r.maybe), max(ROW, |r| r.value as f64)))));
    assert!(!is_exact(ROW, together(ROW, (count(ROW), sum(ROW, |r| r.value as f64)))));
    assert!(!is_exact(ROW, mean(ROW, |r| r.value as f32)) && !is_exact(ROW, min_by(ROW, |r| r.value)));
    assert!(!is_exact(ROW, custom(ROW, &Names)) && !is_exact(ROW, max(ROW, |r| super::ByOrd(r.value))));
}

#[test]
fn with_no_records_only_some_have_a_value() {
    assert_eq!(value_of(together(ROW, (count(ROW), sum(ROW, |r| r.value))), &[]), Some((0, 0)));
    assert_eq!(value_of(fold(ROW, &7, |n, _| n + 1), &[]), Some(7));
    assert_eq!(value_of(mean(ROW, |r| r.value), &[]), None);
    assert_eq!(value_of(together(ROW, (count(ROW), max(ROW, |r| r.value))), &[]), None);
    assert_eq!(value_of(custom(ROW, &Names), &[]), None);
}

#[test]
fn only_the_final_sum_has_to_fit() {
    let number = Type::<i64>::UNKNOWN;
    let (value, field) = (sum(number, |n| *n), sum_field(number, |n| n, |n| n));
    let (over, back) = ([i64::MAX, 1], [i64::MAX, 1, -2]);
    assert_eq!(value.finish(state_of(&value, &over)).unwrap_err().kind(), ErrorKind::Overflow);
    assert_eq!(field.finish(state_of(&field, &over)).unwrap_err().kind(), ErrorKind::Overflow);
    assert_eq!([value_of(value, &back), value_of(field, &back)], [Some(i64::MAX - 1); 2]);
    assert_eq!(value_of(mean(number, |n| *n), &[i64::MAX; 3]), Some(i64::MAX as f64));
}
