//! The Table API gives what the same SQL gives, and each takes the other's tables.

use crate::{events, sorted};
use streamflow::prelude::*;

#[derive(Debug, PartialEq)]
struct Total {
    key: u8,
    start: Timestamp,
    total: i64,
}

#[test]
fn a_window_aggregate_is_the_same_by_methods() {
    let (least, slide) = (-3, std::time::Duration::from_secs(1));
    let (by_methods, by_text) = pipeline! {
        let events = source(events(1, 200)).event_time(|event| event.time).watermark(millis(300), Late::Fail);
        let by_methods = events
            .table()
            .filter(value > { least } && key != { 2 + 1 })
            .window(sliding(secs(2), slide), time)
            .group_by(key, window_start, window_end)
            .select(key, start = window_start, total = sum(if value < 0 { -value } else { value as i64 * 2 }))
            .to_stream::<Total>();
        let by_text = sql::<Total>("
            SELECT key, window_start AS `start`, SUM(CASE WHEN value < 0 THEN -value ELSE value * 2 END) AS total
            FROM HOP(TABLE events, DESCRIPTOR(time), :slide, INTERVAL '2' SECOND)
            WHERE value > :least AND key <> 3
            GROUP BY key, window_start, window_end");
        (by_methods.collect(), by_text.collect())
    }
    .run()
    .unwrap();
    assert!(by_text.len() > 50);
    assert_eq!(by_methods, by_text);
}

#[test]
fn queries_and_methods_share_tables_which_are_computed_once() {
    let job = pipeline! {
        let events = source(events(2, 100));
        let counts = sql("SELECT key, COUNT(*) AS n FROM events GROUP BY key");
        let most = counts.select(n = n.max());
        let winners = counts.join(most, counts.n == most.n).select(key, sql("'#' || CAST(counts.n AS STRING)"));
        sql::<(u8, String)>("SELECT * FROM winners").collect()
    };
    assert_eq!(
        job.explain().to_string().lines().filter(|line| line.contains("group_by")).count(),
        4,
        "{}",
        job.explain()
    );
    let count = |key| events(2, 100).iter().filter(|event| event.key == key).count();
    let most = (0..12).map(count).max().unwrap();
    let expected = (0..12).filter(|&key| count(key) == most).map(|key| (key, format!("#{most}")));
    assert_eq!(sorted(job.run().unwrap()), sorted(expected));
}
