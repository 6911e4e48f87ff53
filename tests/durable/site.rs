//! A job with three file sinks, and a folder in which child processes run it.

use crate::common::kills::{child_threads, setting};
use crate::{Event, events};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use streamflow::Error;
use streamflow::prelude::*;
use streamflow::source::{Request, Status};

/// A bounded job publishes at its end. With an endless source besides, it does so at each checkpoint.
pub fn job<F>(folder: &Path, is_endless: bool, witness: F) -> impl Durable<Output = ()> + use<F>
where
    F: Fn(&Event) + Sync,
{
    let (input, output) = (folder.join("input.jsonl"), folder.join("output"));
    let part_size = fs::metadata(&input).unwrap().len() / 8;
    pipeline!(move || {
        source(Nothing { is_endless }).discard();
        let keyed = source(file(input).json::<Event>())
            .inspect(|event| witness(event))
            .event_time(|event| event.time)
            .watermark(millis(30), Late::Drop)
            .key_by(|event| event.key);
        keyed
            .window(sliding(millis(60), millis(20)))
            .sum(|event| event.value)
            .sink(file(output.join("sums.csv")).csv());
        keyed.window(session(millis(12))).count().sink(file(output.join("sessions.jsonl")).json());
        keyed.mean(|event| event.value).sink(file(output.join("means.csv")).roll_at_size(part_size).csv())
    })
}

struct Nothing {
    is_endless: bool,
}

impl Source for Nothing {
    type Record = ();
    type Batch = Vec<()>;

    fn is_bounded(&self) -> bool {
        !self.is_endless
    }

    fn read(&mut self, _: &mut Vec<()>, _: &mut Request<'_>) -> Result<Status, Error> {
        Ok(Status::End)
    }

    fn can_replay(&self) -> bool {
        true
    }
}

/// In a child, the job of the site that it was sent to.
pub fn child_job<F: Fn(&Event) + Sync>(witness: F) -> Option<impl Durable<Output = ()>> {
    let threads = child_threads()?;
    Some(job(".".as_ref(), setting("IS_ENDLESS") == Some(1), witness).parallelism(threads))
}

pub type Files = BTreeMap<PathBuf, Vec<u8>>;

pub struct Site {
    folder: tempfile::TempDir,
    pub is_endless: bool,
    expected: Files,
}

impl Site {
    pub fn new(folder: tempfile::TempDir, input: (u64, i64), is_endless: bool) -> Self {
        let mut site = Self { folder, is_endless, expected: Files::new() };
        let (events, path) = (events(input.0, input.1), site.path().join("input.jsonl"));
        pipeline! { source(events).sink(file(path).json()) }.run().unwrap();
        site.reset(&Files::new());
        job(site.path(), is_endless, |_| ()).run().unwrap();
        site.expected = site.files("output");
        site.reset(&Files::new());
        site
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn send(&self, child: &mut Command) {
        child.current_dir(self.path()).env("IS_ENDLESS", u8::from(self.is_endless).to_string());
    }

    pub fn files(&self, folder: &str) -> Files {
        let paths = fs::read_dir(self.path().join(folder)).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    }

    /// Leaves only the input and `files`.
    pub fn reset(&self, files: &Files) {
        for folder in ["output", "checkpoints"].map(|name| self.path().join(name)) {
            let _ = fs::remove_dir_all(&folder);
            fs::create_dir(folder).unwrap();
        }
        files.iter().for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    }

    /// Whether all that a reader can see is part of the final output.
    pub fn is_right_so_far(&self) -> bool {
        self.files("output")
            .iter()
            .filter(|(path, _)| !is_hidden(path))
            .all(|(path, bytes)| self.expected.get(path).is_some_and(|whole| whole.starts_with(bytes)))
    }

    pub fn is_complete(&self) -> bool {
        self.files("output") == self.expected
    }
}

pub fn is_hidden(path: &Path) -> bool {
    path.file_name().unwrap().as_encoded_bytes().starts_with(b".")
}
