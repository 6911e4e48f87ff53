//! Queries as sources.

use crate::engine::{Db, Engine};
use crate::writing::{ITEM, Item, items};
use crate::{assert_fails, read, write};
use streamflow::prelude::*;

pub fn it_reads_what_its_own_client_wrote(engine: Engine) {
    let db = Db::new(engine);
    db.create("typed", ITEM);
    let [photo, empty] = engine.pick([["x'00FF'", "x''"], [r"'\x00FF'", "''"], ["x'00FF'", "''"]]);
    db.sql(&format!(
        r#"INSERT INTO typed (id, name, price, sold, seen, photo, tags, state) VALUES
           (-9223372036854775808, 'Zoë''s \ 🦀', 0.1, TRUE, '2024-02-29 23:59:59.123', {photo}, '[ "a" ]', 'New'),
           (7, NULL, -2.5, FALSE, '1969-12-31 23:59:59.999', {empty}, '[]', '{{"Used": {{"years": 3}}}}')"#
    ));
    assert_eq!(read(db.open().query::<Item>("SELECT * FROM typed ORDER BY id;")).unwrap(), items());

    let [time, price] = engine.pick([["$2", "$1"], ["$2", "$1"], ["?", "?"]]);
    let sql = match engine {
        Engine::Mysql => format!("SELECT name, id FROM typed WHERE price > {price} AND seen > {time}"),
        _ => format!("SELECT name, id FROM typed WHERE seen > {time} AND price > {price}"),
    };
    let since = Timestamp::from_millis(1_000_000_000_000);
    let lengths = pipeline! {
        source(db.open().query::<(&str, i64)>(sql).bind(-9).bind(since)).map(|(name, _)| name.len()).collect()
    };
    assert_eq!(lengths.run().unwrap(), [13]);
    assert_eq!(read(db.open().query::<i64>("SELECT id FROM typed WHERE id = 1")).unwrap(), [0; 0]);
}

pub fn a_bad_row_is_named(engine: Engine) {
    let db = Db::new(engine);
    db.create("odd", "n INT, x DOUBLE PRECISION");
    db.sql("INSERT INTO odd VALUES (1, 2), (2, 2.5), (3, NULL), (4, 300)");
    let query = || db.open().query::<(i64, u8)>("SELECT n, x FROM odd ORDER BY n");
    let (good, bad) = pipeline! {
        let (good, bad) = source(query()).with_errors();
        (good.collect(), bad.map(|bad| format!("{} {}: {}", bad.line(), bad.field().unwrap(), bad.cause())).collect())
    }
    .run()
    .unwrap();
    assert_eq!(good, [(1, 2)]);
    assert_eq!(
        bad,
        [
            "2 x: expected u8, found 2.5",
            "3 x: expected u8, found NULL; an `Option` allows that",
            "4 x: invalid value: integer `300`, expected u8"
        ]
    );
    assert_fails(read(query()), &["the query on", "row 2, field `x`"]);
    assert_fails(read(db.open().query::<Item>("SELECT n FROM odd")), &["missing field `id`", "gives `n`"]);
    assert_fails(read(db.open().query::<i64>("SELECT n, x FROM odd")), &["expected one column"]);
    assert_fails(read(db.open().query::<i64>("SELECT nope FROM odd")), &["cannot query", "nope"]);
    assert_fails(read(db.open().query::<i64>("SELECT n FROM odd").bind(1)), &["cannot query"]);
}

pub fn a_query_is_streamed_and_changes_nothing(engine: Engine) {
    let db = Db::new(engine);
    db.create("thousand", "n BIGINT");
    write(Vec::from_iter(0..1000), db.open().insert("thousand")).unwrap();
    let trillion = "SELECT a.n FROM thousand a, thousand b, thousand c, thousand d";
    let job = pipeline! { source(db.open().query::<i64>(trillion)).try_for_each(|_| Err("one is enough")) };
    assert_fails(job.run(), &["one is enough"]);

    assert_fails(read(db.open().query::<i64>("DELETE FROM thousand RETURNING n")), &["cannot query"]);
    db.assert_counts_to("thousand", 1000);
}

pub fn a_query_resumes_only_if_it_gives_the_same_rows(engine: Engine) {
    let db = Db::new(engine);
    db.create("replayed", "n BIGINT");
    write(Vec::from_iter(0..30_000), db.open().insert("replayed")).unwrap();
    let query = || db.open().query::<i64>("SELECT n FROM replayed ORDER BY n");
    let run = |query: streamflow::connector::Query<i64>, fails_at: i64| {
        let job = pipeline! { source(query).try_map(|n| if n == fails_at { Err("a crash") } else { Ok(n) }).collect() };
        job.parallelism(1).checkpoint(db.folder.path().join("checkpoints"), millis(0)).run()
    };
    assert_fails(run(query(), -1), &["cannot replay"]);
    assert_fails(run(query().replayable(), 29_999), &["a crash"]);
    db.sql("UPDATE replayed SET n = -5 WHERE n = 0");
    assert_fails(run(query().replayable(), -1), &["does not start with the same rows"]);
    db.sql("UPDATE replayed SET n = 0 WHERE n = -5; INSERT INTO replayed VALUES (30000)");
    assert!(run(query().replayable(), 0).unwrap().into_iter().eq(0..=30_000));
}
