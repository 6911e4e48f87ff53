//! Tells by their names which files a log has been rotated to.

use super::folder::{Folder, object};
use crate::connector::listing::{Generation, Listing, Object, Rotations};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// A number with this many digits is a date, which grows. A shorter one counts rotations, and so is higher if older.
const DATE_DIGITS: usize = 6;

impl Rotations for Folder {
    fn generations(&self, known: &BTreeSet<OsString>) -> io::Result<Vec<Generation>> {
        let wanted: BTreeMap<_, _> =
            self.list()?.into_iter().map(|object| (object.key.clone(), object)).collect();
        let names: BTreeSet<_> = wanted.keys().chain(known).collect();
        let origin = |key: &OsStr| origins(Path::new(key)).into_iter().find(|(log, _)| names.contains(log));
        // Each log, under its own key and under that of the file it is a link to.
        let mut logs = BTreeMap::new();
        for &log in names.iter().filter(|key| origin(key).is_none()) {
            logs.insert(log.clone(), log);
            let path = self.path_of(log);
            logs.extend(
                path.is_symlink()
                    .then(|| fs::canonicalize(path).ok())
                    .flatten()
                    .map(|real| (real.into(), log)),
            );
        }
        let mut found: Vec<_> =
            logs.keys().filter_map(|log| Some((log.clone(), wanted.get(log)?.clone(), None))).collect();
        let mut seen: HashSet<_> = found.iter().filter_map(|(_, object, _)| object.inode).collect();
        for folder in logs.keys().map(|log| folder_of(log)).collect::<BTreeSet<_>>() {
            for key in self.names_in(folder)?.into_iter().map(|name| folder.join(name)) {
                if let Some((log, age)) =
                    origins(&key).into_iter().find_map(|(log, age)| Some((*logs.get(&log)?, age)))
                    && let Some(object) = self.file_at(key)?
                    && object.inode.is_none_or(|inode| seen.insert(inode))
                {
                    found.push((log.clone(), object, Some(age)));
                }
            }
        }
        found.sort_by_cached_key(|(_, object, age)| {
            (age.is_none(), object.modified, Reverse(*age), object.key.clone())
        });
        let generation = |(log, object, _): (_, Object, _)| Generation {
            is_wanted: wanted.contains_key(&object.key),
            object,
            log,
        };
        Ok(found.into_iter().map(generation).collect())
    }

    fn neighbours(&self, log: &OsStr) -> io::Result<Vec<Object>> {
        let folder = folder_of(log);
        let names = self.names_in(folder)?.into_iter();
        Ok(names.filter_map(|name| self.file_at(folder.join(name)).ok().flatten()).collect())
    }
}

impl Folder {
    fn file_at(&self, key: PathBuf) -> io::Result<Option<Object>> {
        Ok(self.look_at(&key)?.filter(|(found, _)| found.is_file()).map(|(found, _)| object(key, &found)))
    }
}

fn folder_of(key: &OsStr) -> &Path {
    Path::new(key).parent().unwrap_or(Path::new(""))
}

/// The logs that `key` could be a rotation of, the shortest name first, each with how many rotations ago that was.
fn origins(key: &Path) -> Vec<(OsString, u64)> {
    let Some(name) = key.file_name().and_then(OsStr::to_str) else { return Vec::new() };
    let unpacked = name.strip_suffix(".gz").or_else(|| name.strip_suffix(".zst"));
    let name = unpacked.unwrap_or(name);
    let mut origins = Vec::new();
    for (stem, extension) in [(name, ""), name.split_at(name.rfind('.').unwrap_or(0))] {
        for (at, _) in stem.match_indices(['.', '-', '_']).filter(|&(at, _)| at > 0) {
            origins.extend(age(&stem[at..]).map(|age| (format!("{}{extension}", &stem[..at]), age)));
        }
    }
    origins.extend(unpacked.map(|name| (name.to_owned(), 0)));
    origins.sort_by_key(|(log, _)| log.len());
    origins.into_iter().map(|(log, age)| (key.with_file_name(log).into(), age)).collect()
}

/// What a `suffix` such as `.2` or `-20240131` says, if it is that of a rotation. `worker-2` is another log.
fn age(suffix: &str) -> Option<u64> {
    let digits = suffix.bytes().filter(u8::is_ascii_digit).count();
    match suffix.strip_prefix('.') {
        Some("old") => Some(1),
        _ if digits >= DATE_DIGITS => {
            suffix.chars().all(|it| it.is_ascii_digit() || ".-_:TZ".contains(it)).then_some(0)
        }
        number => number?.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_of_rotated_logs() {
        let is_rotation = |name: &str| origins(Path::new(name)).iter().any(|(log, _)| log == "app.log");
        let dated = ["app.log-20240131", "app.log.2024-01-31_10.zst", "app-2024-01-31T10-00-00.000.log.gz"];
        for name in
            ["app.log.1", "app.log.12.gz", "app.log.gz", "app.log.old", "app.3.log"].iter().chain(&dated)
        {
            assert!(is_rotation(name), "{name}");
        }
        for name in
            ["app.log", "app-2.log", "app-errors.log", "app.log.lock", "app.log2", "myapp.log.1", "app.txt.1"]
        {
            assert!(!is_rotation(name), "{name}");
        }
    }
}
