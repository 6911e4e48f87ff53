//! Output that is partitioned by key or time.

use crate::common::assert_mentions;
use crate::{Folder, gunzip};
use std::collections::BTreeSet;
use std::fs;
use streamflow::connector::{Partitioned, Place};
use streamflow::prelude::*;
use streamflow::{Error, ErrorKind};

fn write<T: Send>(records: Vec<T>, sink: impl Sink<T>) -> Result<(), Error> {
    pipeline! { source(records).sink(sink) }.run()
}

#[test]
fn any_key_gets_a_folder_of_its_own_inside_the_output() {
    let (folder, long) = (Folder::new(), "x".repeat(100_000));
    let keys = [
        "a",
        "",
        ".",
        "..",
        "../..",
        "/",
        "/tmp/a",
        "a/",
        "a/..",
        "a\\b",
        "\0",
        "%2F",
        "NUL",
        "k.txt",
        &long,
        &long[1..],
    ];
    write(keys.into_iter().zip(0..).collect(), file(folder.at("out/k.txt")).partitioned().lines()).unwrap();
    let files = folder.files();
    assert!(files.keys().all(|name| matches!(name.split('/').collect::<Vec<_>>()[..], ["out", _, "k.txt"])));
    let expected = (0..keys.len()).map(|n| format!("{n}\n").into_bytes());
    assert_eq!(BTreeSet::from_iter(files.into_values()), expected.collect());
}

#[test]
fn times_and_names_spell_the_levels() {
    let time = |text: &str| text.parse::<Timestamp>().unwrap();
    let names = |options: fn(Place<Partitioned>) -> Place<Partitioned>| {
        let folder = Folder::new();
        let records =
            vec![((Some("FR"), time("2025-01-01T03:00:00Z")), 1), ((None, time("2025-01-01T23:59:59Z")), 2)];
        write(records, options(file(folder.at("n.csv")).partitioned()).csv()).map(|()| folder.names())
    };
    assert_eq!(names(|place| place).unwrap(), ["@none/2025-01-01/n.csv", "FR/2025-01-01/n.csv"]);
    assert_eq!(
        names(|place| place.time_zone("America/New_York").time_format("%Y/%m/%d")).unwrap(),
        ["@none/2025/01/01/n.csv", "FR/2024/12/31/n.csv"]
    );
    assert_eq!(
        names(|place| place.key_names(["country", "day"])).unwrap()[0],
        "country=FR/day=2025-01-01/n.csv"
    );
    let wrong: [fn(Place<Partitioned>) -> _; 5] = [
        |place| place.time_format("../%Y"),
        |place| place.time_format("/%Y"),
        |place| place.time_format("%S%.f"),
        |place| place.time_format("%"),
        |place| place.time_zone("Mars"),
    ];
    assert_eq!(wrong.map(|options| names(options).unwrap_err().kind()), [ErrorKind::Setup; 5]);
}

#[cfg(unix)]
#[test]
fn a_link_does_not_lead_a_key_out_and_a_failed_job_leaves_nothing() {
    let (folder, outside) = (Folder::new(), Folder::new());
    std::os::unix::fs::symlink(outside.at(""), folder.at("b")).unwrap();
    let records = vec![(("a", 1), 1), (("b", 1), 2)];
    let error = write(records, file(folder.at("n.txt")).partitioned().lines()).unwrap_err();
    assert_mentions(error, &["in the folder b/1", "it is a link"]);
    assert_eq!([folder, outside].map(|it| fs::read_dir(it.at("")).unwrap().count()), [1, 0]);
}

#[cfg(target_os = "linux")]
#[test]
fn an_endless_job_keeps_few_files_open_however_many_keys_it_has() {
    for has_checkpoints in [false, true] {
        let (folder, checkpoints, numbers) = (Folder::new(), Folder::new(), input::<u32>().replayable());
        let open_files = || {
            let targets = fs::read_dir("/proc/self/fd").unwrap().flat_map(|it| fs::read_link(it?.path()));
            targets.filter(|target| target.starts_with(folder.at(""))).count()
        };
        let job = pipeline! { source(numbers).map(|n| (n % 200, n)).sink(file(folder.at("n.csv.gz")).partitioned().csv()) };
        let mut job = match has_checkpoints {
            true => job.checkpoint(checkpoints.at("job"), hours(1)).open().unwrap().boxed(),
            false => job.open().unwrap().boxed(),
        };
        for round in 0..2 {
            (round * 200..(round + 1) * 200).for_each(|n| job.push(n).unwrap());
            if has_checkpoints {
                job.checkpoint_now().unwrap();
            }
            assert!(open_files() <= 32);
        }
        job.finish().unwrap();
        let files = folder.files();
        assert_eq!(
            (files.len(), gunzip(&files["7/n-0000000000.csv.gz"])),
            (200, "value\n7\n207\n".to_owned())
        );
    }
}

#[test]
fn a_key_that_comes_back_after_it_was_forgotten_gets_a_new_part() {
    let (folder, pairs) = (Folder::new(), input::<(char, u8)>());
    let sink = file(folder.at("n.txt")).partitioned().roll_every(millis(5)).lines();
    let mut job = pipeline! { source(pairs).sink(sink) }.open().unwrap();
    for pair in [('a', 1), ('b', 2), ('a', 3)] {
        job.push(pair).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    assert_eq!(["a/n-0000000000.txt", "a/n-0000000001.txt"].map(|name| folder.text(name)), ["1\n", "3\n"]);
}

#[test]
fn more_than_fits_in_memory_reaches_each_folder_in_order() {
    let (folder, padding) = (Folder::new(), "x".repeat(4000));
    let records = (0..5000).map(|n| (n % 100, format!("{n}{padding}"))).collect();
    write(records, file(folder.at("n.txt")).partitioned().lines()).unwrap();
    for key in 0..100 {
        let expected: String = (key..5000).step_by(100).map(|n| format!("{n}{padding}\n")).collect();
        assert!(folder.text(&format!("{key}/n.txt")) == expected);
    }
}
