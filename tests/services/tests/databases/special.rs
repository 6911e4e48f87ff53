//! What is particular to one database.

use crate::engine::{Db, Engine};
use crate::misfits::assert_refused;
use crate::{assert_fails, read, write};
use serde_json::{Value, json};
use streamflow::prelude::*;

pub fn affinity_changes_no_value(engine: Engine) {
    let db = Db::new(engine);
    db.create("loose", "zip STRING, free, x REAL, big TEXT");
    for text in ["007", " 1e3 ", "-.5"] {
        assert_refused(&db, "loose", json!({"zip": text}), "would make a number of it");
    }
    assert_fails(write([f64::NAN], db.open().insert("loose").columns(["x"])), &["NaN", "`x`"]);
    let row = ("0x7".to_owned(), "007".to_owned(), f64::INFINITY, u128::MAX);
    write([row.clone()], db.open().insert("loose")).unwrap();
    assert_eq!(read(db.open().query::<(String, String, f64, u128)>("SELECT * FROM loose")).unwrap(), [row]);

    db.create("documents", "doc JSON");
    assert_refused(&db, "documents", json!({"doc": u64::MAX}), "would round it");
    for number in ["0.10000000000000000001", "1e-999"] {
        assert_fails(write([number], db.open().insert("documents")), &["would round it"]);
    }
    write(["9223372036854775807", "0.1", "-2.50"], db.open().insert("documents")).unwrap();
    assert_eq!(db.sql("SELECT * FROM documents"), "9223372036854775807\n0.1\n-2.5");

    let absent = db.folder.path().join("absent.db");
    assert_fails(read(engine.at(absent.to_str().unwrap()).query::<i64>("SELECT 1")), &["absent.db"]);
    assert!(!absent.exists());
}

pub fn the_types_of_postgres(engine: Engine) {
    let db = Db::new(engine);
    db.sql(
        "DROP SCHEMA IF EXISTS other CASCADE; CREATE SCHEMA other; CREATE TYPE other.mood AS ENUM ('calm');
         CREATE DOMAIN other.code AS varchar(2);
         CREATE TABLE other.rich (id numeric PRIMARY KEY, u uuid, mood other.mood, code other.code, list text[],
             grid numeric(3,1)[], doc jsonb, x real, day date, local timestamp(0), clock time(0), bytes bytea, note text);
         CREATE VIEW other.simple AS SELECT id, code FROM other.rich",
    );
    let record = json!({
        "id": u64::MAX, "u": "67e55044-10b1-426f-9247-bb680e5fe0c8", "mood": "calm", "code": "ab",
        "list": ["a,\"b\\", null, "NULL"], "grid": [[1.5], [2.5]], "doc": "12", "x": 0.1, "day": "1999-12-31",
        "local": "2024-05-17T09:30:00", "clock": "09:30:00", "bytes": null, "note": "a\tb\r\n\\."
    });
    let (insert, upsert) =
        (|| db.open().insert("rich").schema("other"), || db.open().upsert("rich", ["id"]).schema("other"));
    for table in [insert(), upsert()] {
        db.sql("TRUNCATE other.rich");
        write([record.clone()], table).unwrap();
        assert_eq!(
            read(db.open().query::<Value>("SELECT * FROM other.rich -- all")).unwrap(),
            std::slice::from_ref(&record)
        );
    }
    for (field, value) in [
        ("code", json!("abc")),
        ("grid", json!([1.25])),
        ("x", json!(0.123_456_789)),
        ("local", json!("2024-05-17T09:30:00.5Z")),
        ("clock", json!("09:30:00.5")),
        ("note", json!("\0")),
        ("u", json!("no uuid")),
        ("mood", json!("wild")),
    ] {
        for table in [insert(), upsert()] {
            assert_fails(write([json!({"id": 1, field: value})], table), &[field]);
        }
    }

    write([json!({"id": 1, "bytes": [92, 0]})], insert()).unwrap();
    write([json!({"id": "2.0", "code": "a"}), json!({"id": "2.00", "code": "b"})], upsert()).unwrap();
    write([json!([3, "c"])], db.open().insert("simple").schema("other")).unwrap();
    assert_eq!(
        db.sql("SELECT code, bytes FROM other.rich WHERE id < 9 ORDER BY id"),
        "NULL|\\x5c00\nb|NULL\nc|NULL"
    );
    let chosen = db.open().query::<i64>("SELECT id FROM other.rich WHERE code = ANY($1) ORDER BY id DESC");
    assert_eq!(read(chosen.bind(["b", "c"])).unwrap(), [3, 2]);
    assert_fails(write([1], db.open().insert("other.rich")), &[".schema("]);

    db.create("lists", "wide numeric[], x float8[]");
    let lists = || db.open().insert("lists");
    write([(vec![u128::MAX, 1], vec![Some(-1e300), None])], lists()).unwrap();
    assert_eq!(db.sql("SELECT * FROM lists"), format!("{{{},1}}|{{-1e+300,NULL}}", u128::MAX));
    assert_fails(write([(vec![1], vec![Some(f64::NAN)])], lists()), &["field `1`", "JSON has no NaN"]);

    db.create("copied", "n BIGINT, statement TIME DEFAULT statement_timestamp()");
    write(Vec::from_iter(0..250_000), db.open().insert("copied").columns(["n"])).unwrap();
    db.assert_counts_to("copied", 250_000);
    assert_eq!(
        db.sql("SELECT max(c) < 250000 FROM (SELECT count(*) c FROM copied GROUP BY statement) s"),
        "t"
    );
}

pub fn the_types_and_tables_of_mysql(engine: Engine) {
    let db = Db::new(engine);
    db.create(
        "rich",
        "id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, mood ENUM('calm'), bits BIT(9), x FLOAT, stamp timestamp NULL,
         clock time, old VARCHAR(5) CHARACTER SET latin1, price DECIMAL(30,10), fixed DOUBLE(5,1)",
    );
    let record = json!({
        "id": u64::MAX, "mood": "calm", "bits": 511, "x": 0.1, "stamp": "2038-01-19T03:14:07Z", "clock": "-100:00:01",
        "old": "é", "price": "12345678901234567890.0123456789", "fixed": 1.5
    });
    write([json!({"id": 0}), record.clone()], db.open().insert("rich")).unwrap();
    assert_eq!(read(db.open().query::<Value>("SELECT * FROM rich WHERE id <> 0")).unwrap(), [record]);
    assert_eq!(
        db.sql("SELECT id, stamp FROM rich ORDER BY id"),
        "0|NULL\n18446744073709551615|2038-01-19 03:14:07"
    );
    assert_refused(&db, "rich", json!({"id": -1}), "out of range");
    assert_refused(&db, "rich", json!({"bits": 512}), "out of range");
    assert_refused(&db, "rich", json!({"fixed": 1.25}), "rounded");
    assert_refused(&db, "rich", json!({"clock": "00:00:00.5"}), "rounded");
    assert_fails(
        write([Timestamp::from_millis(1500)], db.open().insert("rich").columns(["stamp"])),
        &["rounded"],
    );
    for (field, value) in [("mood", "wild"), ("old", "🦀")] {
        assert_fails(write([json!({"id": 1, field: value})], db.open().insert("rich")), &[field]);
    }

    db.sql("CREATE OR REPLACE TABLE untransacted (n INT) ENGINE = MyISAM");
    assert_fails(write([1], db.open().insert("untransacted")), &["MyISAM"]);
    db.create("two_keys", "a INT PRIMARY KEY, b INT UNIQUE");
    assert_fails(write([json!([1, 2])], db.open().upsert("two_keys", ["a"])), &["unique index `b`"]);
    db.create("numbered", "id INT AUTO_INCREMENT PRIMARY KEY, a INT UNIQUE, b INT");
    write([json!([1, 2]), json!([1, 3])], db.open().upsert("numbered", ["a"])).unwrap();
    assert_eq!(db.sql("SELECT a, b FROM numbered"), "1|3");
    assert_fails(write([1], db.open().create("DO 1; DO nonsense").insert("numbered")), &["nonsense"]);
}
