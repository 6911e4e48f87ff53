//! Many files, and files that have to be decoded, go on from a checkpoint.

use crate::common::assert_mentions;
use crate::common::kills::{Killer, child_threads};
use crate::site::{Site, gzip, numbers, utf_16};
use std::fs;
use std::path::Path;
use std::time::Duration;
use streamflow::prelude::*;
use streamflow::{Error, ErrorKind};

/// Writes the sum of each second, and stops after `stop_at` if there is such a record.
fn sum(folder: &Path, input: &str, threads: usize, stop_at: i64) -> Result<(), Error> {
    let control = std::sync::OnceLock::<streamflow::Control>::new();
    let job = pipeline! {
        source(file(folder.join(input)).json::<i64>())
            .inspect(|&time| control.get().filter(|_| time == stop_at).into_iter().for_each(|job| job.stop()))
            .event_time(|time| *time)
            .watermark(millis(0), Late::Fail)
            .window_all(tumbling(secs(1)))
            .sum(|time| *time)
            .map(|window| window.value)
            .sink(file(folder.join("sums")).lines())
    };
    control.get_or_init(|| job.control());
    job.parallelism(threads).batch_size(64).checkpoint(folder.join("checkpoints"), millis(2)).run()
}

fn home(site: &Site) -> std::path::PathBuf {
    site.checkpoints().parent().unwrap().to_owned()
}

#[track_caller]
fn assert_summed(site: &Site, seconds: i64) {
    let expected = numbers((0..seconds).map(|second| second * 1_000_000 + 499_500));
    assert_eq!(fs::read_to_string(home(site).join("sums")).unwrap(), expected);
}

fn stored(way: i64, text: &str) -> Vec<u8> {
    match way % 3 {
        0 => text.as_bytes().to_vec(),
        1 => gzip(text),
        _ => utf_16(&format!("\u{FEFF}{text}"), u16::to_be_bytes),
    }
}

#[test]
fn a_job_that_is_killed_reads_each_record_of_many_files_once() {
    if let Some(threads) = child_threads() {
        return sum(Path::new("."), "data", threads, -1).unwrap();
    }
    let mut killer = Killer::seeded();
    while !killer.has_done_enough() {
        let site = Site::new();
        for index in 0..80 {
            let start = index / 40 * 50_000;
            let text = numbers((start + index % 40..start + 50_000).step_by(40));
            site.write(&killer.random.u64(..).to_string(), stored(index, &text));
        }
        killer.run_to_the_end(Duration::from_millis(60), |child| _ = child.current_dir(home(&site)), || {});
        assert_summed(&site, 100);
    }
}

#[test]
fn one_decoded_file_goes_on_where_it_was() {
    for way in [1, 2] {
        let site = Site::new();
        site.write("a", stored(way, &numbers(0..250_000)));
        for stop_at in [10, 200_000, -1] {
            assert!(!home(&site).join("sums").exists());
            sum(&home(&site), "data/a", 2, stop_at).unwrap();
        }
        assert_summed(&site, 250);
    }
}

#[test]
fn files_that_have_changed_are_refused_and_finished_ones_may_go() {
    let site = Site::new();
    let put = |index: i64| site.write(&index.to_string(), numbers(index * 20_000..(index + 1) * 20_000));
    (0..3).for_each(put);
    sum(&home(&site), "data", 1, 25_000).unwrap();
    let changes: [(i64, &dyn Fn(), &str); 3] = [
        (0, &|| site.write("0", numbers(1..20_001)), "replaced or edited"),
        (1, &|| site.write("1", "20000\n"), "shorter"),
        (2, &|| site.remove("2"), "gone"),
    ];
    for (index, change, cause) in changes {
        change();
        let error = sum(&home(&site), "data", 1, -1).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Checkpoint, "{error}");
        assert_mentions(error, &[&format!("data/{index}"), cause]);
        put(index);
    }
    site.remove("0");
    put(3);
    fs::rename(site.path(""), home(&site).join("moved")).unwrap();
    sum(&home(&site), "moved", 2, -1).unwrap();
    assert_summed(&site, 80);
}
