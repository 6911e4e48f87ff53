use crate::{LARGE, assert_says, line, read, text, write};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;
use streamflow::prelude::*;
use streamflow_services::s3::{at, block_on, curl, new_folder, put, url};
use streamflow_services::steady;

#[test]
fn a_path_is_a_key_a_folder_or_a_pattern() {
    let (_steady, folder) = (steady(), new_folder());
    for key in
        ["a.txt", "a.txt2", "b[1] é%2F+.txt", "d/c.txt", "d/e/f.log", "d/_SUCCESS", "d/.g.txt", "dd/h.txt"]
    {
        put(&format!("{folder}/{key}"), key);
    }
    put(&format!("{folder}/empty"), "");
    put(&format!("{folder}/no[pattern"), "taken as it stands");
    let found = |path: &str| read(at(&format!("{folder}/{path}")));
    assert_eq!(found("a.txt").unwrap(), ["a.txt"]);
    assert_eq!(found("b[1] é%2F+.txt").unwrap(), ["b[1] é%2F+.txt"]);
    assert_eq!(found("d").unwrap(), ["d/c.txt", "d/e/f.log"]);
    assert_eq!(found("d/").unwrap(), ["d/c.txt", "d/e/f.log"]);
    assert_eq!(found("*.txt").unwrap(), ["a.txt", "b[1] é%2F+.txt"]);
    assert_eq!(found("d*/**/*.txt").unwrap(), ["d/c.txt", "dd/h.txt"]);
    assert_eq!(found("no[pattern").unwrap(), ["taken as it stands"]);
    assert_says(found("no[thing"), &["is not a pattern"]);
    assert!(found("empty").unwrap().is_empty());
    assert_says(found("*.csv"), &[&url(&format!("{folder}/*.csv")), "no file is there or matches"]);
}

#[test]
fn curl_reads_ours_and_we_read_curls() {
    #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    struct Price {
        item: String,
        cents: i64,
    }
    let (_steady, folder) = (steady(), new_folder());
    let options =
        ["--request", "PUT", "--header", "content-type: text/csv", "--data-binary", "item,cents\ntea,250\n"];
    curl(&format!("/{folder}/theirs.csv"), &options);
    let (from, to) = (at(&format!("{folder}/theirs.csv")), at(&format!("{folder}/ours.jsonl")));
    pipeline! { source(from.csv::<Price>()).sink(to.json()) }.run().unwrap();
    assert_eq!(curl(&format!("/{folder}/ours.jsonl"), &[]), "{\"item\":\"tea\",\"cents\":250}\n");

    write(at(&format!("{folder}/large.txt")), LARGE).unwrap();
    assert!(curl(&format!("/{folder}/large.txt"), &[]).into_bytes() == text(0..LARGE));
}

#[test]
fn it_works_inside_an_async_task() {
    let (_steady, key) = (steady(), new_folder() + "/lines.txt.gz");
    let lines = block_on(async { write(at(&key), 500).and_then(|()| read(at(&key))) });
    assert!(lines.unwrap().into_iter().eq((0..500).map(line)));
}

#[test]
fn reading_resumes_within_an_object_unless_that_has_been_replaced() {
    let (_steady, key) = (steady(), new_folder() + "/lines.txt");
    let given = AtomicU32::new(0);
    let run = |folder: &tempfile::TempDir, last: u32| {
        let number = |line: &str| {
            given.fetch_add(1, Relaxed);
            line[..8].parse().ok().filter(|&number: &u32| number != last).ok_or("it was to fail")
        };
        let job = pipeline! { source(at(&key).lines()).try_map(number).collect() };
        job.parallelism(1).batch_size(1000).checkpoint(folder, millis(0)).run()
    };
    let [first, second] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    put(&key, text(0..LARGE));
    assert_says(run(&first, LARGE - 1), &["it was to fail"]);
    assert_says(run(&second, LARGE - 1), &["it was to fail"]);
    given.store(0, Relaxed);
    assert!(run(&first, u32::MAX).unwrap().into_iter().eq(0..LARGE));
    assert!(given.load(Relaxed) < LARGE / 2);
    put(&key, text((0..LARGE).rev()));
    assert_says(run(&second, u32::MAX), &[&url(&key), "it has been replaced"]);
}

#[test]
fn an_object_that_is_replaced_while_it_is_read_is_noticed() {
    let (_steady, key) = (steady(), new_folder() + "/lines.txt");
    put(&key, text(0..4 * LARGE));
    let mut other = Some(text((0..4 * LARGE).rev()));
    let job = pipeline! {
        source(at(&key).lines()).map(str::len).for_each(|_| other.take().into_iter().for_each(|it| put(&key, it)))
    };
    assert_says(job.run(), &[&url(&key), "it has been replaced since it was listed"]);
}

#[test]
fn a_watch_reads_each_content_once() {
    let (_steady, folder) = (steady(), new_folder());
    let (sender, lines) = std::sync::mpsc::channel();
    let inbox = at(&format!("{folder}/*.txt")).watch().list_every(millis(20));
    let job = pipeline!(move || {
        source(inbox.lines()).map(str::to_owned).for_each(|line| sender.send(line).unwrap())
    });
    let job = job.spawn().unwrap();
    for (name, content) in [("b.txt", "first"), ("a.txt", "second"), ("b.txt", "third")] {
        put(&format!("{folder}/{name}"), content);
        assert_eq!(lines.recv_timeout(Duration::from_secs(60)).unwrap(), content);
        put(&format!("{folder}/{name}"), content);
        put(&format!("{folder}/{name}.log"), "not wanted");
    }
    job.stop();
    job.join().unwrap();
    assert_eq!(lines.try_iter().count(), 0);
}

#[cfg(feature = "parquet")]
#[test]
fn columns_are_read_side_by_side() {
    #[derive(Clone, PartialEq, serde::Serialize, serde::Deserialize)]
    struct Row {
        id: u64,
        noise: u64,
        word: String,
    }
    let (_steady, key, mut random) = (steady(), new_folder() + "/rows.parquet", fastrand::Rng::with_seed(1));
    let row = |id| Row { id, noise: random.u64(..), word: (0..40).map(|_| random.alphanumeric()).collect() };
    let rows: Vec<_> = (0..300_000).map(row).collect();
    pipeline! { source(&rows[..]).sink(at(&key).parquet()) }.run().unwrap();
    assert!(pipeline! { source(at(&key).parquet::<Row>()).collect() }.run().unwrap() == rows);
}
