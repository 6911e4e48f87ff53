//! Queries over the user's own types, variables and functions.

use crate::common::assert_mentions;
use serde::{Deserialize, Serialize};
use serde_json::json;
use streamflow::ErrorKind;
use streamflow::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
enum Tier {
    Free,
    Paid,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct Address {
    city: Box<str>,
    floor: Option<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct User {
    id: u64,
    r#type: Tier,
    weight: f32,
    visits: usize,
    home: Option<Address>,
}

fn users() -> Vec<User> {
    let home = |city: &str, floor| Some(Address { city: city.into(), floor });
    vec![
        User { id: u64::MAX, r#type: Tier::Paid, weight: 0.5, visits: 3, home: home("Oslo", Some(200)) },
        User { id: 2, r#type: Tier::Free, weight: 0.5, visits: 0, home: home("Rome", None) },
        User { id: 3, r#type: Tier::Paid, weight: 2.0, visits: 4, home: None },
    ]
}

#[test]
fn nested_optional_and_unsigned_fields_are_columns() {
    let (users, paid) = (users(), Tier::Paid);
    let rows = pipeline! {
        let users = source(&users);
        sql("select id % 10 as digit, visits - 5 as debt, u.home.city, home.floor + 100 as `top floor`, weight * visits
             from users u where \"type\" = :paid and id > -1")
        .collect()
    };
    let expected = json!([
        {"digit": 5, "debt": -2, "city": "Oslo", "top floor": 300, "EXPR$4": 1.5},
        {"digit": 3, "debt": -1, "city": null, "top floor": null, "EXPR$4": 8.0},
    ]);
    assert_eq!(json!(rows.run().unwrap()), expected);
}

#[test]
fn enums_floats_and_nulls_are_keys() {
    let (by_tier, by_weight) = pipeline! {
        let users = source(users());
        (
            sql::<(Tier, u8, Option<String>)>("SELECT type, SUM(visits), MAX(home.city) FROM users GROUP BY type").collect(),
            sql::<(f64, Option<u8>, Tier)>("SELECT weight, home.floor, MIN(type) FROM users GROUP BY weight, home.floor").collect(),
        )
    }
    .run()
    .unwrap();
    assert_eq!(by_tier, [(Tier::Paid, 7, Some("Oslo".into())), (Tier::Free, 0, Some("Rome".into()))]);
    assert_eq!(by_weight, [(0.5, Some(200), Tier::Paid), (0.5, None, Tier::Free), (2.0, None, Tier::Paid)]);
}

#[test]
fn a_star_stands_for_the_record() {
    let users = users();
    let (whole, ranked, paired) = pipeline! {
        let users = source(&users);
        (
            sql::<User>("SELECT * FROM users WHERE home IS NULL").collect(),
            sql("SELECT *, ROW_NUMBER() OVER (PARTITION BY type ORDER BY visits) AS n FROM users QUALIFY n = 2").collect(),
            sql("SELECT * FROM users a LEFT JOIN users b ON a.id = b.visits WHERE a.id < 9").collect(),
        )
    }
    .run()
    .unwrap();
    assert_eq!(whole, users[2..]);
    assert_eq!(
        json!(ranked),
        json!([{"id": 3, "type": "Paid", "weight": 2.0, "visits": 4, "home": null, "n": 2}])
    );
    assert_eq!((ranked[0].visits, ranked[0].n), (4, 2));
    assert_eq!(Vec::from_iter(paired.iter().map(|row| (row.a.id, row.b))), [(2, None), (3, Some(&users[0]))]);
}

#[test]
fn records_that_borrow_are_grouped_joined_and_passed_on() {
    #[derive(Clone, Deserialize)]
    struct Hit<'a> {
        path: &'a str,
        user: Option<&'a str>,
    }
    struct Page<'a> {
        path: &'a str,
    }
    let log = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &log,
        r#"{"path":"/a","user":"ann"} {"path":"/b"} {"path":"/a","user":"bob"}"#.replace(' ', "\n"),
    )
    .unwrap();
    let mut paths = String::new();
    let (counts, names) = pipeline! {
        let hits = source(file(log.path()).json::<Hit<'_>>());
        let people = source([("bob", 2)]);
        sql::<Page<'_>>("SELECT SUBSTRING(path, 2) AS path FROM hits").for_each(|page| paths += page.path);
        (
            sql::<(String, i64)>("SELECT path, COUNT(DISTINCT user) FROM hits GROUP BY path").collect(),
            sql::<(String, i64)>("SELECT path, id FROM hits JOIN people p (name, id) ON user = name").collect(),
        )
    }
    .run()
    .unwrap();
    assert_eq!(
        (paths, counts, names),
        ("aba".into(), vec![("/a".into(), 2), ("/b".into(), 0)], vec![("/a".into(), 2)])
    );
}

#[test]
fn rust_functions_take_what_their_parameters_say() {
    fn initial(text: &str) -> &str {
        &text[..1]
    }
    fn describe(home: Option<&Address>, visits: u8) -> Option<String> {
        home.map(|home| format!("{}{visits}", home.city))
    }
    let (suffix, parse) = (String::from("!"), |text: &str| text.parse::<i8>());
    let rows = pipeline! {
        let users = source(users());
        sql::<(Option<String>, Option<String>, i64)>(
            "SELECT initial(LOWER(home.city)) || :suffix, describe(home, visits), parse(CAST(visits AS STRING)) FROM users"
        )
        .collect()
    };
    let text = |text: &str| Some(text.to_owned());
    assert_eq!(
        rows.run().unwrap(),
        [(text("o!"), text("Oslo3"), 3), (text("r!"), text("Rome0"), 0), (None, None, 4)]
    );
}

#[test]
fn a_row_may_be_wider_than_a_tuple() {
    let rows = pipeline! {
        let numbers = source([(1,), (1,), (2,)]);
        sql("SELECT n, SUM(n), SUM(n + 1), SUM(n + 2), SUM(n + 3), SUM(n + 4), SUM(n + 5), SUM(n + 6), SUM(n + 7),
                    SUM(n + 8), SUM(n + 9), SUM(n + 10), SUM(n + 11), SUM(n + 12) AS last
             FROM numbers t (n) GROUP BY n")
        .collect()
    };
    assert_eq!(
        Vec::from_iter(rows.run().unwrap().iter().map(|row| (row.n, row.column_1, row.last))),
        [(1, 2, 26), (2, 2, 14)]
    );
}

#[test]
fn variables_may_have_no_written_type() {
    let (factor, rate, add) = (2, 0.5, |a: i64, b: i64| a + b);
    let rows = pipeline! {
        let users = source(users());
        sql("SELECT SUM(add(visits * :factor, :factor)) * :rate AS score FROM users GROUP BY id % :factor").collect()
    };
    assert_eq!(Vec::from_iter(rows.run().unwrap().iter().map(|row| row.score)), [9.0, 1.0]);
}

#[test]
fn join_keys_may_have_no_written_type() {
    let rows = pipeline! {
        let names = source([(1, "ann"), (2, "bob")]);
        let scores = source([(2, 0.5)]);
        sql::<(String, Option<f64>)>("SELECT name, x FROM names n (id, name) LEFT JOIN scores s (next, x) ON id + 1 = next")
            .collect()
    };
    assert_eq!(rows.run().unwrap(), [("ann".to_owned(), Some(0.5)), ("bob".to_owned(), None)]);
}

#[test]
fn a_failure_names_the_expression_and_the_record() {
    let run = |pairs: &[(i32, i32)]| {
        pipeline! {
            let pairs = source(pairs);
            sql::<(u8,)>("SELECT a / b FROM pairs t (a, b)").name("ratio").collect()
        }
        .run()
        .unwrap_err()
    };
    assert_mentions(run(&[(1, 1), (1, 0)]), &["\"ratio\"", "record 2", "in `a / b`, division by zero"]);
    assert_eq!(run(&[(i32::MIN, -1)]).kind(), ErrorKind::Overflow);
    assert_mentions(run(&[(-4, 2)]), &["-2 does not fit in `u8`"]);
}

#[test]
fn plain_values_are_a_table_and_text_can_spell_a_time() {
    struct Settings {
        skipped: &'static str,
    }
    let settings = Settings { skipped: "2024-05-18" };
    let rows = pipeline! {
        let days = source(&["2024-05-16", "2024-05-17", "2024-05-18", "2024-05-19"]);
        sql::<(Option<String>, Option<i64>)>("
            SELECT FROM_UNIXTIME(UNIX_TIMESTAMP(day) + 3_600), DAYOFMONTH(TO_DATE(day)) * 1_000 FROM days t (day)
            WHERE '2024-05-16 12:00:00' < TO_TIMESTAMP(day) AND day < '2024-05-19' AND day <> :settings.skipped")
        .collect()
    };
    assert_eq!(rows.run().unwrap(), [(Some("2024-05-17 01:00:00".to_owned()), Some(17_000))]);
}

#[test]
fn collect_sorts_and_divides_only_the_final_rows() {
    let (ratios, kinds) = pipeline! {
        let pairs = source([(1, 0), (2, 5), (1, 4), (3, 1), (1, 0)]);
        (
            sql::<(i32, i32)>("SELECT k, 100 / SUM(v) FROM pairs t (k, v) GROUP BY k ORDER BY 1 DESC").collect(),
            sql::<(i32,)>("SELECT DISTINCT -t.v FROM pairs t (k, v) ORDER BY -t.v").collect(),
        )
    }
    .run()
    .unwrap();
    assert_eq!((ratios, kinds), (vec![(3, 100), (2, 20), (1, 25)], vec![(-5,), (-4,), (-1,), (0,)]));
}
