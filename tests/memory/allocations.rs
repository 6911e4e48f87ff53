//! More records cost no more allocations, apart from a few for each batch and each window.

use crate::common::Schedule;
use crate::heap::Meter;
use std::fmt::Write;
use std::fs;
use streamflow::prelude::*;

const FEW: i64 = 40_000;
const MANY: i64 = 200_000;

/// `job` makes a job of so many records, and may allocate to do that.
#[track_caller]
fn assert_none_per_record<J: Job>(meter: &Meter, name: &str, job: impl Fn(i64) -> J) {
    for schedule in [Schedule::fixed(1, 4096), Schedule::fixed(2, 4096), Schedule::rotating(2, 4096)] {
        let [few, many] = [FEW, MANY].map(&job).map(|job| meter.measure(|| _ = schedule.run(job).unwrap()));
        let rate = many.allocations.saturating_sub(few.allocations) as f64 / (MANY - FEW) as f64;
        println!("{name}, {schedule:?}: {:.2} allocations for each 1,000 more records", rate * 1000.0);
        assert!(rate < 0.01, "{name}, {schedule:?}: {rate} allocations a record");
    }
}

#[test]
fn the_meter_sees_an_allocation_per_record() {
    let job = pipeline! { source(0..FEW).map(Box::new).for_each(|boxed| drop(std::hint::black_box(boxed))) };
    assert!(Meter::take().measure(|| job.run().unwrap()).allocations >= FEW as usize);
}

#[test]
fn stateless_steps_forks_and_keyed_state() {
    assert_none_per_record(&Meter::take(), "keyed", |records| {
        pipeline!({
            let numbers = source(0..records).filter(|n| n % 7 != 0).flat_map(|n, out| out.emit(n + 1));
            let sums = numbers.key_by(|n| n % 100).sum(|n| *n).key_by(|sum| sum.1 % 50).count();
            let seen = numbers.key_by(|n| n % 30).process(0, |seen, n, ctx| {
                *seen += 1;
                ctx.emit((n, *seen));
            });
            sums.union(seen).for_each(|_| {})
        })
    });
}

#[test]
fn borrowed_keys_are_copied_once() {
    let meter = Meter::take();
    let names: Vec<_> = (0..60).map(|n| format!("{n}-").repeat(n + 1)).collect();
    assert_none_per_record(&meter, "borrowed keys", |records| {
        let names = &names;
        pipeline!(move || {
            let named = source(0..records).map(|n| (n % 3, &names[n as usize % 60]));
            named.key_by(|pair| pair.1).at_end().count().discard();
            named.key_by(|pair| (pair.0, pair.1.as_str())).map_with_state((), |_, pair| pair.0).discard();
            named.key_by(|pair| pair.1).process((), |_, _, ctx| ctx.emit(ctx.key().len())).discard()
        })
    });
}

/// The timed stream has a record every millisecond, and twenty keys.
macro_rules! timed {
    ($test:ident, |$keyed:ident| $($chain:tt)*) => {
        #[test]
        fn $test() {
            assert_none_per_record(&Meter::take(), stringify!($test), |records| {
                pipeline! {
                    let $keyed = source(0..records)
                        .event_time(|n| *n)
                        .watermark(millis(10), Late::Fail)
                        .key_by(|n| n % 20);
                    $($chain)*.for_each(|_| {})
                }
            });
        }
    };
}

timed!(tumbling_sums, |keyed| keyed.window(tumbling(secs(1))).sum(|n| *n));
timed!(sliding_sums, |keyed| keyed.window(sliding(secs(4), secs(1))).sum(|n| *n));
timed!(sliding_floats, |keyed| keyed.window(sliding(secs(4), secs(2))).mean(|n| *n as f64));
timed!(sessions, |keyed| keyed.filter(|n| n % 1000 < 900).window(session(millis(50))).count());
timed!(count_windows, |keyed| keyed.window(count_window(5)).max(|n| *n));
timed!(interval_joins, |keyed| keyed.interval_join(keyed, millis(0), millis(30), |l, r| l + r));
timed!(timers, |keyed| keyed
    .process((), |_, n, ctx| ctx.set_timer(n + 15))
    .on_timer(|_, time, ctx| ctx.emit(time)));

#[derive(serde::Deserialize)]
struct Order<'a> {
    customer: &'a str,
    cents: i64,
}

#[test]
fn files_are_read_and_written_in_place() {
    let (meter, folder) = (Meter::take(), tempfile::tempdir().unwrap());
    let written = |records: i64, header: &str, line: fn(i64) -> String| {
        let (path, mut text) = (folder.path().join(records.to_string()), header.to_owned());
        (0..records).for_each(|n| writeln!(text, "{}", line(n % 40)).unwrap());
        fs::write(&path, text).unwrap();
        path
    };
    let output = folder.path().join("output");
    assert_none_per_record(&meter, "lines", |records| {
        let input = written(records, "", |n| format!("word{n} and-a-word-too-long-to-be-kept-inline"));
        pipeline!({
            source(file(input).lines()).flat_map(words).key_by(|word| *word).at_end().count().discard()
        })
    });
    assert_none_per_record(&meter, "JSON to CSV", |records| {
        let input = written(records, "", |n| format!(r#"{{"customer":"c\"{n}","cents":{n}}}"#));
        pipeline!({
            source(file(input).json::<Order<'_>>())
                .key_by(|order| order.customer)
                .map_with_state((), |_, order| (order.customer, order.cents))
                .sink(file(&output).csv())
        })
    });
    assert_none_per_record(&meter, "CSV to JSON", |records| {
        let input = written(records, "customer,cents\n", |n| format!(r#""c""{n}",{n}"#));
        pipeline!({
            source(file(input).csv::<Order<'_>>())
                .map(|order| (order.customer, order.cents))
                .sink(file(&output).json())
        })
    });
}

#[test]
fn a_warm_push_allocates_nothing() {
    let meter = Meter::take();
    let job = pipeline!({
        source(input::<i64>())
            .filter(|n| n % 7 != 0)
            .event_time(|n| *n)
            .watermark(millis(10), Late::Fail)
            .key_by(|n| n % 20)
            .window(tumbling(millis(100)))
            .count()
            .key_by(|count| count.key)
            .process(0, |total, count, ctx| {
                *total += count.value;
                ctx.emit(*total);
            })
            .for_each(|_| {})
    });
    let mut job = job.open().unwrap();
    let mut push = |from: i64| {
        (from..from + FEW).for_each(|n| job.push(n).unwrap());
        job.push_all(from + FEW..from + 2 * FEW).unwrap();
    };
    push(0);
    assert_eq!(meter.measure(|| push(2 * FEW)).allocations, 0);
}
