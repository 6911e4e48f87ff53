//! Each kind of query. A table that updates is read as its changelog, which the loop makes too.

use crate::input::Event;
use crate::plain::{GAP, SLIDE, WINDOW, by_key, near_pairs, offer, sessions, tumble, window_sides, windows};
use crate::shapes::numbers::{INPUTS, SUFFIX, Stored, if_pushed, record};
use crate::suite::Suite;
use streamflow::prelude::*;

pub fn time(suite: &mut Suite) {
    time_tables(suite);
    time_windows(suite);
    time_joins(suite);
}

fn change<T>(is_new: bool, before: T, after: T) -> Change<T> {
    if is_new { Change::Insert(after) } else { Change::Update { before, after } }
}

#[rustfmt::skip]
fn time_tables(suite: &mut Suite) {
    case!(suite, "sql/select", |events| {
        sql::<(u64, i64)>("SELECT `key`, CASE WHEN `value` > 10 THEN `value` * 2 ELSE 0 END FROM events WHERE `key` <> 7")
    }, |events, out| {
        events.filter(|e| e.key != 7).for_each(|e| out.add((e.key, if e.value > 10 { e.value * 2 } else { 0 })));
    });
    case!(suite, "sql/distinct", |events| { sql::<(u64, i64)>("SELECT DISTINCT `key`, `value` % 2 FROM events") }, |events, out| {
        let mut seen = foldhash::HashSet::default();
        events.map(|e| (e.key, e.value % 2)).filter(|row| seen.insert(*row)).for_each(|row| out.add(row));
    });
    case!(suite, "sql/group by", |events| {
        sql::<(u64, i64, i64)>("SELECT `key`, COUNT(*), SUM(`value`) FROM events GROUP BY `key`").to_changelog()
    }, |events, out| {
        by_key(events, |e| (e.key, 0_i64, 0), |row, e| {
            let before = std::mem::replace(row, (e.key, row.1 + 1, row.2 + e.value));
            out.add(change(before.1 == 0, before, *row));
        });
    });
    case!(suite, "sql/count distinct", |events| {
        sql::<(u64, i64)>("SELECT `key`, COUNT(DISTINCT `value` % 16) FROM events GROUP BY `key`").to_changelog()
    }, |events, out| {
        by_key(events, |_| foldhash::HashSet::default(), |seen, e| if seen.insert(e.value % 16) {
            out.add(change(seen.len() == 1, (e.key, seen.len() - 1), (e.key, seen.len())));
        });
    });
    case!(suite, "sql/retraction", |events| {
        sql::<(i64, i64)>("SELECT n, COUNT(*) FROM (SELECT COUNT(*) AS n FROM events GROUP BY `key`) GROUP BY n")
            .to_changelog()
    }, |events, out| {
        let mut keys = crate::plain::Map::<i64, i64>::default();
        by_key(events, |_| 0, |n, _| {
            if let Some(count) = keys.get_mut(n) {
                *count -= 1;
                out.add(if *count == 0 { Change::Delete((*n, 1)) } else { change(false, (*n, *count + 1), (*n, *count)) });
            }
            *n += 1;
            let count = keys.entry(*n).or_default();
            *count += 1;
            out.add(change(*count == 1, (*n, *count - 1), (*n, *count)));
        });
    });
    case!(suite, "sql/top-N", |events| {
        sql::<(u64, i64)>("
            SELECT `key`, `value` FROM events
            QUALIFY ROW_NUMBER() OVER (PARTITION BY `key` ORDER BY `value` DESC) <= 3")
        .to_changelog()
    }, |events, out| {
        by_key(events, |_| Vec::new(), |top, e| if let (true, displaced) = offer(top, &e) {
            displaced.into_iter().for_each(|old| out.add(Change::Delete((old.key, old.value))));
            out.add(Change::Insert((e.key, e.value)));
        });
    });
    case!(suite, "sql/keep the last", |events| {
        sql::<(u64, i64)>("
            SELECT `key`, `value` FROM events
            QUALIFY ROW_NUMBER() OVER (PARTITION BY `key` ORDER BY PROCTIME() DESC) = 1")
        .to_changelog()
    }, |events, out| {
        by_key(events, |_| None, |last, e| {
            let before = last.replace(e.value);
            out.add(change(before.is_none(), (e.key, before.unwrap_or(0)), (e.key, e.value)));
        });
    });
}

const _: () = assert!(WINDOW == 10_000 && SLIDE == 2_000 && GAP == 2_000 && crate::plain::NEAR == 500);

#[rustfmt::skip]
fn time_windows(suite: &mut Suite) {
    case!(suite, timed("sql/tumble"), |events| {
        sql::<(u64, i64, i64)>("
            SELECT `key`, window_start, SUM(`value`) FROM TUMBLE(TABLE events, DESCRIPTOR(`time`), INTERVAL '10' SECOND)
            GROUP BY `key`, window_start, window_end")
    }, |events, out| tumble(events, |_| 0, |sum, e| *sum += e.value, |key, start, sum| out.add((key, start, sum))));
    case!(suite, timed("sql/hop"), |events| {
        sql::<(u64, i64, i64)>("
            SELECT `key`, window_start, SUM(`value`)
            FROM HOP(TABLE events, DESCRIPTOR(`time`), INTERVAL '2' SECOND, INTERVAL '10' SECOND)
            GROUP BY `key`, window_start, window_end")
    }, |events, out| windows::<WINDOW, SLIDE, _, _, _>(
        events, |_| 0, |sum, e| *sum += e.value, |key, start, sum| out.add((key, start, sum)),
    ));
    case!(suite, timed("sql/session"), |events| {
        sql::<(u64, i64, i64)>("
            SELECT `key`, window_start, COUNT(*)
            FROM SESSION(TABLE events PARTITION BY `key`, DESCRIPTOR(`time`), INTERVAL '2' SECOND)
            GROUP BY `key`, window_start, window_end")
    }, |events, out| sessions(events, |_| GAP, |n: &mut i64, _| *n += 1, |key, start, n| out.add((key, start, n))));
    case!(suite, timed("sql/window top-N"), |events| {
        sql::<(u64, i64)>("
            SELECT `key`, `value` FROM TUMBLE(TABLE events, DESCRIPTOR(`time`), INTERVAL '10' SECOND)
            QUALIFY ROW_NUMBER() OVER (PARTITION BY `key`, window_start, window_end ORDER BY `value` DESC) <= 3")
    }, |events, out| tumble(events, |_| Vec::new(), |top, e| _ = offer(top, e), |key, _, top| {
        top.iter().for_each(|e| out.add((key, e.value)));
    }));
}

#[rustfmt::skip]
fn time_joins(suite: &mut Suite) {
    use crate::shapes::numbers::UNSKEWED_INPUTS as INPUTS;

    case!(suite, timed("sql/interval join"), |events| {
        sql::<(i64, Option<i64>)>("
            SELECT l.`value`, r.`value`
            FROM (SELECT * FROM events WHERE `value` % 2 = 0) l LEFT JOIN (SELECT * FROM events WHERE `value` % 2 = 1) r
            ON l.`key` = r.`key`
            AND r.`time` BETWEEN l.`time` - INTERVAL '499' MILLISECOND AND l.`time` + INTERVAL '499' MILLISECOND")
    }, |events, out| near_pairs(events, |left, right| out.add((left.value, right.map(|right| right.value)))));
    case!(suite, timed("sql/window join"), |events| {
        let (lefts, rights) = events.partition(crate::plain::is_left);
        sql::<(i64, i64)>("
            SELECT l.`value`, r.`value`
            FROM TUMBLE(TABLE lefts, DESCRIPTOR(`time`), INTERVAL '2' SECOND) l
            JOIN TUMBLE(TABLE rights, DESCRIPTOR(`time`), INTERVAL '2' SECOND) r
            ON l.`key` = r.`key` AND l.window_start = r.window_start AND l.window_end = r.window_end")
    }, |events, out| window_sides(events, |[lefts, rights]| {
        lefts.iter().for_each(|left| rights.iter().for_each(|right| out.add((left.value, right.value))));
    }));
    case!(suite, "sql/join", |events| {
        let (rare, common) = events.partition(|e| e.value < 1_000);
        sql::<(i64, i64)>("SELECT r.`value`, c.`value` FROM rare r JOIN common c ON r.`key` = c.`key`")
    }, |events, out| {
        by_key(events, |_| (Vec::new(), Vec::new()), |(rare, common), Event { value, .. }| if value < 1_000 {
            common.iter().for_each(|other| out.add((value, other)));
            rare.push(value);
        } else {
            rare.iter().for_each(|other| out.add((other, value)));
            common.push(value);
        });
    });
}
