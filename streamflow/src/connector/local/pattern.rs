//! Which paths a pattern takes, decided a name at a time, so that a folder that cannot match is never entered.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Component, Path, PathBuf};

/// The endings that editors, browsers and uploaders give to files that are not finished.
const TEMPORARY_ENDINGS: [&str; 3] = ["~", ".tmp", ".part"];
/// These could be the key of a partition's folder, so they count only for files.
const LITTER_FILES: [&str; 8] =
    [".temp", ".partial", ".filepart", ".crdownload", ".swp", "._COPYING_", "Thumbs.db", "desktop.ini"];

#[derive(Clone, Debug)]
enum Step {
    Literal(OsString),
    Glob(glob::Pattern),
    /// `**`
    AnyFolders,
}

#[derive(Clone, Debug)]
pub(in crate::connector) struct Pattern {
    /// The folder before the first wildcard.
    pub(super) root: PathBuf,
    steps: Vec<Step>,
}

/// How far a path has got: for each way of matching it, the number of steps that it has passed.
pub(in crate::connector) struct Reach(Vec<usize>);

impl Pattern {
    /// A name that exists is taken as it stands, whatever characters it has.
    pub(super) fn of(path: &Path, is_literal: bool) -> io::Result<Self> {
        if path.as_os_str().is_empty() {
            return Err(io::Error::new(io::ErrorKind::NotFound, "the path is empty"));
        }
        let (mut root, mut steps) = (PathBuf::new(), Vec::new());
        let mut components = path.components().peekable();
        while let Some(component) = components.next() {
            let (name, here) = (component.as_os_str(), root.join(component));
            let is_as_it_stands =
                is_literal || !matches!(component, Component::Normal(_)) || steps.is_empty() && here.exists();
            let step = if is_as_it_stands { Step::Literal(name.to_owned()) } else { Step::of(name)? };
            match step {
                Step::Literal(_) if steps.is_empty() && (components.peek().is_some() || here.is_dir()) => {
                    root = here
                }
                step => steps.push(step),
            }
        }
        Ok(Self { root, steps })
    }

    pub(super) fn has_wildcards(&self) -> bool {
        self.steps.iter().any(|step| !matches!(step, Step::Literal(_)))
    }

    /// For what is not on this machine. It has no root.
    #[cfg(feature = "s3")]
    pub(in crate::connector) fn of_names(names: &[impl AsRef<OsStr>]) -> io::Result<Self> {
        let steps = names.iter().map(|name| Step::of(name.as_ref())).collect::<io::Result<_>>()?;
        Ok(Self { root: PathBuf::new(), steps })
    }

    /// The root, in a form that can be opened.
    pub(super) fn start(&self) -> &Path {
        if self.root.as_os_str().is_empty() { Path::new(".") } else { &self.root }
    }

    /// That of the root.
    pub(in crate::connector) fn first_reach(&self) -> Reach {
        self.widen(vec![0])
    }

    /// The one name that can go on from `reach`, if no other can.
    pub(super) fn only_name(&self, reach: &Reach) -> Option<&OsStr> {
        match reach.0[..] {
            [passed] if let Some(Step::Literal(name)) = self.steps.get(passed) => Some(name),
            _ => None,
        }
    }

    /// The reach of the folder `name`, in a folder of the given reach, unless nothing there can match.
    pub(in crate::connector) fn enter(&self, reach: &Reach, name: &OsStr) -> Option<Reach> {
        self.step(reach, name, &[])
    }

    fn step(&self, reach: &Reach, name: &OsStr, endings: &[&str]) -> Option<Reach> {
        let text = name.to_string_lossy();
        let next = |&passed: &usize| match self.steps.get(passed) {
            // All that is in a matching folder matches.
            None | Some(Step::AnyFolders) => (!is_litter(&text, "*", endings)).then_some(passed),
            Some(Step::Literal(literal)) => (literal == name).then_some(passed + 1),
            Some(Step::Glob(glob)) => {
                let matches =
                    glob.matches(&text) && !is_litter(&text, glob.as_str(), endings) || glob.as_str() == text;
                matches.then_some(passed + 1)
            }
        };
        Some(self.widen(reach.0.iter().filter_map(next).collect())).filter(|reach| !reach.0.is_empty())
    }

    /// Whether the file `name` is read, in a folder of the given reach.
    pub(in crate::connector) fn takes(&self, reach: &Reach, name: &OsStr) -> bool {
        self.step(reach, name, &LITTER_FILES).is_some_and(|reach| reach.0.contains(&self.steps.len()))
    }

    /// Whether a file at `path`, from the root, would be read.
    pub(in crate::connector) fn finds(&self, path: &Path) -> bool {
        let mut names = path.iter();
        let Some(file) = names.next_back() else { return false };
        let reach = names.try_fold(self.first_reach(), |reach, name| self.enter(&reach, name));
        reach.is_some_and(|reach| self.takes(&reach, file))
    }

    /// Adds the ways in which a `**` stands for no folder at all.
    fn widen(&self, mut ways: Vec<usize>) -> Reach {
        for (index, step) in self.steps.iter().enumerate() {
            if matches!(step, Step::AnyFolders) && ways.contains(&index) {
                ways.push(index + 1);
            }
        }
        ways.sort_unstable();
        ways.dedup();
        Reach(ways)
    }
}

impl Step {
    fn of(name: &OsStr) -> io::Result<Self> {
        match name.to_str().filter(|text| text.contains(['*', '?', '['])) {
            None => Ok(Self::Literal(name.to_owned())),
            Some("**") => Ok(Self::AnyFolders),
            Some(text) => glob::Pattern::new(text).map(Self::Glob).map_err(|cause| {
                io::Error::new(
                    io::ErrorKind::InvalidInput,
                    format!("`{text}` is not a pattern: {}", cause.msg),
                )
            }),
        }
    }
}

/// Whether `name` is that of something other than data, and the `glob` that it matches does not single it out.
fn is_litter(name: &str, glob: &str, endings: &[&str]) -> bool {
    let starts = |mark: &str| name.starts_with(mark) && !glob.starts_with(mark);
    // `_SUCCESS` and `_temporary`, but not the partition `_id=7`.
    let is_bookkeeping = starts("_") && !name.contains('=');
    let is_temporary = TEMPORARY_ENDINGS
        .iter()
        .chain(endings)
        .any(|ending| name.ends_with(ending) && !glob.contains(ending));
    starts(".") || starts("~$") || glob.ends_with('*') && (is_bookkeeping || is_temporary)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_pattern_finds() {
        let cases: [(&str, &[&str], &[&str]); 8] = [
            (
                "*.csv",
                &["a.csv", "_a.csv", "a.csv/part-0"],
                &[".a.csv", "a.csv.tmp", "x/a.csv", "~$a.csv", "a.csv/_SUCCESS"],
            ),
            (
                "*",
                &["a", "x/y/a", "_id=7/a", "cpu.temp/a"],
                &["_SUCCESS", ".a", "a.tmp", "a~", "x/.a", "_temporary/a", "Thumbs.db", "a.temp"],
            ),
            ("**/*.log", &["a.log", "x/y/a.log"], &[".git/a.log", "x/a.txt"]),
            ("*/2024/?.csv", &["x/2024/a.csv"], &["x/2023/a.csv", "x/2024/ab.csv", "2024/a.csv"]),
            ("**/x/**/a", &["x/a", "y/x/z/a", "x/x/a"], &["a", "y/a"]),
            (".*.csv", &[".a.csv"], &["a.csv"]),
            ("*.tmp", &["a.tmp"], &["a"]),
            ("*/[1].csv", &["x/1.csv", "x/[1].csv"], &["x/2.csv"]),
        ];
        for (text, found, missed) in cases {
            let pattern = Pattern::of(&Path::new("no-such-folder").join(text), false).unwrap();
            found.iter().for_each(|path| assert!(pattern.finds(Path::new(path)), "{text} misses {path}"));
            missed.iter().for_each(|path| assert!(!pattern.finds(Path::new(path)), "{text} finds {path}"));
        }
    }
}
