//! `open`: results have reached the sinks when each call returns.

use crate::assert_mentions;
use std::cell::RefCell;
use std::sync::Mutex;
use streamflow::prelude::*;
use streamflow::{BoxedSendJob, Error, ErrorKind};

struct Trade {
    symbol: &'static str,
    price: u32,
}

#[derive(Default)]
struct Board(RefCell<Vec<String>>);

impl Board {
    fn show(&self, symbol: impl std::fmt::Display, high: u32) {
        self.0.borrow_mut().push(format!("{symbol} {high}"));
    }
}

#[test]
fn a_job_can_borrow_what_is_not_sync() -> Result<(), Error> {
    let (board, trade) = (Board::default(), Trade { symbol: "ABC", price: 7 });
    let trades = input::<Trade>();
    let mut job = pipeline! {
        source(trades).key_by(|t| t.symbol).max(|t| t.price).for_each(|(symbol, high)| board.show(symbol, high))
    }
    .open()?;
    job.push(trade)?;
    assert_eq!(*board.0.borrow(), ["ABC 7"]);
    job.finish()
}

fn counts(times: impl IntoSource<Record = (u8, i64)>) -> impl Job<Output = Vec<(u8, i64, u64)>> {
    pipeline!(move || {
        source(times)
            .event_time(|record| record.1)
            .watermark(millis(5), Late::Fail)
            .key_by(|record| record.0)
            .window(tumbling(millis(10)))
            .count()
            .map(|count| (count.key, count.start.as_millis(), count.value))
            .collect()
    })
}

#[test]
fn pushing_in_any_batches_gives_what_running_gives() {
    let mut random = fastrand::Rng::with_seed(5);
    let records: Vec<_> =
        (0..5000).map(|n| (random.u8(..7), n / 3 + random.i64(..5).rem_euclid(5))).collect();
    let expected = counts(records.clone()).run().unwrap();
    for size in [1, 2, 1023, 1024, 5000] {
        let times = input();
        let (mut job, mut output) = (counts(times).open().unwrap(), Vec::new());
        for batch in records.chunks(size) {
            match batch {
                [one] => job.push_to(times, *one).unwrap(),
                _ => job.push_all_to(times, batch.iter().copied()).unwrap(),
            }
            output.extend(job.take_output());
        }
        output.extend(job.finish().unwrap());
        assert_eq!(output, expected);
    }
}

#[test]
fn a_window_fires_on_the_push_or_advance_that_closes_it() {
    let times = input();
    let mut job = counts(times).open().unwrap();
    job.push_all_to(times, [(1, 1), (2, 2), (1, 14)]).unwrap();
    assert_eq!((job.take_output(), job.live_keys(), job.live_timers()), (vec![], 2, 3));
    job.push_to(times, (1, 15)).unwrap();
    assert_eq!(job.take_output(), [(1, 0, 1), (2, 0, 1)]);
    job.advance_to(18).unwrap();
    assert_eq!(job.take_output(), []);
    job.advance_to(19).unwrap();
    assert_eq!((job.take_output(), job.live_keys(), job.live_timers()), (vec![(1, 10, 2)], 0, 0));
    job.advance_to(3).unwrap();
    let error = job.push_to(times, (1, 19)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Late);
    assert_mentions(error, &["record 5"]);
}

#[test]
fn only_a_bounded_input_can_do_without_a_watermark() {
    let job = |times: streamflow::source::Input<i64>| {
        pipeline!(move || {
            source(times).event_time(|t| *t).window_all(tumbling(secs(1))).count().map(|c| c.value).collect()
        })
    };
    assert_mentions(job(input()).open().unwrap_err(), &["no watermark"]);
    let mut job = job(input().bounded()).open().unwrap();
    job.push_all([5000, 1, 2]).unwrap();
    job.advance_to(999).unwrap();
    assert_eq!(job.take_output(), [2]);
    assert_eq!(job.finish().unwrap(), [1]);
}

#[test]
fn the_slower_of_two_inputs_holds_time() {
    let (orders, parcels) = (input::<(u32, i64)>(), input::<(u32, i64, char)>());
    let mut job = pipeline!({
        let left = source(orders).event_time(|o| o.1).watermark(secs(0), Late::Fail).key_by(|o| o.0);
        let right = source(parcels).event_time(|p| p.1).watermark(secs(0), Late::Fail).key_by(|p| p.0);
        left.join(right).window(tumbling(millis(10))).apply(|order, parcel| (order.0, parcel.2)).collect()
    })
    .open()
    .unwrap();
    job.push_all_to(orders, [(1, 1), (2, 50)]).unwrap();
    job.push_to(parcels, (1, 2, 'x')).unwrap();
    assert_eq!(job.take_output(), []);
    job.push_to(parcels, (3, 10, 'y')).unwrap();
    assert_eq!(job.take_output(), [(1, 'x')]);
    assert_mentions(job.push_to(input::<u8>(), 0).unwrap_err(), &["no `source` of that input"]);
}

#[test]
fn other_sources_are_read_before_the_first_push() {
    let numbers = input::<u32>();
    let mut job = pipeline!({
        let offset = source(1..=100_u32).broadcast(0, |sum, n| *sum += n).preload();
        source(numbers).connect(offset).process((), |_, n, ctx| ctx.emit(n + ctx.broadcast())).collect()
    })
    .open()
    .unwrap();
    job.push_to(numbers, 1).unwrap();
    assert_eq!(job.finish().unwrap(), [5051]);
}

#[test]
fn a_manual_clock_meets_each_timer_at_its_own_time() {
    let job = pipeline!({
        source(input::<u8>())
            .key_by(|key| *key)
            .process(0, |_, _, ctx| ctx.set_timer(ctx.now() + secs(10)))
            .on_timer(|rings, _, ctx| {
                *rings += 1;
                ctx.emit(ctx.now().as_millis());
                if *rings < 3 { ctx.set_timer(ctx.now() + secs(10)) } else { ctx.clear() }
            })
            .collect()
    });
    let mut job = job.manual_clock(Timestamp::from_millis(1000)).open().unwrap();
    job.push(1).unwrap();
    job.advance_clock(millis(9999)).unwrap();
    assert_eq!((job.take_output(), job.live_keys(), job.live_timers()), (vec![], 1, 1));
    job.advance_clock(hours(1)).unwrap();
    assert_eq!((job.take_output(), job.live_keys(), job.live_timers()), (vec![11_000, 21_000, 31_000], 0, 0));
    assert_eq!(job.now().as_millis(), 3_610_999);
    assert_mentions(job.advance_clock(secs(-1)).unwrap_err(), &["cannot go back"]);
}

#[test]
fn a_manual_clock_does_not_make_todays_records_too_far_ahead() {
    let (times, now) = (input(), Timestamp::now().as_millis());
    let mut job = counts(times).manual_clock(Timestamp::from_millis(0)).open().unwrap();
    job.push_all_to(times, [(1, now), (2, now + days(9).as_millis()), (1, now + 20)]).unwrap();
    assert_eq!(job.take_output().len(), 1);
}

#[test]
fn processing_time_passes_on_a_tick() {
    let job = pipeline! { source(input::<u8>()).window_all(tumbling(millis(5)).processing_time()).count().collect() };
    let mut job = job.open().unwrap();
    job.push(1).unwrap();
    crate::eventually(|| job.tick().is_ok() && job.take_output().len() == 1);
}

#[test]
fn a_file_has_each_record_when_its_push_returns() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.txt");
    let mut job = pipeline! { source(input::<u32>()).sink(file(&path).lines()) }.open().unwrap();
    job.push(7).unwrap();
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "7\n");
}

#[test]
fn a_panic_is_an_error_and_the_job_stays_stopped() {
    let mut job = pipeline! { source(input::<u32>()).map(|n| 10 / n).collect() }.open().unwrap();
    job.push(5).unwrap();
    let error = job.push(0).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Panic);
    assert_mentions(error, &["`map`", "divide by zero"]);
    assert_mentions(job.push(1).unwrap_err(), &["already stopped", "divide by zero"]);
    assert_eq!(job.take_output(), [2]);
    assert!(job.finish().is_err());
}

#[test]
fn inputs_and_ways_to_run_must_match() {
    assert_mentions(pipeline! { source(input::<u8>()).discard() }.run().unwrap_err(), &["`.open()`"]);
    let mut job = pipeline! { source(0..3).discard() }.open().unwrap();
    assert_mentions(job.push(1).unwrap_err(), &["not an `input`"]);
    let twice = input::<u8>();
    assert_mentions(
        pipeline! { source(twice).union(source(twice)).discard() }.open().unwrap_err(),
        &["`let`"],
    );
}

#[test]
fn a_boxed_job_moves_between_threads() {
    struct Service(Mutex<BoxedSendJob<'static, u32, Vec<u32>>>);
    let job = pipeline! { source(input::<u32>()).at_end().sum(|n| *n).collect() };
    let service = Service(Mutex::new(job.open().unwrap().boxed_send()));
    std::thread::scope(|scope| {
        (1..=3).for_each(|n| {
            drop(scope.spawn({
                let service = &service;
                move || service.0.lock().unwrap().push(n).unwrap()
            }))
        })
    });
    assert_eq!(service.0.into_inner().unwrap().finish().unwrap(), [6]);
}

#[test]
fn a_job_that_is_dropped_says_that_it_was_cancelled() {
    let job = pipeline! { source(input::<u8>()).discard() };
    let metrics = job.metrics();
    drop(job.open().unwrap());
    assert_eq!(metrics.snapshot().phase, streamflow::metrics::Phase::Cancelled);
}

#[test]
fn every_kind_of_step_counts_its_keys_and_timers_and_lets_go_of_them() {
    macro_rules! check {
        ($timers:expr, |$keyed:ident| $($chain:tt)*) => {{
            let job = pipeline! {
                let $keyed = source(input::<(u8, i64)>())
                    .event_time(|record| record.1)
                    .watermark(secs(1), Late::Fail)
                    .key_by(|record| record.0);
                $($chain)*.discard()
            };
            let mut job = job.open().unwrap();
            job.push_all([(1, 0), (1, 1), (2, 1), (1, 25)]).unwrap();
            assert_eq!((job.live_keys(), job.live_timers()), (2, $timers), stringify!($($chain)*));
            job.advance_to(1000).unwrap();
            assert_eq!((job.live_keys(), job.live_timers()), (0, 0), stringify!($($chain)*));
        }};
    }
    let (ten, twenty) = (millis(10), millis(20));
    check!(3, |keyed| keyed.window(tumbling(ten)).count());
    check!(3, |keyed| keyed.window(tumbling(ten)).allowed_lateness(ten).count());
    check!(3, |keyed| keyed.window(session(ten)).count());
    check!(2, |keyed| keyed.window(sliding(twenty, ten)).count());
    check!(2, |keyed| keyed.window(sliding(twenty, ten)).sum(|_| 0.5));
    check!(3, |keyed| keyed.join(keyed).window(tumbling(ten)).apply(|_, _| ()));
    check!(0, |keyed| keyed.interval_join(keyed, -ten, ten, |_, _| ()));
    check!(0, |keyed| keyed.join(keyed, |_, _| ()).state_ttl(millis(100)));
    check!(4, |keyed| keyed.left_join(keyed.filter(|_| false), |_, _| ()).state_ttl(millis(100)));
    check!(0, |keyed| keyed.distinct().state_ttl(ten));
    check!(0, |keyed| keyed.count().state_ttl(ten));
    check!(4, |keyed| keyed
        .process((), |_, record, ctx| ctx.set_timer(record.1))
        .on_timer(|_, _, ctx| ctx.emit(())));
}

#[test]
fn advance_to_does_not_pass_a_second_event_time() {
    let job = pipeline!({
        let first = source(input::<i64>().bounded()).event_time(|time| *time).watermark(secs(0), Late::Fail);
        first.event_time(|_| 0).window_all(tumbling(secs(1))).count().map(|count| count.value).collect()
    });
    let mut job = job.open().unwrap();
    job.advance_to(5000).unwrap();
    job.push(6000).unwrap();
    assert_eq!(job.finish().unwrap(), [1]);
}

#[test]
fn a_job_that_was_shut_down_takes_no_more_records() {
    for how in [Shutdown::Drain, Shutdown::Stop, Shutdown::Cancel] {
        let (left, right) = (input::<u8>(), input::<u8>());
        let job = pipeline! { source(left).union(source(right)).discard() };
        let control = job.control();
        let mut job: streamflow::BoxedJob<'_, streamflow::job::UsePushTo> = job.open().unwrap().boxed();
        job.push_to(left, 1).unwrap();
        control.shut_down(how);
        assert!(job.push_to(left, 2).is_err());
    }
}

#[test]
fn a_source_that_always_has_more_does_not_keep_a_call() -> Result<(), Error> {
    let (sender, receiver) = crossbeam::channel::unbounded();
    let echo = sender.clone();
    sender.send(0).unwrap();
    sender.send(0).unwrap();
    let (pushed, seen) = (input::<u64>(), RefCell::new(0));
    let job = pipeline! {
        source(receiver).for_each(|turn: u64| echo.send(turn + 1).unwrap());
        source(pushed).for_each(|n| *seen.borrow_mut() += n)
    };
    let mut job = job.batch_size(1).open()?;
    job.push_to(pushed, 7)?;
    assert_eq!(*seen.borrow(), 7);
    Ok(())
}

#[test]
fn a_job_that_is_dropped_before_it_runs_takes_no_savepoint() {
    let job = pipeline! { source(0..3).collect() };
    let control = job.control();
    drop(job);
    assert_mentions(control.savepoint().unwrap_err(), &["no savepoint"]);
}
