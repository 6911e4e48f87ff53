//! Tables as sinks.

use crate::engine::{Db, Engine};
use crate::{assert_fails, read, write};
use serde::{Deserialize, Serialize};
use serde_json::json;
use streamflow::prelude::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub id: i64,
    pub name: Option<String>,
    pub price: f64,
    pub sold: bool,
    pub seen: Timestamp,
    pub photo: Vec<u8>,
    pub tags: Vec<String>,
    pub state: State,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum State {
    New,
    Used { years: u8 },
}

pub const ITEM: &str = "state TEXT, id BIGINT PRIMARY KEY, name TEXT, price DOUBLE PRECISION, sold BOOLEAN, \
                        seen TIME, photo BYTES, tags DOCUMENT, note VARCHAR(9) DEFAULT 'default'";

pub fn items() -> [Item; 2] {
    let first = Item {
        id: i64::MIN,
        name: Some("Zoë's \\ 🦀".to_owned()),
        price: 0.1,
        sold: true,
        seen: "2024-02-29T23:59:59.123Z".parse().unwrap(),
        photo: vec![0, 255],
        tags: vec!["a".to_owned()],
        state: State::New,
    };
    let (seen, state) = (Timestamp::from_millis(-1), State::Used { years: 3 });
    let second =
        Item { id: 7, name: None, price: -2.5, sold: false, seen, photo: vec![], tags: vec![], state };
    [first, second]
}

pub fn its_own_client_reads_what_is_written(engine: Engine) {
    let db = Db::new(engine);
    let (photo, seen) = engine.pick([
        ("hex(photo)", "strftime('%Y-%m-%d %H:%M:%f', seen)"),
        ("upper(encode(photo, 'hex'))", "seen::timestamp"),
        ("hex(photo)", "seen"),
    ]);
    for table in [db.open().insert("written"), db.open().upsert("written", ["id"])] {
        db.create("written", ITEM);
        write(items(), table).unwrap();
        let sql = format!(
            "SELECT id, name, price, CASE WHEN sold THEN 'yes' END, {seen}, {photo}, tags, state, note FROM written ORDER BY id"
        );
        assert_eq!(
            db.sql(&sql),
            "-9223372036854775808|Zoë's \\ 🦀|0.1|yes|2024-02-29 23:59:59.123|00FF|[\"a\"]|New|default\n\
             7|NULL|-2.5|NULL|1969-12-31 23:59:59.999||[]|{\"Used\":{\"years\":3}}|default"
        );
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Span {
    low: i64,
    high: i64,
}

pub fn results_flatten_into_columns(engine: Engine) {
    let db = Db::new(engine);
    db.create("windows", r#""key" TEXT, "start" TIME, "end" BIGINT, "value.low" INT, value_high INT"#);
    pipeline! {
        source([("a", 1_000_i64), ("a", 2_000), ("a", 61_000)])
            .event_time(|event| event.1)
            .key_by(|event| event.0)
            .window(tumbling(minutes(1)))
            .fold(None, |span: Option<Span>, (_, high)| (high < 60_000).then(|| Span { low: span.map_or(high, |s| s.low), high }))
            .sink(db.open().insert("windows"))
    }
    .run()
    .unwrap();
    assert_eq!(
        db.sql(r#"SELECT "key", "end", "value.low", value_high FROM windows ORDER BY 2"#),
        "a|60000|1000|2000\na|120000|NULL|NULL"
    );
    let windows =
        read(db.open().query::<Windowed<String, Option<Span>>>("SELECT * FROM windows ORDER BY 3")).unwrap();
    let windows: Vec<_> = windows.iter().map(|window| (window.start.as_millis(), window.value)).collect();
    assert_eq!(windows, [(0, Some(Span { low: 1000, high: 2000 })), (60_000, None)]);

    db.create("pairs", "high INT, word TEXT, low INT");
    write([(4, "none", None::<i32>)], db.open().insert("pairs")).unwrap();
    let spans = [("named", Some(Span { low: 1, high: 2 }))];
    write(spans, db.open().insert("pairs")).unwrap();
    write(
        [("gap", None), ("chosen", spans[0].1)],
        db.open().insert("pairs").columns(["word", "high", "low"]),
    )
    .unwrap();
    write(
        [json!({"word": "map", "low": 5}), json!({"HIGH": 6, "word": "other", "low": null})],
        db.open().insert("pairs"),
    )
    .unwrap();
    assert_eq!(
        db.sql("SELECT word, low, high FROM pairs ORDER BY word"),
        "chosen|2|1\ngap|NULL|NULL\nmap|5|NULL\nnamed|1|2\nnone|NULL|4\nother|NULL|6"
    );

    db.create("joined", "word TEXT, low INT, high INT");
    write([("gap", None), spans[0], ("gap", None)], db.open().insert("joined")).unwrap();
    assert_eq!(db.sql("SELECT * FROM joined ORDER BY word"), "gap|NULL|NULL\ngap|NULL|NULL\nnamed|1|2");
}

pub fn an_upsert_keeps_the_last_of_each_key(engine: Engine) {
    let db = Db::new(engine);
    db.create("latest", "n BIGINT, a INT, b VARCHAR(9), kept INT DEFAULT 1, PRIMARY KEY (b, a)");
    db.sql("INSERT INTO latest VALUES (-1, 0, '0', 2)");
    let mut random = fastrand::Rng::with_seed(1);
    let records: Vec<_> = (0..40_000).map(|n| (n, random.i32(0..900), random.u8(..3).to_string())).collect();
    let last: std::collections::BTreeMap<_, _> = records.iter().map(|(n, a, b)| ((a, b), n)).collect();
    let expected: Vec<_> = last.iter().map(|((a, b), n)| format!("{a}|{b}|{n}")).collect();
    write(records, db.open().upsert("latest", ["a", "b"]).columns(["n", "a", "b"])).unwrap();
    assert!(db.sql("SELECT a, b, n FROM latest ORDER BY a, b") == expected.join("\n"));
    assert_eq!(db.sql("SELECT a, b FROM latest WHERE kept = 2"), "0|0");

    db.create("seen", "n BIGINT PRIMARY KEY");
    (0..2).for_each(|_| write([0, 1, 0], db.open().upsert("seen", ["n"])).unwrap());
    db.assert_counts_to("seen", 2);
}

pub fn an_upsert_follows_a_query_that_takes_rows_back(engine: Engine) {
    let db = Db::new(engine);
    db.create("odd", "n BIGINT, a INT, b VARCHAR(9), PRIMARY KEY (b, a)");
    let mut random = fastrand::Rng::with_seed(1);
    let records: Vec<_> = (0..40_000).map(|_| (random.i32(0..900), random.u8(..3).to_string())).collect();
    let mut counts = std::collections::BTreeMap::<_, i64>::new();
    records.iter().for_each(|key| *counts.entry(key).or_default() += 1);
    counts.retain(|_, n| *n % 3 != 0);
    let job = pipeline! {
        let records = source(&records);
        sql("SELECT b, COUNT(*) AS n, a FROM records r (a, b) GROUP BY a, b HAVING COUNT(*) % 3 <> 0")
            .sink(db.open().upsert("odd", ["a", "b"]))
    };
    job.run().unwrap();
    let expected: Vec<_> = counts.iter().map(|((a, b), n)| format!("{a}|{b}|{n}")).collect();
    assert!(db.sql("SELECT a, b, n FROM odd ORDER BY a, b") == expected.join("\n"));
}

pub fn names_and_values_stay_text(engine: Engine) {
    let db = Db::new(engine);
    let (table, column) = ("a.b\"`; {0} ?--", "select \"`) $1 ?");
    let [quoted_table, quoted_column] =
        [table, column].map(|name| format!("\"{}\"", name.replace('"', "\"\"")));
    db.create(&quoted_table, &format!("{quoted_column} VARCHAR(50) PRIMARY KEY, \"Order\" TEXT"));
    let texts = ["'); DELETE FROM t; --", "\\.", "\\N", "a\tb\r\nc", "", "NULL", "007"].map(str::to_owned);
    let rows = texts.map(|text| (text.clone(), text));
    write(rows.clone(), db.open().insert(table)).unwrap();
    write(rows.clone(), db.open().upsert(table, [column])).unwrap();
    let quote = |name: &str| engine.pick([None, None, Some(format!("`{}`", name.replace('`', "``")))]);
    let (table, column) = (quote(table).unwrap_or(quoted_table), quote(column).unwrap_or(quoted_column));
    let sql = format!("SELECT * FROM {table} WHERE {column} = {}", engine.pick(["?", "$1", "?"]));
    for row in rows {
        assert_eq!(read(db.open().query::<(String, String)>(&sql).bind(&row.0)).unwrap(), [row]);
    }
}

pub fn a_bounded_job_that_fails_writes_nothing(engine: Engine) {
    let db = Db::new(engine);
    db.create("nothing_", "n BIGINT");
    let job = pipeline! {
        source(0..60_001).try_map(|n| if n < 60_000 { Ok(n) } else { Err("the last is bad") }).sink(db.open().insert("nothing_"))
    };
    assert_fails(job.run(), &["the last is bad"]);
    assert_eq!(db.sql("SELECT count(*) FROM nothing_"), "0");
}

pub fn an_endless_job_publishes_as_it_goes(engine: Engine) {
    let db = Db::new(engine);
    let (numbers, sql) = (input::<i64>(), "CREATE TABLE IF NOT EXISTS as_it_goes (n BIGINT)");
    let mut job =
        pipeline! { source(numbers).sink(db.open().create(sql).insert("as_it_goes")) }.open().unwrap();
    for n in 0..3 {
        job.push(n).unwrap();
        db.assert_counts_to("as_it_goes", n + 1);
    }
    job.finish().unwrap();
    db.sql("DROP TABLE as_it_goes");
}

/// Each holds locks that the other needs.
pub fn two_sinks_share_a_table(engine: Engine) {
    let db = Db::new(engine);
    let folder = db.folder.path().join("checkpoints");
    let job = || {
        db.create("shared_rows", "n BIGINT");
        db.create("shared_keys", "n BIGINT PRIMARY KEY");
        pipeline! {
            let (even, odd) = source(0..50_000).partition(|n| n % 2 == 0);
            even.sink(db.open().insert("shared_rows"));
            odd.sink(db.open().insert("shared_rows"));
            even.map(|n| n / 2 % 10).sink(db.open().upsert("shared_keys", ["n"]));
            odd.map(|n| n / 2 % 10).sink(db.open().upsert("shared_keys", ["n"]))
        }
    };
    let check = || {
        db.assert_counts_to("shared_rows", 50_000);
        db.assert_counts_to("shared_keys", 10);
    };
    job().run().unwrap();
    check();
    // Without its folder, it is a new job.
    for _ in 0..2 {
        job().checkpoint(&folder, secs(60)).run().unwrap();
        check();
        std::fs::remove_dir_all(&folder).unwrap();
    }
}

pub fn it_works_inside_tokio(engine: Engine) {
    let db = Db::new(engine);
    db.create("in_tokio", "n BIGINT");
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async {
        write([1, 2], db.open().insert("in_tokio")).unwrap();
        assert_eq!(read(db.open().query::<i64>("SELECT sum(n) FROM in_tokio")).unwrap(), [3]);
    });
}
