//! The names of an output's files.

use super::compress::Compression;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// Enough that names sort as their numbers do, for three centuries at a part a second.
const DIGITS: usize = 10;

/// A file name, cut where the number of a part goes: before `.csv`, or before `.csv.gz`.
pub(in crate::connector) struct Names {
    stem: OsString,
    extensions: OsString,
}

impl Names {
    pub(in crate::connector) const LAST_NUMBER: u64 = 10_u64.pow(DIGITS as u32) - 1;

    pub(in crate::connector) fn new(file_name: &OsStr) -> Self {
        let (mut stem, mut extensions) = (Path::new(file_name), OsString::new());
        for _ in 0..if matches!(Compression::of(file_name), Ok(Some(_))) { 2 } else { 1 } {
            if let (Some(rest), Some(last)) = (stem.file_stem(), stem.extension()) {
                extensions = [OsStr::new("."), last, &extensions].into_iter().collect();
                stem = Path::new(rest);
            }
        }
        Self { stem: stem.into(), extensions }
    }

    pub(in crate::connector) fn path(&self, folder: &str, part: Option<u64>) -> PathBuf {
        let mut name = self.stem.clone();
        name.push(part.map(|number| format!("-{number:0DIGITS$}")).unwrap_or_default());
        name.push(&self.extensions);
        Path::new(folder).join(name)
    }

    /// The number of the part with this name, if it is one.
    pub(super) fn number(&self, name: &str) -> Option<u64> {
        let start = self.stem.to_string_lossy().len() + 1;
        name.get(start..start + DIGITS)?.parse().ok().filter(|&number| self.is_of(name, Some(number)))
    }

    pub(super) fn is_of(&self, name: &str, part: Option<u64>) -> bool {
        self.path("", part).to_string_lossy() == name
    }
}
