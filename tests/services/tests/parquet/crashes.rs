//! A child that copies Parquet files is killed at random moments, and its output is as if it never had been.

use crate::kills::{Killer, child_threads, setting};
use crate::{assert_says, read, write_at};
use std::fs;
use std::path::Path;
use std::time::Duration;
use streamflow::Error;
use streamflow::prelude::*;
use streamflow::source::{Request, Status};

const ROWS: i64 = 18_000;

/// Gives nothing, but can make its job count as endless, whose parts are published at each checkpoint.
struct Endless(bool);

impl Source for Endless {
    type Record = ();
    type Batch = Vec<()>;

    fn is_bounded(&self) -> bool {
        !self.0
    }

    fn read(&mut self, _: &mut Vec<()>, _: &mut Request<'_>) -> Result<Status, Error> {
        Ok(Status::End)
    }

    fn can_replay(&self) -> bool {
        true
    }
}

fn copy(site: &Path, threads: usize, is_endless: bool, fails_at: Option<i64>) -> Result<(), Error> {
    let job = pipeline! {
        source(Endless(is_endless)).discard();
        source(file(site.join("in")).parquet::<(i64, &str)>())
            .map(|(id, text)| {
                assert_ne!(Some(id), fails_at);
                if id % 100 == 0 {
                    std::thread::sleep(Duration::from_millis(1));
                }
                (id, (id % 9000 > 4000).then(|| text.to_owned()))
            })
            .sink(file(site.join("out/copy.parquet")).roll_at_size(60_000).parquet())
    };
    job.parallelism(threads).checkpoint(site.join("checkpoints"), millis(5)).run()
}

fn site() -> tempfile::TempDir {
    let site = tempfile::tempdir().unwrap();
    ["in", "out"].iter().for_each(|name| fs::create_dir(site.path().join(name)).unwrap());
    let rows: Vec<_> = (0..ROWS).map(|id| (id, format!("row {id}"))).collect();
    for (index, rows) in rows.chunks(7000).enumerate() {
        write_at(rows, &site.path().join(format!("in/{index}.parquet")), (1, 1000)).unwrap();
    }
    site
}

fn parts(site: &Path) -> Vec<Vec<u8>> {
    let mut paths =
        Vec::from_iter(fs::read_dir(site.join("out")).unwrap().map(|entry| entry.unwrap().path()));
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

#[test]
fn a_job_that_is_killed_writes_what_it_otherwise_would() {
    if let Some(threads) = child_threads() {
        return copy(Path::new("."), threads, setting("IS_ENDLESS") == Some(1), None).unwrap();
    }
    let (calm, mut killer) = (site(), Killer::seeded());
    copy(calm.path(), 1, false, None).unwrap();
    let expected = read::<(i64, Option<String>)>(calm.path().join("out")).unwrap();
    assert!(expected.iter().map(|row| row.0).eq(0..ROWS) && parts(calm.path()).len() > 1);
    while !killer.has_done_enough() {
        for is_endless in [false, true] {
            let site = site();
            let setting = u8::from(is_endless).to_string();
            killer.run_to_the_end(
                Duration::from_millis(80),
                |child| _ = child.current_dir(&site).env("IS_ENDLESS", &setting),
                || {},
            );
            assert!(read::<(i64, Option<String>)>(site.path().join("out")).unwrap() == expected);
            assert!(is_endless || parts(site.path()) == parts(calm.path()));
        }
    }
}

#[test]
fn a_file_that_has_changed_since_the_checkpoint_is_refused() {
    let site = site();
    copy(site.path(), 1, false, Some(6000)).unwrap_err();
    write_at(&[(1i64, String::new())], &site.path().join("in/0.parquet"), (1, 1)).unwrap();
    assert_says(copy(site.path(), 1, false, None).unwrap_err(), &["0.parquet", "replaced or edited"]);
}
