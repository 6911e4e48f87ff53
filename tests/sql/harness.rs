//! Runs a query in several ways, and compares each final table with the expected one as a multiset.

use crate::common::Schedule;
use crate::common::lives::{Life, in_lives};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use streamflow::prelude::*;

/// Checks a query over the tables that the functions of a module give. `by` names a table's event time.
macro_rules! check_query {
    ($module:ident($($table:ident $(by $time:ident)?),+), $query:tt, $expected:expr) => {{
        use streamflow::prelude::*;
        let records = 0 $(+ $module::$table().len())+;
        $crate::harness::check(records, $expected, |life| pipeline! {
            $(let $table = source(life.source(&$module::$table()))
                $(.event_time(|row| row.$time).watermark(secs(5), Late::Fail))?;)+
            sql($query).collect()
        })
    }};
}

/// One test for each `name(tables) "query"`. The recorder reads the same text.
macro_rules! cases {
    ($($name:ident $tables:tt $query:tt)+) => {
        use $crate::tables;
        $(#[test]
        fn $name() {
            check_query!(tables $tables, $query, &$crate::harness::recorded(file!(), stringify!($name), $query));
        })+
    };
}

/// `expected` has a JSON object for each row, and `records` is the size of the input.
pub fn check<J, Row>(records: usize, expected: &[Value], job: impl Fn(&Life) -> J)
where
    J: Durable<Output = Vec<Row>>,
    Row: Serialize,
{
    let compare = |way: &str, rows: Result<Vec<Row>, streamflow::Error>| {
        assert_same(way, rows.map(|rows| json!(rows)), expected);
    };
    for schedule in [
        Schedule::adaptive(1),
        Schedule::adaptive(3),
        Schedule::fixed(1, 1),
        Schedule::fixed(3, records / 100 + 2),
        Schedule::rotating(3, records / 10 + 1),
    ] {
        compare(&format!("{schedule:?}"), schedule.run(job(&Life::of(usize::MAX))));
    }
    compare("with restarts", in_lives(records / 5 + 1, records / 10 + 1, job));
}

fn assert_same(way: &str, rows: Result<Value, streamflow::Error>, expected: &[Value]) {
    let rows = rows.unwrap_or_else(|error| panic!("{way}: {error}"));
    let differences = differences(rows.as_array().unwrap(), expected);
    assert!(differences.is_empty(), "{way}: + is only ours, - is only expected\n{}", differences.join("\n"));
}

fn differences(ours: &[Value], expected: &[Value]) -> Vec<String> {
    let mut surplus = BTreeMap::<_, i64>::new();
    for (rows, sign) in [(ours, 1), (expected, -1)] {
        rows.iter().for_each(|row| *surplus.entry(comparable(row)).or_default() += sign);
    }
    surplus.into_iter().filter(|(_, n)| *n != 0).map(|(row, n)| format!("{n:+} {row}")).collect()
}

/// Floats keep 13 digits and zero loses its sign, since Java's logarithms may differ in the last bit.
fn comparable(row: &Value) -> String {
    let cells =
        BTreeMap::from_iter(row.as_object().unwrap()).into_iter().map(|(name, cell)| match cell.as_f64() {
            Some(float) if cell.is_f64() => format!("{name}={:.12e}", float + 0.0),
            _ => format!("{name}={cell}"),
        });
    Vec::from_iter(cells).join(" ")
}

#[derive(Deserialize)]
struct Answer {
    name: String,
    checksum: i32,
    /// Each column's name and SQL type.
    columns: Vec<(String, String)>,
    rows: Vec<Vec<Value>>,
}

/// Flink's final table for the case `name` of the source file `file`.
pub fn recorded(file: &str, name: &str, query: &str) -> Vec<Value> {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(file).with_extension("jsonl");
    let lines = std::fs::read_to_string(path).unwrap_or_default();
    // Java's `String.hashCode`.
    let checksum =
        query.encode_utf16().fold(0_i32, |sum, unit| sum.wrapping_mul(31).wrapping_add(unit.into()));
    let Answer { columns, rows, .. } = (lines.lines())
        .map(|line| serde_json::from_str::<Answer>(line).unwrap())
        .find(|answer| answer.name == name && answer.checksum == checksum)
        .expect("this query is new or has changed: run tests/sql/recorder/record");
    let named = |row: Vec<Value>| {
        Value::from_iter(columns.iter().zip(row).map(|((name, kind), cell)| (name, as_we_write(kind, cell))))
    };
    rows.into_iter().map(named).collect()
}

fn as_we_write(kind: &str, cell: Value) -> Value {
    if kind.starts_with("TIMESTAMP") {
        json!(serde_json::from_value::<Option<Timestamp>>(cell).unwrap())
    } else if kind.starts_with("DECIMAL") {
        json!(cell.as_f64())
    } else {
        cell
    }
}

#[test]
fn tables_differ_by_duplicates_names_and_types_but_not_by_order() {
    let (one, two) = (json!({"n": 1}), json!({"n": 2}));
    assert!(differences(&[one.clone(), two.clone()], &[two, one.clone()]).is_empty());
    let expected = [one.clone()];
    assert_eq!(differences(&[one.clone(), one], &expected), ["+1 n=1"]);
    for other in [json!({"m": 1}), json!({"n": 1.0}), json!({"n": "1"}), json!({"n": null})] {
        assert_eq!(differences(&[other], &expected).len(), 2);
    }
}
