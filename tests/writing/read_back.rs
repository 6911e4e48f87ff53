//! What is written is read back, whatever the text, the compression and the schedule.

use crate::{Folder, SCHEDULES};
use fastrand::Rng;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fmt::Debug;
use streamflow::prelude::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Note {
    title: String,
    body: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Status {
    Paid,
    Refunded { cents: u8 },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Everything {
    window: Windowed<(i64, String), Option<(u8, Note)>>,
    ratio: Option<f64>,
    tags: Vec<String>,
    status: Status,
    flag: bool,
}

/// Text that a spreadsheet, a quoting rule or a forgiving reader might make something else of.
fn text(random: &mut Rng) -> String {
    let pieces = [
        "title", "body", "value", "NA", "null", "7", "1,5", ",", ";", "|", "\t", "\"", "'", "=", "＝", "+",
        "-", "@", "#", "[", "sep=", "\\", " ", "\r", "\n", "\0", "é", "😀", "\u{FEFF}",
    ];
    (0..random.usize(..4)).map(|_| random.choice(pieces).unwrap()).collect()
}

fn note(random: &mut Rng) -> Note {
    match random.u8(..8) {
        0 => Note { title: "title".to_owned(), body: "body".to_owned() },
        _ => Note { title: text(random), body: text(random) },
    }
}

fn everything(random: &mut Rng) -> Everything {
    let [start, end] = [0; 2].map(|_| Timestamp::from_millis(random.i64(..) >> random.u32(..64)));
    let (key, value) = ((random.i64(..), text(random)), random.bool().then(|| (random.u8(..), note(random))));
    Everything {
        window: Windowed { key, start, end, value },
        ratio: Some(f64::from_bits(random.u64(..))).filter(|ratio| ratio.abs() < 1e200),
        tags: (0..random.u8(..3)).map(|_| text(random)).collect(),
        status: if random.bool() { Status::Paid } else { Status::Refunded { cents: random.u8(..) } },
        flag: random.bool(),
    }
}

fn round_trip<T>(make: fn(&mut Rng) -> T)
where
    T: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send,
{
    let folder = Folder::new();
    for seed in 0..seeds() {
        let random = &mut Rng::with_seed(seed);
        let most = random.choice([2, 5, 100]).unwrap();
        let records: Vec<T> = (0..random.usize(..most)).map(|_| make(random)).collect();
        let extension = random.choice(["", ".gz", if cfg!(feature = "zstd") { ".zst" } else { "" }]).unwrap();
        let [csv, json] = ["csv", "jsonl"].map(|format| folder.at(&format!("out.{format}{extension}")));
        let job = pipeline!({
            let records = source(records.clone());
            records.sink(file(&csv).csv());
            records.sink(file(&json).json())
        });
        random.choice(SCHEDULES).unwrap().run(job).unwrap();
        let (from_csv, from_json) = read::<T>(&csv, &json);
        assert_eq!(from_csv, records, "CSV, seed {seed}");
        assert_eq!(from_json, records, "JSON, seed {seed}");
    }
}

/// `STREAMFLOW_FUZZ=100` makes them a hundred times as many.
fn seeds() -> u64 {
    60 * std::env::var("STREAMFLOW_FUZZ").map_or(1, |factor| factor.parse().unwrap())
}

fn read<T: DeserializeOwned + Send>(csv: &std::path::Path, json: &std::path::Path) -> (Vec<T>, Vec<T>) {
    let (csv, json) = (file(csv).csv::<T>(), file(json).json::<T>());
    pipeline! { (source(csv).collect(), source(json).collect()) }.run().unwrap()
}

#[test]
fn nested_records() {
    round_trip(everything);
}

#[test]
fn rows_that_look_like_gaps_or_headers() {
    round_trip(note);
    round_trip(|random| (random.bool().then(|| random.u8(..)), random.bool().then(|| random.u8(..2))));
}

#[test]
fn lone_text() {
    round_trip(text);
}

#[test]
fn lines() {
    let folder = Folder::new();
    for mut random in (0..seeds()).map(Rng::with_seed) {
        // A line cannot hold a line ending, nor the first start with a byte-order mark.
        let line = |_| text(&mut random).replace(['\n', '\r', '\u{FEFF}'], "");
        let (lines, path) =
            (Vec::from_iter((0..20).map(line)), folder.at(random.choice(["out", "out.gz"]).unwrap()));
        pipeline! { source(&lines).sink(file(&path).lines()) }.run().unwrap();
        assert_eq!(
            pipeline! { source(file(&path).lines()).map(String::from).collect() }.run().unwrap(),
            lines
        );
    }
}
