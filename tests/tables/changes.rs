//! A changelog is valid after each of its changes, and ends as the table that plain Rust computes.

use crate::common::Schedule;
use crate::common::lives::in_lives;
use crate::{Event, events, sorted};
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::atomic::{AtomicUsize, Ordering};
use streamflow::prelude::*;

/// Applies changes to a table in which no two rows may ever have one `key`.
fn replay<T: Ord + Clone + Debug, K: Ord>(changes: &[Change<T>], key: impl Fn(&T) -> K) -> Vec<T> {
    let mut table = BTreeMap::new();
    for change in changes {
        change.before().into_iter().for_each(|row| assert_eq!(table.remove(&key(row)).as_ref(), Some(row)));
        change.after().into_iter().for_each(|row| assert_eq!(table.insert(key(row), row.clone()), None));
    }
    sorted(table.into_values())
}

fn sums(events: &[Event]) -> BTreeMap<u8, i32> {
    let mut sums = BTreeMap::new();
    events.iter().for_each(|event| *sums.entry(event.key).or_default() += event.value);
    sums
}

fn leaders(events: &[Event], limit: usize) -> Vec<(u8, i32, i64)> {
    let best = sorted(sums(events).into_iter().map(|(key, sum)| (-sum, key)));
    sorted(best.into_iter().zip(1..).take(limit).map(|((sum, key), place)| (key, -sum, place)))
}

fn leaderboard(
    events: impl IntoSource<Record = Event>,
    limit: usize,
) -> impl Durable<Output = Vec<Change<(u8, i32, i64)>>> {
    pipeline!(move || {
        let events = source(events);
        sql("SELECT key, total, place FROM (
               SELECT *, ROW_NUMBER() OVER (ORDER BY total DESC, key) AS place
               FROM (SELECT key, SUM(value) AS total FROM events GROUP BY key))
             WHERE place <= :limit")
        .to_changelog::<(u8, i32, i64)>()
        .collect()
    })
}

#[test]
fn a_top_n_never_has_a_key_or_a_number_twice() {
    for (seed, limit) in [(1, 0), (2, 1), (3, 4), (4, 20)] {
        let events = events(seed, 600);
        let changes = leaderboard(events.clone(), limit).run().unwrap();
        assert_eq!(replay(&changes, |row| row.0), leaders(&events, limit));
        assert_eq!(replay(&changes, |row| row.2), leaders(&events, limit));
        assert_eq!(Schedule::fixed(3, 7).run(leaderboard(events.clone(), limit)).unwrap(), changes);
        assert_eq!(in_lives(130, 40, |life| leaderboard(life.source(&events), limit)).unwrap(), changes);
    }
}

#[test]
fn a_checkpoint_is_refused_by_another_limit() {
    let folder = tempfile::tempdir().unwrap();
    let run = |limit| leaderboard(events(1, 10), limit).checkpoint(folder.path(), secs(9)).run();
    run(2).unwrap();
    assert_eq!(run(3).unwrap_err().kind(), streamflow::ErrorKind::Checkpoint);
}

#[test]
fn a_full_join_of_two_changing_tables_pads_and_unpads() {
    for seed in 0..5 {
        let (lefts, rights) = (events(seed, 200), events(seed + 9, 200));
        let changes = pipeline! {
            let lefts = source(&lefts);
            let rights = source(&rights);
            sql("WITH l AS (SELECT key, SUM(value) AS total FROM lefts GROUP BY key HAVING SUM(value) > -5),
                      r AS (SELECT key, SUM(value) AS total FROM rights GROUP BY key)
                 SELECT l.key, r.key FROM l FULL JOIN r ON NULLIF(l.total % 3, 0) = NULLIF(r.total % 3, 0) AND l.total < r.total")
            .to_changelog::<(Option<u8>, Option<u8>)>()
            .collect()
        };
        let (mut l, r) = (sums(&lefts), sums(&rights));
        l.retain(|_, total| *total > -5);
        let matches = |a: i32, b: i32| a % 3 != 0 && a % 3 == b % 3 && a < b;
        let pairs =
            l.iter().flat_map(|a| r.iter().filter(|b| matches(*a.1, *b.1)).map(|b| (Some(*a.0), Some(*b.0))));
        let lone_lefts =
            l.iter().filter(|a| !r.values().any(|b| matches(*a.1, *b))).map(|a| (Some(*a.0), None));
        let lone_rights =
            r.iter().filter(|b| !l.values().any(|a| matches(*a, *b.1))).map(|b| (None, Some(*b.0)));
        let changes = changes.parallelism(3).batch_size(9).run().unwrap();
        assert_eq!(replay(&changes, |row| *row), sorted(pairs.chain(lone_lefts).chain(lone_rights)));
    }
}

#[test]
#[cfg(feature = "sqlite")]
fn a_database_follows_the_table_across_restarts() {
    let (events, folder) = (events(5, 500), tempfile::tempdir().unwrap());
    for key in [&["k"][..], &["place"], &["place", "total"]] {
        let table = format!(
            "CREATE TABLE IF NOT EXISTS top (k INT, total INT, place INT, UNIQUE ({}))",
            key.join(",")
        );
        let database = sqlite(folder.path().join(key.concat())).create(table);
        let job = |life: &crate::common::lives::Life, sink: streamflow::connector::Table| {
            let input = life.source(&events);
            pipeline!(move || {
                let events = source(input);
                sql("SELECT key AS k, SUM(value) AS total, ROW_NUMBER() OVER (ORDER BY SUM(value) DESC, key) AS place
                     FROM events GROUP BY key QUALIFY place <= 5")
                .sink(sink)
            })
        };
        in_lives(170, 60, |life| job(life, database.clone().upsert("top", key.iter().copied()))).unwrap();
        let rows = database.clone().query::<(u8, i32, i64)>("SELECT * FROM top ORDER BY k");
        assert_eq!(pipeline! { source(rows).collect() }.run().unwrap(), leaders(&events, 5));
        let refusal = job(&crate::common::lives::Life::of(9), database.insert("top")).run().unwrap_err();
        assert_eq!(refusal.kind(), streamflow::ErrorKind::Setup);
    }
}

#[test]
fn a_long_top_follows_rows_that_rise_and_fall() {
    let events = events(6, 3000);
    let best = pipeline! {
        let events = source(&events);
        sql::<(i32, i64)>("SELECT -SUM(value), time % 900 FROM events GROUP BY time % 900 ORDER BY 1, 2 LIMIT 300").collect()
    };
    let mut sums = BTreeMap::new();
    events.iter().for_each(|event| *sums.entry(event.time % 900).or_insert(0) -= event.value);
    assert_eq!(best.run().unwrap(), sorted(sums.into_iter().map(|(key, sum)| (sum, key)))[..300]);
}

#[test]
fn a_record_that_is_not_hash_is_found_without_a_search() {
    static COMPARISONS: AtomicUsize = AtomicUsize::new(0);

    #[derive(Clone)]
    struct Order {
        id: usize,
        customer: u8,
    }

    impl PartialEq for Order {
        fn eq(&self, other: &Self) -> bool {
            COMPARISONS.fetch_add(1, Ordering::Relaxed);
            self.id == other.id
        }
    }

    let orders = pipeline! {
        let orders = source(0..1000).map(|id| Order { id, customer: 7 });
        let customers = source([7u8]);
        sql("SELECT o.* FROM orders o LEFT JOIN customers c (id) ON o.customer = c.id UNION ALL SELECT * FROM orders")
            .collect()
    };
    assert_eq!(sorted(orders.run().unwrap().iter().map(|order| order.id)), sorted((0..1000).chain(0..1000)));
    assert!(COMPARISONS.load(Ordering::Relaxed) < 20_000);
}
