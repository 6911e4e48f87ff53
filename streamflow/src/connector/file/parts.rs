//! An output that rolls: numbered files, each of which is written as a single file would be.

use super::draft::{self, Draft};
use super::folder::{name_of, neighbours};
use super::{File, Finished, begin, resume};
use crate::connector::Place;
use crate::connector::place::{Named, Outlet, Output, other_output};
use crate::connector::pledge::{Chores, Pledge};
use crate::connector::roll::Roll;
use crate::sink::JobInfo;
use crate::time::Interval;
use std::collections::HashSet;
use std::io;
use std::path::PathBuf;

/// Enough that names sort as their numbers do, for three centuries at a part a second.
const DIGITS: usize = 10;

/// The place that [`roll_at_size`](Place::roll_at_size) and [`roll_every`](Place::roll_every) make of a file.
#[derive(Clone, Debug)]
pub struct Parts {
    file: File,
    roll: Roll,
}

impl From<File> for Parts {
    fn from(file: File) -> Self {
        Self { file, roll: Roll::default() }
    }
}

impl<P: Into<Parts>> Place<P> {
    /// Writes numbered parts in place of one file, ending each with the record that brings it to `bytes`.
    ///
    /// The parts of `totals.csv` are `totals-0000000000.csv`, `totals-0000000001.csv` and so on. Parts that
    /// are there already are kept, and the numbers go on after them.
    ///
    /// ```
    /// let totals = streamflow::connector::file("totals.csv").roll_at_size(64 << 20);
    /// ```
    pub fn roll_at_size(self, bytes: u64) -> Place<Parts> {
        let mut parts = self.0.into();
        parts.roll.size = Some(bytes);
        Place(parts)
    }

    /// Writes [numbered parts](Self::roll_at_size), starting the next with the first record that comes
    /// `age` or more after the start of the last, by the clock.
    ///
    /// ```
    /// use streamflow::prelude::*;
    ///
    /// let log = file("alerts.log").roll_every(hours(1)).roll_at_size(1 << 30).lines();
    /// ```
    pub fn roll_every(self, age: impl Into<Interval>) -> Place<Parts> {
        let mut parts = self.0.into();
        parts.roll.age = Some(age.into());
        Place(parts)
    }
}

/// The absolute path that parts are named after.
struct Pattern(PathBuf);

impl Pattern {
    fn path(&self, number: u64) -> PathBuf {
        let mut name = self.0.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{number:0DIGITS$}"));
        if let Some(extension) = self.0.extension() {
            name.push(".");
            name.push(extension);
        }
        self.0.with_file_name(name)
    }

    /// The number of the part with this name, if it is one.
    fn number(&self, name: &str) -> Option<u64> {
        let start = self.0.file_stem()?.to_string_lossy().len() + 1;
        let number = name.get(start..start + DIGITS)?.parse().ok()?;
        (name_of(&self.path(number)).to_string_lossy() == name).then_some(number)
    }

    fn first_unused(&self) -> io::Result<u64> {
        let files = neighbours(&self.0)?;
        let numbers = files.iter().filter_map(|file| self.number(&name_of(file).to_string_lossy()));
        Ok(numbers.max().map_or(0, |last| last + 1))
    }
}

impl Named for Parts {
    fn name(&self) -> String {
        self.file.name()
    }
}

impl Output for Parts {
    fn roll(&self) -> Option<Roll> {
        Some(self.roll)
    }

    fn create(&self, job: &JobInfo) -> io::Result<Box<dyn Outlet>> {
        self.resume(job, &Pledge::default())
    }

    fn resume(&self, job: &JobInfo, pledge: &Pledge) -> io::Result<Box<dyn Outlet>> {
        let pattern = Pattern(std::path::absolute(&self.file.path)?);
        let mut parts = Vec::new();
        for file in &pledge.files {
            let number = file.part.ok_or_else(other_output)?;
            let outlet = resume(pattern.path(number), job, file.action, pledge.is_last)?;
            parts.extend(outlet.map(|outlet| (number, outlet)));
        }
        if pledge.is_last {
            return Ok(Box::new(Finished));
        }
        if job.has_checkpoints {
            let staged = parts.iter().filter(|_| job.is_bounded);
            let in_use: HashSet<_> =
                staged.map(|(part, _)| Draft::path_for(&pattern.path(*part), 0)).collect();
            draft::sweep(&pattern.0, |name| pattern.number(name).is_some(), &in_use)?;
        }
        let next = parts.last().map_or_else(|| pattern.first_unused(), |(last, _)| Ok(last + 1))?;
        Ok(Box::new(Rolling { pattern, job: job.clone(), parts, next }))
    }
}

struct Rolling {
    pattern: Pattern,
    job: JobInfo,
    /// Those that are not wholly published, by number. The last is being written.
    parts: Vec<(u64, Box<dyn Outlet>)>,
    next: u64,
}

impl Outlet for Rolling {
    fn write(&mut self, records: &[u8]) -> io::Result<()> {
        self.parts.last_mut().ok_or_else(other_output)?.1.write(records)
    }

    fn is_staged(&self) -> bool {
        self.job.is_bounded || self.job.has_checkpoints
    }

    fn roll(&mut self) -> io::Result<()> {
        self.finish()?;
        self.parts.pop_if(|(_, part)| !part.is_staged());
        self.parts.push((self.next, begin(self.pattern.path(self.next), &self.job)?));
        self.next += 1;
        Ok(())
    }

    fn finish(&mut self) -> io::Result<()> {
        self.parts.last_mut().map_or(Ok(()), |(_, part)| part.finish())
    }

    fn prepare(&mut self, pledge: &mut Pledge, chores: &mut Chores) -> io::Result<()> {
        for (number, part) in &mut self.parts {
            let first = pledge.files.len();
            part.prepare(pledge, chores)?;
            pledge.files[first..].iter_mut().for_each(|file| file.part = Some(*number));
        }
        Ok(())
    }

    fn commit(&mut self) -> io::Result<()> {
        self.parts.iter_mut().try_for_each(|(_, part)| part.commit())?;
        self.parts.retain(|(_, part)| !part.is_spent());
        Ok(())
    }
}
