//! What file and pipe sinks write, and what they refuse to.

#[path = "../common/mod.rs"]
mod common;
mod folders;
mod guards;
mod headers;
mod read_back;
mod threads;

use common::Schedule;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

const SCHEDULES: [Schedule; 5] = [
    Schedule::fixed(1, 500),
    Schedule::fixed(2, 7),
    Schedule::fixed(3, 2000),
    Schedule::rotating(2, 333),
    Schedule::DEFAULT,
];

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn at(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.at(name)).unwrap()
    }

    /// Every file below it, by its path from here.
    fn files(&self) -> BTreeMap<String, Vec<u8>> {
        fn add(folder: &Path, prefix: &str, files: &mut BTreeMap<String, Vec<u8>>) {
            for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
                let name = format!("{prefix}{}", entry.file_name().display());
                if entry.file_type().unwrap().is_dir() {
                    add(&entry.path(), &format!("{name}/"), files);
                } else {
                    files.insert(name, fs::read(entry.path()).unwrap_or_default());
                }
            }
        }
        let mut files = BTreeMap::new();
        add(self.0.path(), "", &mut files);
        files
    }

    fn names(&self) -> Vec<String> {
        self.files().into_keys().collect()
    }
}

/// Reads every member, as `zcat` does.
fn gunzip(bytes: &[u8]) -> String {
    std::io::read_to_string(flate2::read::MultiGzDecoder::new(bytes)).unwrap()
}
