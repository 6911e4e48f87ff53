//! A folder to put files in, and jobs that read it.

use crate::common::Schedule;
use crossbeam::channel::{Receiver, unbounded};
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use streamflow::Error;
use streamflow::connector::{Connector, File, Files, Watched};
use streamflow::format::Lines;
use streamflow::job::JobHandle;
use streamflow::prelude::*;

pub const PATIENCE: Duration = Duration::from_secs(30);

pub struct Site(tempfile::TempDir);

impl Site {
    pub fn new() -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        fs::create_dir(site.path("")).unwrap();
        site
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let site = Self::new();
        files.iter().for_each(|(name, text)| site.write(name, text));
        site
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("data").join(name)
    }

    pub fn checkpoints(&self) -> PathBuf {
        self.0.path().join("checkpoints")
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn append(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let mut file = OpenOptions::new().create(true).append(true).open(self.path(name)).unwrap();
        file.write_all(bytes.as_ref()).unwrap();
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    pub fn copy_and_truncate(&self, from: &str, to: &str) {
        fs::copy(self.path(from), self.path(to)).unwrap();
        self.write(from, "");
    }

    /// As gzip does it.
    pub fn compress(&self, name: &str) {
        let (packed, modified) = (format!("{name}.gz"), fs::metadata(self.path(name)).unwrap().modified());
        self.write(&packed, gzip(fs::read(self.path(name)).unwrap()));
        let packed = fs::File::options().write(true).open(self.path(&packed)).unwrap();
        packed.set_modified(modified.unwrap()).unwrap();
        self.remove(name);
    }

    /// How many of its files the process has open, where the system tells.
    pub fn open_files(&self) -> Option<usize> {
        let targets =
            fs::read_dir("/proc/self/fd").ok()?.filter_map(|fd| fs::read_link(fd.ok()?.path()).ok());
        Some(targets.filter(|target| target.starts_with(self.0.path())).count())
    }
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn utf_16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

pub fn numbers(range: impl Iterator<Item = i64>) -> String {
    range.map(|number| format!("{number}\n")).collect()
}

/// The lines of a file, and its bad records.
pub fn lines_of(
    lines: Connector<File, Lines>,
    schedule: Schedule,
) -> Result<(Vec<String>, Vec<String>), Error> {
    schedule.run(pipeline! {
        let (good, bad) = source(lines).with_errors();
        (good.map(String::from).collect(), bad.map(|bad| bad.to_string()).collect())
    })
}

pub fn matches(lines: Connector<Files, Lines>, schedule: Schedule) -> Result<Vec<String>, Error> {
    schedule.run(pipeline! { source(lines).map(String::from).collect() })
}

/// An endless job, and what it has given.
pub struct Running {
    pub job: JobHandle<()>,
    pub lines: Receiver<String>,
}

impl Running {
    pub fn start(watched: Connector<Watched, Lines>, checkpoints: &Path) -> Result<Self, Error> {
        let (sender, lines) = unbounded();
        let job =
            pipeline!(move || { source(watched).for_each(|line| sender.send(line.to_owned()).unwrap()) });
        Ok(Self { job: job.checkpoint(checkpoints, millis(20)).spawn()?, lines })
    }

    /// The next lines, with spaces between them.
    #[track_caller]
    pub fn expect(&self, expected: &str) {
        for expected in expected.split_whitespace() {
            assert_eq!(self.lines.recv_timeout(PATIENCE).as_deref(), Ok(expected));
        }
    }

    /// Leaves time for several listings.
    #[track_caller]
    pub fn expect_nothing(&self) {
        assert_eq!(self.lines.recv_timeout(Duration::from_millis(350)).ok(), None);
    }

    #[track_caller]
    pub fn stop(self) {
        self.job.stop();
        self.job.join().unwrap();
        assert_eq!(self.lines.try_recv().ok(), None);
    }

    pub fn failure(self) -> Error {
        wait_until(|| self.job.is_finished());
        self.job.join().unwrap_err()
    }
}

#[track_caller]
pub fn wait_until(mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}
