//! Where `pipeline!` may be written, what it captures, and what it asks of the user's types.

use crate::{SCHEDULES, assert_mentions};
use std::cell::Cell;
use std::hash::Hash;
use std::process::Command;
use std::rc::Rc;
use streamflow::prelude::*;

#[test]
fn orders_are_forked_and_joined_to_parcels() -> Result<(), streamflow::Error> {
    struct Order {
        id: u32,
        cents: i64,
        time: Timestamp,
    }
    struct Parcel {
        order: u32,
        time: Timestamp,
    }
    let hour = |n| Timestamp::from_millis(0) + hours(n);
    let orders = [(1, 500), (2, -500), (3, 900)].map(|(id, cents)| Order { id, cents, time: hour(1) });
    let parcels = [(1, 3), (2, 2), (3, 4)].map(|(order, at)| Parcel { order, time: hour(at) });

    let (shipped, refunds) = pipeline! {
        let (paid, refunded) = source(orders).event_time(|o| o.time).partition(|o| o.cents > 0);
        let parcels = source(parcels).event_time(|p| p.time).key_by(|p| p.order);
        let shipped = paid.key_by(|o| o.id).interval_join(parcels, secs(0), hours(2), |o, p| (o.id, p.time));
        (shipped.collect(), refunded.map(|o| o.id).collect())
    }
    .run()?;

    assert_eq!((shipped, refunds), (vec![(1, hour(3))], vec![2]));
    Ok(())
}

#[test]
fn arguments_are_evaluated_once_when_the_job_is_made() {
    fn noted<T>(count: &Cell<u32>, value: T) -> T {
        count.set(count.get() + 1);
        value
    }
    fn plus(amount: i64) -> impl Fn(i64) -> i64 {
        move |n| n + amount
    }
    for schedule in SCHEDULES {
        let count = &Cell::new(0);
        let job = pipeline!({
            let windows = source(noted(count, 0..50_i64))
                .map(noted(count, plus(1)))
                .event_time(|n| *n)
                .watermark(noted(count, millis(3)), noted(count, Late::Fail))
                .key_by(|n| n % 3)
                .window(noted(count, tumbling(millis(10))))
                .allowed_lateness(noted(count, millis(1)));
            windows.top(noted(count, 2), |n| *n).discard();
            windows.fold(noted(count, 0), |sum, n| sum + n).at_end().sum(|sum| sum.value).collect()
        });
        assert_eq!(count.get(), 8);
        assert_eq!((schedule.run(job).unwrap(), count.get()), (vec![1275], 8));
    }
}

#[test]
fn a_move_job_owns_what_it_uses_and_can_go_to_another_thread() {
    fn greetings(greeting: String, names: Vec<String>) -> impl Job<Output = Vec<String>> + Send + 'static {
        pipeline!(move || {
            source(names)
                .key_by(|name| name.len())
                .distinct()
                .map(|name| format!("{greeting} {name}"))
                .collect()
        })
    }
    let job = greetings("hello".into(), vec!["ann".into(), "bob".into(), "cleo".into()]);
    assert_eq!(std::thread::spawn(|| job.run()).join().unwrap().unwrap(), ["hello ann", "hello cleo"]);
}

#[test]
fn a_counter_in_a_move_job_lasts_from_batch_to_batch() {
    for schedule in SCHEDULES {
        let (mut count, last) = (0, Rc::new(Cell::new(0)));
        let shared = last.clone();
        let job = pipeline!(move || {
            source(0..100).for_each(|_| {
                count += 1;
                shared.set(count);
            })
        });
        schedule.run(job).unwrap();
        assert_eq!(last.get(), 100);
    }
}

#[test]
fn generic_functions_need_only_the_bounds_of_their_steps() {
    fn tally<T: Send, K: Hash + Eq + Clone + Send>(
        input: impl IntoSource<Record = T>,
        key: impl Fn(&T) -> K + Sync,
    ) -> impl Job<Output = Vec<(K, u64)>> {
        pipeline!(move || { source(input).key_by(key).at_end().count().collect() })
    }
    fn copy<T: Send>(input: impl Source<Record = T>, output: impl Sink<T>) -> impl Job<Output = ()> {
        pipeline!(move || { source(input).sink(output) })
    }
    /// Neither `Clone`, `Debug`, `Sync` nor serde's.
    struct Plain(Cell<u8>);

    let plain = || [1, 2, 1].map(|n| Plain(Cell::new(n)));
    assert_eq!(tally(plain(), |plain| plain.0.get()).run().unwrap(), [(1, 2), (2, 1)]);
    assert_eq!(tally(vec!["a", "b", "a"], |text| *text).run().unwrap(), [("a", 2), ("b", 1)]);
    copy(iter(Vec::<u8>::new()), stdout().lines()).run().unwrap();
}

#[test]
fn fragments_of_another_macro_can_be_any_part() {
    macro_rules! best {
        ($input:expr, $record:ty, $key:expr, $step:ident, $field:ident, $window:expr, $finish:path) => {
            pipeline! {
                source($input)
                    .map(|record: $record| record)
                    .key_by($key)
                    .window($window)
                    .$step($field)
                    .map($finish)
                    .collect()
            }
        };
    }
    struct Bid {
        item: &'static str,
        price: u32,
    }
    fn price_of(bid: Bid) -> u32 {
        bid.price
    }
    let bids = [("a", 3), ("b", 9), ("a", 5)].map(|(item, price)| Bid { item, price });
    let job = best!(bids, Bid, |bid| (bid.item, 0), max_by, price, count_window(2), price_of);
    assert_eq!(job.run().unwrap(), [5, 9]);
}

#[test]
fn the_users_names_and_the_macros_do_not_meet() {
    mod bare {
        #![no_implicit_prelude]
        #![allow(dead_code, non_snake_case)]
        use ::streamflow::Job as _;

        struct Vec;
        fn Ok() {}
        fn Some() {}

        pub fn run() -> ::std::vec::Vec<(i32, i32)> {
            let (record, time, round, out, seed, offset) = (1, 2, 3, 4, 5, 6);
            let job = ::streamflow::pipeline!({
                let hash = source([100]).map(|item| item + record + time + round);
                hash.key_by(|_| seed).sum(|n| *n + out + offset).collect()
            });
            job.run().unwrap()
        }
    }
    assert_eq!(bare::run(), [(5, 116)]);
}

#[test]
fn a_job_can_run_inside_a_step_of_another() {
    for schedule in SCHEDULES {
        let triangle = |n: u64| schedule.run(pipeline! { source(0..=n).at_end().sum(|n| *n).collect() });
        let job = pipeline! { source(1..5).try_map(triangle).flat_map(|sums| sums).collect() };
        assert_eq!(schedule.run(job).unwrap(), [1, 3, 6, 10]);
    }
}

#[test]
fn explain_lists_the_steps_by_stage() {
    let job = pipeline! { source(0..9).map(|n| n + 1).key_by(|n| n % 2).count().collect() };
    let text = job.explain();
    let stages: Vec<_> = text.split("stage ").skip(1).collect();
    assert_eq!(stages.len(), 3, "{text}");
    assert_mentions(stages[0], &["by batch", "source", "map"]);
    assert_mentions(stages[1], &["by key", "count"]);
    assert_mentions(stages[2], &["calling thread", "collect"]);
}

/// The harness cannot capture `print`, so the test runs itself again as a child process.
#[test]
fn print_writes_lines_in_order_and_the_library_writes_nothing_else() {
    const IS_CHILD: &str = "STREAMFLOW_TEST_PRINTS";
    if std::env::var_os(IS_CHILD).is_some() {
        println!("<output>");
        let job = pipeline!({
            let words = source(["to", "be", "to"]);
            words.print();
            words.key_by(|word| *word).count().print()
        });
        job.parallelism(2).batch_size(1).run().unwrap();
        return println!("<output>");
    }
    let name = "syntax::print_writes_lines_in_order_and_the_library_writes_nothing_else";
    let mut command = Command::new(std::env::current_exe().unwrap());
    let child = command.args(["--exact", name, "--nocapture"]).env(IS_CHILD, "").output().unwrap();
    let stdout = String::from_utf8(child.stdout).unwrap();
    assert_eq!(
        stdout.split("<output>\n").nth(1),
        Some("to\n(\"to\", 1)\nbe\n(\"be\", 1)\nto\n(\"to\", 2)\n")
    );
    assert_eq!(child.stderr, b"");
}
