//! Files of other programs, and files that are damaged.

use crate::{assert_says, read, write_at};
use parquet::file::metadata::ParquetMetaDataReader;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use streamflow::prelude::*;

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/parquet/samples").join(name)
}

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

#[derive(Debug, PartialEq, Deserialize)]
struct Order {
    customer: String,
    order_id: u64,
    price: Option<f64>,
    placed_at: Option<Timestamp>,
    day: Option<Timestamp>,
    #[serde(default)]
    items: Vec<Item>,
    address: Option<Address>,
    absent: Option<u8>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Item {
    count: i8,
    sku: String,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Address {
    city: Option<String>,
}

fn orders() -> [Order; 3] {
    let order = |order_id, customer: &str| Order {
        customer: customer.to_owned(),
        order_id,
        price: None,
        placed_at: None,
        day: None,
        items: Vec::new(),
        address: None,
        absent: None,
    };
    [
        Order {
            price: Some(19.99),
            placed_at: Some(time("2024-02-29T12:00:00.123Z")),
            day: Some(time("2024-02-29T00:00:00Z")),
            items: vec![Item { count: 2, sku: "a".into() }, Item { count: -1, sku: "b".into() }],
            address: Some(Address { city: Some("Oslo".into()) }),
            ..order(1, "ann")
        },
        Order {
            price: Some(-0.05),
            placed_at: Some(Timestamp::from_millis(-1)),
            day: Some(time("1969-12-31T00:00:00Z")),
            ..order(2, "a name of more than twelve bytes: é")
        },
        Order { address: Some(Address { city: None }), ..order(3, "ann") },
    ]
}

#[test]
fn every_writer_and_codec_gives_the_same_records() {
    let found = read::<Order>(sample("orders")).unwrap();
    assert_eq!(found.len(), 30);
    found.chunks(3).for_each(|file| assert_eq!(file, orders()));
}

#[test]
fn values_become_the_types_that_can_hold_them() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Count {
        count: u8,
    }
    #[derive(Debug, PartialEq, Deserialize)]
    struct Types {
        big: u128,
        tiny: f32,
        whole: u8,
        exact: String,
        count: i8,
        clock: String,
        id: String,
        tags: BTreeMap<String, u8>,
        blob: Vec<u8>,
        seconds: Timestamp,
        zoned: String,
        value: Count,
    }
    let expected = Types {
        big: u64::MAX.into(),
        tiny: -128.0,
        whole: 3,
        exact: "12345678901234567890.123".into(),
        count: 42,
        clock: "01:02:03.5".into(),
        id: "123e4567-e89b-12d3-a456-426614174000".into(),
        tags: [("a".into(), 1)].into(),
        blob: b"hi".into(),
        seconds: time("2024-01-31T10:00:00Z"),
        zoned: "2024-01-31T10:00:00Z".into(),
        value: Count { count: 7 },
    };
    assert_eq!(read::<Types>(sample("types.parquet")).unwrap(), [expected]);
    let far = read::<Timestamp>(sample("int96.parquet")).unwrap();
    assert_eq!(far, [-62_135_596_800_000, 253_402_214_400_000].map(Timestamp::from_millis));
    assert_eq!(read::<String>(sample("int96.parquet")).unwrap()[1], "9999-12-31T00:00:00Z");
    assert_says(read::<i64>(sample("int96.parquet")).unwrap_err(), &["int96.parquet, row 1", "`Timestamp`"]);
    assert_says(read::<Value>(sample("types.parquet")).unwrap_err(), &["row 1, field `blob`"]);
    let any = read::<Value>(sample("misfits.parquet")).unwrap();
    assert_eq!(any[2], json!({"id": null, "items": []}));
}

#[test]
fn flattened_structs_and_maps_take_their_columns() {
    #[derive(Deserialize)]
    struct Placed {
        order_id: u8,
        placed_at: Option<Timestamp>,
        price: Option<f64>,
    }
    #[derive(Deserialize)]
    struct Flat {
        #[serde(flatten)]
        placed: Placed,
    }
    let found = read::<Flat>(sample("orders")).unwrap();
    assert_eq!(found.len(), 30);
    for (Flat { placed }, order) in found.into_iter().zip(orders().iter().cycle()) {
        let expected = (order.order_id, order.placed_at, order.price);
        assert_eq!((placed.order_id.into(), placed.placed_at, placed.price), expected);
    }
    let (folder, entry) = (tempfile::tempdir().unwrap(), |key: &str| BTreeMap::from([(key.to_owned(), 1u8)]));
    let (path, maps) = (folder.path().join("maps.parquet"), [entry("a"), entry("b")]);
    write_at(&maps, &path, (1, 10)).unwrap();
    assert_eq!(read::<BTreeMap<String, u8>>(&path).unwrap(), maps);
}

#[test]
fn the_keys_in_the_names_of_folders_are_columns() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Keyed {
        id: u8,
        city: Option<String>,
        year: u16,
    }
    let expected = [
        Keyed { id: 1, city: Some("São/Paulo".into()), year: 2023 },
        Keyed { id: 2, city: None, year: 2024 },
    ];
    assert_eq!(read::<Keyed>(sample("keyed")).unwrap(), expected);
}

#[test]
fn a_row_that_does_not_fit_is_a_bad_record() {
    #[derive(Deserialize)]
    struct Row<'a> {
        id: u8,
        items: Vec<Count>,
        note: Option<&'a str>,
    }
    #[derive(Deserialize)]
    struct Count {
        count: u8,
    }
    let job = pipeline! {
        let (rows, bad) = source(file(sample("misfits.parquet")).parquet::<Row<'_>>()).with_errors();
        (rows.map(|row| (row.id, row.items[0].count, row.note.is_some())).collect(), bad.collect())
    };
    let (rows, bad): (Vec<_>, Vec<_>) = job.run().unwrap();
    assert_eq!((rows, bad.len()), (vec![(1, 1, false)], 3));
    assert_says(&bad[0], &["misfits.parquet, row 2, field `id`: ", "300", "u8"]);
    assert_says(&bad[1], &["row 3, field `id`: it is null"]);
    assert_says(&bad[2], &["row 4, field `items[1].count`: ", "-1"]);
    assert_eq!(bad[0].bytes(), br#"{"id":300,"items":[]}"#);
    assert_says(read::<Order>(sample("int96.parquet")).unwrap_err(), &["no column matches", "\"time\""]);
    assert_says(
        read::<Order>(sample("misfits.parquet")).unwrap_err(),
        &["row 1", "no column for the field `sku`"],
    );
}

#[test]
fn a_misspelled_column_is_not_taken_for_a_missing_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("typo.parquet");
    write_at(&[json!({"customer": "ann", "order_id": 1, "prices": 2.5})], &path, (1, 1)).unwrap();
    assert_says(read::<Order>(&path).unwrap_err(), &["typo.parquet", "`price`", "\"prices\""]);
}

#[test]
fn only_the_columns_of_the_record_are_read() {
    let (folder, original) = (tempfile::tempdir().unwrap(), sample("orders/pyarrow-v2.parquet"));
    let footer = ParquetMetaDataReader::new().parse_and_finish(&fs::File::open(&original).unwrap()).unwrap();
    let (path, mut bytes) = (folder.path().join("holes.parquet"), fs::read(original).unwrap());
    for chunk in footer.row_groups().iter().flat_map(|group| group.columns()) {
        if ["unread", "zip"].iter().any(|name| chunk.column_path().string().ends_with(name)) {
            let (start, length) = chunk.byte_range();
            bytes[start as usize..][..length as usize].fill(0xFF);
        }
    }
    fs::write(&path, bytes).unwrap();
    assert_eq!(read::<Order>(&path).unwrap(), orders());
    assert_says(read::<Value>(&path).unwrap_err(), &["holes.parquet", "column `unread`", "rows 1 to 2"]);
}

#[test]
fn damage_is_an_error_that_names_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("damaged.parquet");
    let attempt = |bytes: &[u8]| fs::write(&path, bytes).map(|()| read::<Order>(&path)).unwrap();
    assert_says(attempt(b"").unwrap_err(), &["damaged.parquet", "empty"]);
    assert_says(attempt(b"id,name\n1,ann\n").unwrap_err(), &["not a Parquet file"]);
    let mut random = fastrand::Rng::with_seed(crate::kills::setting("SEED").unwrap_or(1));
    for entry in fs::read_dir(sample("orders")).unwrap() {
        let whole = fs::read(entry.unwrap().path()).unwrap();
        assert_says(attempt(&whole[..random.usize(4..whole.len())]).unwrap_err(), &["truncated"]);
        for _ in 0..crate::kills::setting("CASES").unwrap_or(100) {
            let mut bytes = whole.clone();
            (0..random.u8(1..4)).for_each(|_| bytes[random.usize(..whole.len())] = random.u8(..));
            // Without checksums, a changed value is still a value.
            match attempt(&bytes) {
                Ok(orders) => assert_eq!(orders.len(), 3),
                Err(error) => {
                    assert_ne!(error.kind(), streamflow::ErrorKind::Panic, "{error}");
                    assert_says(error, &["damaged.parquet"]);
                }
            }
        }
    }
}

#[test]
#[cfg(unix)]
fn a_place_that_cannot_seek_is_refused() {
    assert_says(read::<Order>("/dev/null").unwrap_err(), &["/dev/null", "cannot seek"]);
}

#[test]
fn each_file_has_a_watermark_of_its_own() {
    let folder = tempfile::tempdir().unwrap();
    // More overlap in time than stay open, and their names are against the order of their starts.
    for index in 0..40 {
        let times: Vec<i64> = (0..500).map(|row| (40 - index) * 10 + row * 2).collect();
        write_at(&times, &folder.path().join(format!("{index:02}.parquet")), (1, 1000)).unwrap();
    }
    for (threads, batch) in [(1, 1000), (3, 7)] {
        let job = pipeline! {
            source(files(folder.path().join("*.parquet")).parquet::<i64>())
                .event_time(|time| *time)
                .watermark(millis(0), Late::Fail)
                .window_all(tumbling(millis(100)))
                .count()
                .map(|window| window.value)
                .collect()
        };
        let counts: Vec<u64> = job.parallelism(threads).batch_size(batch).run().unwrap();
        assert_eq!((counts.len(), counts[5], counts.iter().sum()), (14, 2000, 20_000));
    }
}
