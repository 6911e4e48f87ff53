//! What many files, archives and a long stream cost: `cargo bench --bench files -- [many] [archives] [stream]`.
//!
//! `stream` pipes 10 GB of JSON into a child process. Peaks of memory are those that Linux reports.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};
use streamflow::prelude::*;

#[derive(serde::Deserialize)]
struct Event<'a> {
    time: i64,
    user: &'a str,
}

fn events(times: impl Iterator<Item = i64>) -> String {
    times
        .map(|time| {
            format!(
                "{{\"time\":{time},\"user\":\"user-{}\",\"page\":\"/items/{}\"}}\n",
                time % 100,
                time % 7919
            )
        })
        .collect()
}

/// The best of three runs, in milliseconds. Each has to count `records`.
fn best(records: i64, mut run: impl FnMut() -> u64) -> f64 {
    let time = |_| {
        let start = Instant::now();
        assert_eq!(run(), records as u64);
        start.elapsed().as_secs_f64() * 1e3
    };
    (0..3).map(time).fold(f64::MAX, f64::min)
}

fn count(folder: &Path, threads: usize) -> u64 {
    let job = pipeline! { source(file(folder).json::<Event>()).at_end().count().collect() };
    job.parallelism(threads).run().unwrap()[0]
}

fn count_in_windows(folder: &Path) -> u64 {
    let mut total = 0;
    let job = pipeline! {
        source(file(folder).json::<Event>())
            .event_time(|event| event.time)
            .watermark(millis(0), Late::Fail)
            .key_by(|event| event.user)
            .window(tumbling(secs(10)))
            .count()
            .for_each(|window| total += window.value)
    };
    job.parallelism(2).run().unwrap();
    total
}

/// Files of 40 records, whose names are in no order.
fn many() {
    for files in [1_000, 10_000, 40_000] {
        let folder = tempfile::tempdir().unwrap();
        for index in 0..files {
            let name = (index * 7919 % files).to_string();
            fs::write(folder.path().join(name), events(index * 40..(index + 1) * 40)).unwrap();
        }
        let plain = best(files * 40, || count(folder.path(), 2));
        let timed = best(files * 40, || count_in_windows(folder.path()));
        println!("{files} files: {plain:.0} ms, or {timed:.0} ms with a watermark; peak {}", peak());
    }
}

fn archives() {
    const RECORDS: i64 = 2_000_000;
    for files in [1, 8] {
        let (folder, size) = (tempfile::tempdir().unwrap(), RECORDS / files);
        for index in 0..files {
            let file = fs::File::create(folder.path().join(format!("{index}.gz"))).unwrap();
            let mut encoder = flate2::write::GzEncoder::new(file, flate2::Compression::default());
            encoder.write_all(events(index * size..(index + 1) * size).as_bytes()).unwrap();
            encoder.finish().unwrap();
        }
        let [one, two] = [1, 2].map(|threads| best(RECORDS, || count(folder.path(), threads)));
        println!("{files} gzip files: {one:.0} ms on one thread, {two:.0} ms on two");
    }
}

fn stream() {
    let mut child =
        Command::new(env::current_exe().unwrap()).arg("count-input").stdin(Stdio::piped()).spawn().unwrap();
    let (mut pipe, text, start) = (child.stdin.take().unwrap(), events(0..20_000), Instant::now());
    let repeats = 10_000_000_000_usize.div_ceil(text.len());
    (0..repeats).for_each(|_| pipe.write_all(text.as_bytes()).unwrap());
    drop(pipe);
    assert!(child.wait().unwrap().success());
    println!(
        "{} records and {} bytes were piped in {:.1?}",
        repeats * 20_000,
        repeats * text.len(),
        start.elapsed()
    );
}

fn count_input() {
    let job =
        pipeline! { source(stdin().json::<Event>()).key_by(|event| event.user).at_end().count().collect() };
    let records: u64 = job.parallelism(2).run().unwrap().iter().map(|(_, count)| count).sum();
    println!("{records} records were counted; peak {}", peak());
}

fn peak() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown").trim().to_owned()
}

fn main() {
    for argument in env::args() {
        match argument.as_str() {
            "many" => many(),
            "archives" => archives(),
            "stream" => stream(),
            "count-input" => count_input(),
            _ => {}
        }
    }
}
