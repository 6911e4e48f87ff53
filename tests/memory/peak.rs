//! The peak of the heap depends on live state, and not on how much has gone in or come out.

use crate::common::Schedule;
use crate::heap::Meter;
use streamflow::prelude::*;

const RECORDS: i64 = 20_000;

/// The stream has a record every millisecond. Each key has four in a row, and never comes back.
macro_rules! stays_flat {
    ($test:ident, |$keyed:ident| $($chain:tt)*) => {
        #[test]
        fn $test() {
            let meter = Meter::take();
            for schedule in [Schedule::fixed(1, 256), Schedule::fixed(2, 32)] {
                let peak = |records| {
                    let mut results = 0;
                    let job = pipeline! {
                        let $keyed = source(0..records)
                            .event_time(|n| *n)
                            .watermark(millis(100), Late::Fail)
                            .key_by(|n| n / 4);
                        $($chain)*.for_each(|_| results += 1)
                    };
                    let usage = meter.measure(|| schedule.run(job).unwrap());
                    assert!(results >= records / 4);
                    usage.peak
                };
                // Keys are hashed at random, so now and then one partition gets enough to double its arrays.
                let short = (0..3).map(|_| peak(RECORDS)).max().unwrap();
                let long = (0..2).map(|_| peak(10 * RECORDS)).min().unwrap();
                let report = format!("{}, {schedule:?}: {short} bytes, then {long}", stringify!($test));
                println!("{report}");
                assert!(long * 5 <= short * 6, "{report}");
            }
        }
    };
}

stays_flat!(tumbling_windows, |keyed| keyed.window(tumbling(secs(3))).sum(|n| *n));
stays_flat!(sliding_windows, |keyed| keyed.window(sliding(secs(3), secs(1))).sum(|n| *n));
stays_flat!(session_windows, |keyed| keyed.window(session(secs(3))).sum(|n| *n));
stays_flat!(windows_with_lateness, |keyed| keyed
    .window(tumbling(secs(2)))
    .allowed_lateness(secs(1))
    .apply(|_, _, records, out| out.emit(records.len())));
stays_flat!(window_join, |keyed| keyed
    .filter(|n| n % 4 == 0)
    .join(keyed)
    .window(tumbling(millis(2500)))
    .apply(|l, r| l + r));
stays_flat!(interval_join, |keyed| keyed.filter(|n| n % 4 == 0).interval_join(
    keyed,
    secs(-3),
    secs(3),
    |l, r| l + r
));
stays_flat!(process_with_clear, |keyed| keyed
    .process((), |_, n, ctx| ctx.set_timer(n / 4 * 4 + 3000))
    .on_timer(|_, time, ctx| {
        ctx.emit(time);
        ctx.clear();
    }));
stays_flat!(state_with_a_ttl, |keyed| keyed.state_ttl(secs(3)).distinct());

/// The records on each side. Staged rounds are slow without optimisation, so they get fewer, whose
/// pairs would still take five times the limit.
const HOT: [(Schedule, i64); 2] = [(Schedule::DEFAULT, 10_000), (Schedule::fixed(2, 4096), 2_500)];
const HOT_LIMIT: usize = 20_000_000;

/// All the records of both sides have the same key and time.
macro_rules! streams_its_pairs {
    ($test:ident, |$left:ident, $right:ident| $($chain:tt)*) => {
        #[test]
        fn $test() {
            let meter = Meter::take();
            for (schedule, records) in HOT {
                let mut pairs = 0;
                let job = pipeline! {
                    let $left = source(0..records).event_time(|_| 0_i64).key_by(|_| 0);
                    let $right = source(0..records).event_time(|_| 0_i64).key_by(|_| 0);
                    $($chain)*.for_each(|_| pairs += 1)
                };
                let peak = meter.measure(|| schedule.run(job).unwrap()).peak;
                println!("{}, {schedule:?}: {peak} bytes", stringify!($test));
                assert_eq!(pairs, records * records);
                assert!(peak < HOT_LIMIT, "{schedule:?}: {peak} bytes");
            }
        }
    };
}

streams_its_pairs!(hot_window_join, |left, right| left
    .join(right)
    .window(tumbling(secs(1)))
    .apply(|l, r| (*l, *r)));
streams_its_pairs!(hot_interval_join, |left, right| left
    .interval_join(right, secs(0), secs(0), |l, r| (*l, *r)));
