//! Runs every operator through its constructor, against a model that keeps all records in a list.

mod counts;
mod joins;
mod limits;
mod times;
mod triggers;

use crate::key::KeyOf;
use crate::operator::harness::{Harness, key_type};
use crate::operator::{Collector, END, Emitted, NoSideOutput, Operator, Type};
use crate::window::{TimeWindow, Windowed};
use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Record {
    id: u32,
    key: u32,
    time: i64,
}

const RECORD: Type<Record> = Type::UNKNOWN;

fn key() -> Type<KeyOf<u32>> {
    key_type()
}

/// A window's key, bounds and record ids.
type Row = (u32, TimeWindow, Vec<u32>);

/// Records that are a little out of order, with now and then a jump or a straggler, and their watermark's delay.
fn records(random: &mut Rng) -> (Vec<Record>, i64) {
    let (keys, mut clock) = (random.u32(1..12), [i64::MIN, -40, -40, i64::MAX - 90][random.usize(..4)]);
    let records = (0..random.u32(0..120)).map(|id| {
        clock = clock.saturating_add(if random.u8(..40) == 0 { 50 } else { random.i64(0..2) });
        let behind = if random.u8(..8) == 0 { random.i64(0..30) } else { random.i64(0..4) };
        Record { id, key: random.u32(..keys), time: clock.saturating_sub(behind) }
    });
    (records.collect(), [0, 1, 3, 20, i64::MAX][random.usize(..5)])
}

fn watermark_after(record: Record, delay: i64) -> i64 {
    record.time.saturating_sub(delay).saturating_sub(1)
}

/// Runs all records past an outlet that refuses every other firing.
fn run_as<O: Operator<Key = KeyOf<u32>>>(
    operator: O,
    (records, delay): &(Vec<Record>, i64),
    input: impl Fn(Record) -> O::Input,
) -> Harness<O> {
    let mut harness = Harness::new(operator).refusing_after(1);
    for &record in records {
        harness.keyed(record.key, input(record), record.time).unwrap();
        harness.watermark(watermark_after(record, *delay)).unwrap();
    }
    harness.finish().unwrap();
    harness
}

fn run<O: Operator<Key = KeyOf<u32>, Input = Record>>(operator: O, input: &(Vec<Record>, i64)) -> Harness<O> {
    run_as(operator, input, |record| record)
}

/// Checks that three partitions, merged by rank, give what one does. Each firing must give one result.
fn assert_same_in_partitions<O>(make: impl Fn() -> O, (records, delay): &(Vec<Record>, i64))
where
    O: Operator<Key = KeyOf<u32>, Input = Record, Output: PartialEq + std::fmt::Debug>,
{
    let results = |count: u32| {
        let mut partitions: Vec<_> = (0..count).map(|_| Harness::new(make())).collect();
        let mut results = Vec::new();
        for record in records.iter().copied().map(Some).chain([None]) {
            if let Some(record) = record {
                let partition = &mut partitions[(record.key % count) as usize];
                partition.stamp = record.id.into();
                partition.keyed(record.key, record, record.time).unwrap();
            }
            let mut swept = Vec::new();
            for partition in &mut partitions {
                partition.watermark(record.map_or(END, |record| watermark_after(record, *delay))).unwrap();
                let ranks = std::mem::take(&mut partition.ranks);
                assert!(ranks.is_sorted() && ranks.len() == partition.output.len());
                swept.extend(ranks.into_iter().zip(partition.take()));
            }
            swept.sort_by_key(|&(rank, _)| rank);
            results.push(swept);
        }
        results
    };
    assert_eq!(results(3), results(1));
}

/// The function of an `apply` that lists its window.
fn list(key: &u32, window: TimeWindow, records: &[Record], out: &mut Collector<'_, Row>) {
    out.emit((*key, window, records.iter().map(|record| record.id).collect()));
}

fn main_output<T>(emitted: Vec<Emitted<T, NoSideOutput, NoSideOutput>>) -> Vec<T> {
    emitted.into_iter().map(|Emitted::Main(result)| result).collect()
}

fn windowed<V>(key: u32, window: TimeWindow, value: V) -> Windowed<u32, V> {
    Windowed { key, start: window.start(), end: window.end(), value }
}
