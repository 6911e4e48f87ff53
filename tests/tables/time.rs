//! Results come as the watermark moves, and its policy applies to them.

use crate::{Event, events, sorted};
use std::cell::RefCell;
use std::collections::BTreeMap;
use streamflow::ErrorKind;
use streamflow::prelude::*;

#[test]
fn a_window_after_an_interval_join_waits_for_its_pairs() {
    let (lefts, rights) = (events(1, 400), events(2, 400));
    let mut expected = BTreeMap::new();
    for left in &lefts {
        let is_near =
            |right: &&Event| right.key == left.key && (-200..1500).contains(&(right.time - left.time));
        let partners = rights.iter().filter(is_near).count() as i64;
        let window = expected.entry(left.time / 500 * 500).or_insert((0, 0));
        *window = (window.0 + partners.max(1), window.1 + partners);
    }
    for batch in [1, 50] {
        let counts = pipeline! {
            let lefts = source(&lefts).event_time(|event| event.time).watermark(millis(300), Late::Fail);
            let rights = source(&rights).event_time(|event| event.time).watermark(millis(300), Late::Fail);
            sql::<(i64, i64, i64)>("
                WITH pairs AS (SELECT l.time, r.value FROM lefts l LEFT JOIN rights r
                               ON l.key = r.key AND r.time >= l.time - 200 AND r.time < l.time + INTERVAL '1.5' SECOND)
                SELECT window_start, COUNT(*), COUNT(value)
                FROM TUMBLE(TABLE pairs, DESCRIPTOR(time), INTERVAL '0.5' SECOND) GROUP BY window_start, window_end")
            .collect()
        };
        let counts = counts.batch_size(batch).run().unwrap();
        assert_eq!(counts, sorted(expected.iter().map(|(start, counts)| (*start, counts.0, counts.1))));
    }
}

#[test]
fn a_left_interval_join_pads_in_time_and_refuses_a_late_row() {
    let (input, seen) = (input::<Event>(), RefCell::new(Vec::new()));
    let mut job = pipeline! {
        let events = source(input).event_time(|event| event.time).watermark(secs(0), Late::Fail);
        sql("SELECT a.time, b.time AS reply FROM events a LEFT JOIN events b
             ON a.key = b.key AND b.value < 0 AND b.time BETWEEN a.time AND a.time + INTERVAL '1' SECOND WHERE a.value > 0")
        .for_each(|row| seen.borrow_mut().push((row.time, row.reply)))
    }
    .open()
    .unwrap();
    for (key, value, time) in [(1, 1, 0), (2, 1, 100), (2, -1, 1001)] {
        job.push(Event { key, value, time }).unwrap();
    }
    assert_eq!(seen.take(), [(100, Some(1001))]);
    job.push(Event { key: 3, value: 0, time: 1002 }).unwrap();
    assert_eq!(seen.take(), [(0, None)]);
    assert_eq!(job.push(Event { key: 1, value: -1, time: 900 }).unwrap_err().kind(), ErrorKind::Late);
}

#[test]
fn keeping_the_earliest_row_only_appends() {
    let events = events(3, 300);
    let (in_time, at_the_end, first_come) = pipeline! {
        let bounded = source(&events).event_time(|event| event.time);
        let live = bounded.watermark(millis(300), Late::Fail);
        (
            sql("SELECT key, time FROM live QUALIFY ROW_NUMBER() OVER (PARTITION BY key ORDER BY time) = 1").to_stream::<(u8, i64)>().collect(),
            sql("SELECT key, time FROM bounded QUALIFY ROW_NUMBER() OVER (PARTITION BY key ORDER BY time) = 1").to_stream::<(u8, i64)>().collect(),
            sql("SELECT * FROM live QUALIFY ROW_NUMBER() OVER (PARTITION BY key % 2 ORDER BY PROCTIME()) <= 9 LIMIT 3").map(|event| *event).collect(),
        )
    }
    .run()
    .unwrap();
    let mut expected = sorted(events.iter().map(|event| (event.key, event.time)));
    expected.dedup_by_key(|row| row.0);
    assert_eq!((sorted(in_time), sorted(at_the_end)), (expected.clone(), expected));
    assert_eq!(first_come, events[..3]);
}
