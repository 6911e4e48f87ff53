//! What we write, we and others read back.

use crate::{assert_says, read, read_at, write_at};
use fastrand::Rng;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::{env, fs};
use streamflow::prelude::*;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Record {
    id: u64,
    small: (i8, u16, bool),
    text: String,
    time: Option<Timestamp>,
    wide: Option<i128>,
    ratio: Option<f32>,
    state: Option<State>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<u8>,
    place: Option<Place>,
    visits: Vec<Option<Place>>,
    tags: BTreeMap<i32, Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Place {
    height: f64,
    times: Option<Vec<Timestamp>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum State {
    Open,
    Closed { by: String },
}

/// Makes values, and leaves out more of those that can be left out the lower its `richness` is.
struct Maker {
    random: Rng,
    richness: u8,
}

impl Maker {
    fn maybe<T>(&mut self, needs: u8, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (self.richness >= needs && self.random.bool()).then(|| make(self))
    }

    fn some<T, C: FromIterator<T>>(&mut self, needs: u8, mut make: impl FnMut(&mut Self) -> T) -> C {
        (0..3).filter_map(|_| self.maybe(needs, &mut make)).collect()
    }

    fn text(&mut self) -> String {
        (0..self.random.usize(..9)).map(|_| self.random.char(..)).collect()
    }

    fn time(&mut self) -> Timestamp {
        Timestamp::from_millis(self.random.i64(..) >> self.random.u32(..64))
    }

    fn place(&mut self) -> Place {
        Place { height: self.random.f64(), times: self.maybe(2, |it| it.some(3, Self::time)) }
    }

    fn record(&mut self) -> Record {
        Record {
            id: self.random.u64(..),
            small: (self.random.i8(..), self.random.u16(..), self.random.bool()),
            text: self.text(),
            time: self.maybe(1, Self::time),
            wide: self.maybe(2, |it| it.random.i128(..) >> 2),
            ratio: self.maybe(3, |it| it.random.f32()),
            state: self.maybe(1, |it| it.maybe(2, Self::text).map_or(State::Open, |by| State::Closed { by })),
            skipped: self.some(2, |it| it.random.u8(..)),
            place: self.maybe(1, Self::place),
            visits: self.some(1, |it| it.maybe(2, Self::place)),
            tags: self.some(2, |it| (it.random.i32(..), it.some(3, Self::text))),
        }
    }
}

fn footer(path: &Path) -> ParquetMetaData {
    ParquetMetaDataReader::new().parse_and_finish(&fs::File::open(path).unwrap()).unwrap()
}

fn columns(path: &Path) -> Vec<String> {
    let schema = footer(path).file_metadata().schema_descr_ptr();
    schema.columns().iter().map(|it| format!("{} {}", it.path().string(), it.physical_type())).collect()
}

fn contents(folder: &Path) -> BTreeMap<std::ffi::OsString, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap())).collect()
}

/// Small parts have small row groups, so most columns get their types after some have been written.
#[test]
fn whatever_is_written_reads_back_and_has_the_same_bytes_at_any_pace() {
    for seed in 0..crate::kills::setting("CASES").unwrap_or(12) {
        let mut maker = Maker { random: Rng::with_seed(seed), richness: 0 };
        let mut records = Vec::new();
        for richness in 0..maker.random.u8(1..=4) {
            maker.richness = richness;
            records.extend((0..maker.random.usize(1..600)).map(|_| maker.record()));
        }
        let part_size = maker.random.u64(1..200_000);
        let mut pace = || (maker.random.usize(1..=4), 1 << maker.random.u32(..12));
        let folders = [(); 2].map(|()| {
            let (folder, (threads, batch)) = (tempfile::tempdir().unwrap(), pace());
            let parts = file(folder.path().join("out.parquet")).roll_at_size(part_size).parquet();
            pipeline! { source(&records).sink(parts) }.parallelism(threads).batch_size(batch).run().unwrap();
            assert!(read_at::<Record>(folder.path(), pace()).unwrap() == records, "seed {seed}");
            contents(folder.path())
        });
        assert!(folders[0] == folders[1], "seed {seed}");
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Sparse {
    id: u32,
    note: Option<String>,
    places: Vec<Place>,
}

/// Enough for three row groups, of which only the last shows all types.
fn sparse() -> Vec<Sparse> {
    let place = || Place { height: 0.5, times: None };
    let late = |id| (id == 270_000).then_some(id);
    let record = |id| Sparse {
        id,
        note: late(id).map(|id| id.to_string()),
        places: Vec::from_iter(late(id).map(|_| place())),
    };
    (0..270_010).map(record).collect()
}

#[test]
fn row_groups_are_encoded_and_decoded_on_other_threads() {
    let (folder, records) = (tempfile::tempdir().unwrap(), sparse());
    let paths = [1, 3].map(|threads| {
        let path = folder.path().join(format!("{threads}.parquet"));
        write_at(&records, &path, (threads, 5000)).map(|()| path).unwrap()
    });
    assert!(fs::read(&paths[0]).unwrap() == fs::read(&paths[1]).unwrap());
    assert_eq!(footer(&paths[0]).num_row_groups(), 3);
    assert!(read_at::<Sparse>(&paths[0], (3, 3000)).unwrap() == records);
}

#[test]
fn results_have_their_columns_even_when_there_are_none() {
    let folder = tempfile::tempdir().unwrap();
    let [windows, totals] = ["windows", "totals"].map(|name| folder.path().join(name));
    for times in [vec![], vec![1i64, 2, 12]] {
        let job = pipeline! {
            let times = source(times.clone()).event_time(|time| *time).watermark(millis(0), Late::Fail);
            times.window_all(tumbling(millis(10))).count().sink(file(&windows).parquet());
            times.map(|time| (time.to_string(), None::<f64>)).sink(file(&totals).parquet())
        };
        job.run().unwrap();
        assert_eq!(columns(&windows), ["start INT64", "end INT64", "value INT64"]);
        assert_eq!(columns(&totals), ["key BYTE_ARRAY", "value DOUBLE"]);
        let counts = read::<Windowed<(), u64>>(&windows).unwrap();
        assert_eq!(counts.iter().map(|window| window.value).sum::<u64>(), times.len() as u64);
    }
    assert_eq!(read::<Value>(&windows).unwrap()[1]["start"], "1970-01-01T00:00:00.01Z");
}

#[test]
fn partitions_read_back_with_their_keys() {
    let folder = tempfile::tempdir().unwrap();
    let table = file(folder.path().join("part.parquet")).partitioned().key_names(["note"]).parquet();
    let records = vec![("a/b", json!({"id": 1, "places": []})), ("", json!({"places": [], "id": 2}))];
    pipeline! { source(records).sink(table) }.run().unwrap();
    let record = |id, note: &str| Sparse { id, note: Some(note.to_owned()), places: Vec::new() };
    assert_eq!(read::<Sparse>(folder.path()).unwrap(), [record(2, ""), record(1, "a/b")]);
}

#[test]
fn what_a_file_cannot_hold_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let write = |records: &[Value], name| write_at(records, &folder.path().join(name), (1, 10)).unwrap_err();
    assert_says(
        write(&[json!({"a": [1]}), json!({"a": ["x"]})], "mixed"),
        &["mixed", "column `a.element`", "one type"],
    );
    assert_says(write(&[json!(1)], "out.parquet.gz"), &["out.parquet.gz", "compressed inside"]);
    assert!(contents(folder.path()).is_empty());
}

#[test]
#[ignore = "needs the packages of peers.py, in the Python that `PYTHON` names"]
fn other_programs_read_what_we_write() {
    fn save<T: Serialize + Sync>(folder: &Path, name: &str, records: &[T], expected: &impl Serialize) {
        write_at(records, &folder.join(format!("{name}.parquet")), (2, 1000)).unwrap();
        fs::write(folder.join(format!("{name}.json")), serde_json::to_vec(expected).unwrap()).unwrap();
    }
    let (folder, sparse) = (tempfile::tempdir().unwrap(), sparse());
    save(folder.path(), "sparse", &sparse, &sparse);
    save(folder.path(), "empty", &sparse[..0], &json!([]));
    let record = Record {
        id: u64::MAX,
        small: (-1, 65_535, true),
        text: "é".into(),
        time: Some(Timestamp::from_millis(-1500)),
        wide: Some(-7),
        ratio: Some(0.5),
        state: Some(State::Open),
        skipped: vec![1],
        place: Some(Place { height: 2.5, times: Some(vec![Timestamp::from_millis(3)]) }),
        visits: vec![None, Some(Place { height: 1.0, times: None })],
        tags: [(1, vec!["a".into()])].into(),
    };
    let expected = json!([{
        "id": u64::MAX, "small": {"0": -1, "1": 65_535, "2": true}, "text": "é", "time": -1500, "wide": -7,
        "ratio": 0.5, "state": "Open", "skipped": [1], "place": {"height": 2.5, "times": [3]},
        "visits": [null, {"height": 1.0, "times": null}], "tags": {"1": ["a"]},
    }]);
    save(folder.path(), "types", &[record], &expected);
    let mut python = Command::new(env::var("PYTHON").unwrap_or("python3".into()));
    python
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/parquet/peers.py"))
        .arg("check")
        .arg(folder.path());
    assert!(python.status().unwrap().success());
}
