//! What a table cannot hold is an error that names it, and nothing is written.

use crate::engine::{Db, Engine};
use crate::{assert_fails, write};
use serde_json::{Value, json};
use streamflow::prelude::*;

/// Checks that `record`, which has one field, is refused for the given reason.
#[track_caller]
pub fn assert_refused(db: &Db, table: &str, record: Value, reason: &str) {
    let field = format!("`{}`", record.as_object().unwrap().keys().next().unwrap());
    assert_fails(write([record], db.open().insert(table)), &[&field, reason]);
}

pub fn a_value_that_does_not_fit_is_named(engine: Engine) {
    let db = Db::new(engine);
    db.create("narrow", "n BIGINT, x DOUBLE PRECISION, word VARCHAR(3), small SMALLINT, price DECIMAL(4,2), day DATE, must INT NOT NULL DEFAULT 0");
    let mut cases = vec![
        (json!({"n": 1.5}), "rounded"),
        (json!({"n": u64::MAX}), "out of range"),
        (json!({"n": 1e19}), "out of range"),
        (json!({"n": "007"}), "another type"),
        (json!({"x": (1_i64 << 53) + 1}), "rounded"),
        (json!({"must": null}), "needs a value"),
        (json!({"price": "007"}), ""),
    ];
    if engine != Engine::Sqlite {
        cases.pop();
        cases.extend([
            (json!({"word": "abcd"}), "too long"),
            (json!({"word": "abc "}), "too long"),
            (json!({"small": 32_768}), "out of range"),
            (json!({"price": 0.125}), "rounded"),
            (json!({"price": 100}), "out of range"),
            (json!({"day": "2024-05-17T09:30:00Z"}), "rounded"),
            (json!({"day": "2024-02-30"}), "not a time"),
        ]);
    }
    cases.into_iter().for_each(|(record, reason)| assert_refused(&db, "narrow", record, reason));
    assert_eq!(db.sql("SELECT count(*) FROM narrow"), "0");

    let edges =
        json!({"n": 2.0, "x": 3, "word": "äöü", "small": -32_768, "price": 99.99, "day": "2024-02-29"});
    write([edges], db.open().insert("narrow")).unwrap();
    assert_eq!(
        db.sql("SELECT n, word, small, price, day FROM narrow WHERE x = 3"),
        "2|äöü|-32768|99.99|2024-02-29"
    );
}

pub fn a_record_that_does_not_fit_is_named(engine: Engine) {
    let db = Db::new(engine);
    db.create("plain", "a INT UNIQUE, b INT, twice INT GENERATED ALWAYS AS (a * 2) STORED");
    let (insert, upsert) = (|| db.open().insert("plain"), |key: &str| db.open().upsert("plain", [key]));
    assert_fails(
        write([json!({"a": 1}), json!({"c": 1})], insert()),
        &["record 2", "`c` has no column", "`a`, `b`", ".columns("],
    );
    assert_fails(write([json!({"c": null})], insert()), &["`c` has no column"]);
    assert_fails(write([json!({"twice": 2})], insert()), &["`twice`", "only the database"]);
    assert_fails(write([json!({"a": 1, "A": 2})], insert()), &["both for the column `a`"]);
    assert_fails(write([json!([1])], insert()), &["by position", ".columns("]);
    assert_fails(write([json!([1, 2, 3])], insert()), &["by position"]);
    assert_fails(write([json!({})], insert()), &["no fields"]);
    assert_fails(write([json!([1])], insert().columns(["z"])), &["no column `z`"]);
    assert_fails(write([json!({"b": 1})], upsert("a")), &["no field for `a`"]);
    assert_fails(write([json!({"a": null})], upsert("a")), &["`a`", "needs a value"]);
    assert_fails(write(Vec::<Value>::new(), upsert("b")), &["the table `plain`", "upsert"]);
    assert_fails(
        write([json!(1)], db.open().create("CREATE TABLE plain (a INT)").insert("plain")),
        &["`.create(..)` failed"],
    );
    assert_fails(write([json!([1])], db.open().insert("absent")), &["`absent`", "no such table"]);
    assert_eq!(db.sql("SELECT count(*) FROM plain"), "0");
}

pub fn a_refused_row_poisons_no_checkpoint(engine: Engine) {
    let db = Db::new(engine);
    db.create("checked", "n BIGINT, CONSTRAINT not_negative CHECK (n >= 0)");
    let run = |is_mended: bool| {
        let job = pipeline! { source([0, 1, -1, 2]).filter(|&n| n >= 0 || !is_mended).sink(db.open().insert("checked")) };
        job.batch_size(1).checkpoint(db.folder.path().join("checkpoints"), millis(0)).run()
    };
    assert_fails(run(false), &["not_negative"]);
    run(true).unwrap();
    db.assert_counts_to("checked", 3);
}
