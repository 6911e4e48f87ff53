//! A file sink that is killed at any step of any checkpoint writes what an undisturbed one does.

use crate::Error;
use crate::checkpoint::Saved;
use crate::connector::place::{Layout, Named, Outlet, Output, Store};
use crate::connector::pledge::Chores;
use crate::connector::roll::{Roll, Stored};
use crate::connector::testing::{BOUNDED, ENDLESS, Files, durable, files_in, seeds};
use crate::connector::{File, Place, file};
use crate::sink::{JobInfo, Sink};
use fastrand::Rng;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fs, io};

/// A pair, so that it can be a key and its record too.
type Record = (usize, (usize, Option<(u8, u8)>, String));

/// A place whose `n`th write gets only half of the way.
struct Failing<P>(P, Arc<AtomicUsize>);

impl<P: Named> Named for Failing<P> {
    fn name(&self) -> String {
        self.0.name()
    }
}

impl<P: Output> Output for Failing<P> {
    fn file_name(&self) -> &OsStr {
        self.0.file_name()
    }

    fn roll(&self) -> Option<Roll> {
        self.0.roll()
    }

    fn store(&self, job: &JobInfo, layout: Layout) -> io::Result<Option<Box<dyn Store>>> {
        Ok(self.0.store(job, layout)?.map(|store| Box::new(Failing(store, self.1.clone())) as _))
    }
}

impl Store for Failing<Box<dyn Store>> {
    fn is_staged(&self) -> bool {
        self.0.is_staged()
    }

    fn enter(&mut self, folder: &str, is_ours: &dyn Fn(&str) -> bool, resumed: &[PathBuf]) -> io::Result<()> {
        self.0.enter(folder, is_ours, resumed)
    }

    fn list(&mut self, folder: &str) -> io::Result<Vec<String>> {
        self.0.list(folder)
    }

    fn begin(&mut self, file: &Path) -> io::Result<Box<dyn Outlet>> {
        Ok(Box::new(Failing(self.0.begin(file)?, self.1.clone())))
    }

    fn resume(&mut self, file: &Path, pledge: &Saved, is_last: bool) -> io::Result<Option<Box<dyn Outlet>>> {
        Ok(self.0.resume(file, pledge, is_last)?.map(|outlet| Box::new(Failing(outlet, self.1.clone())) as _))
    }
}

impl<P: Stored> Stored for Failing<P> {}

impl Outlet for Failing<Box<dyn Outlet>> {
    fn write(&mut self, records: &[u8]) -> io::Result<()> {
        if self.1.fetch_sub(1, Relaxed) != 1 {
            return self.0.write(records);
        }
        self.0.write(&records[..records.len() / 2]).and(Err(io::ErrorKind::StorageFull.into()))
    }

    fn is_spent(&self) -> bool {
        self.0.is_spent()
    }

    fn finish(&mut self) -> io::Result<()> {
        self.0.finish()
    }

    fn prepare(&mut self, is_last: bool, chores: &mut Chores) -> io::Result<Saved> {
        self.0.prepare(is_last, chores)
    }

    fn commit(&mut self) -> io::Result<()> {
        self.0.commit()
    }
}

fn is_visible(name: &str) -> bool {
    !name.starts_with('.') && !name.contains("/.")
}

/// Plays the driver.
struct Run<'a> {
    folder: &'a Path,
    job: JobInfo,
    records: &'a [Record],
    expected: &'a Files,
    random: Rng,
    next: usize,
    /// The last that was written, with the index of the record that follows it.
    checkpoint: Option<(usize, Saved)>,
    /// What a reader has seen.
    seen: Files,
    /// The folder as a kill left it.
    wreck: Option<Files>,
}

impl Run<'_> {
    fn attempt(&mut self, sink: &mut dyn Sink<Record>) -> Result<(), Error> {
        self.next = 0;
        if let Some((next, saved)) = self.checkpoint.clone() {
            self.next = next;
            sink.restore(saved)?;
        }
        sink.open(&self.job)?;
        loop {
            self.write_some(sink)?;
            let (covered, is_last) = (self.next, self.next == self.records.len());
            if is_last {
                sink.finish()?;
            }
            let prepared = sink.prepare()?;
            assert!(!prepared.is_withheld || (self.job.is_bounded && self.seen.is_empty()));
            self.write_some(sink)?;
            prepared.sync.unwrap()()?;
            self.write_some(sink)?;
            self.checkpoint = Some((covered, prepared.saved.unwrap()));
            self.write_some(sink)?;
            let before = files_in(self.folder);
            sink.commit()?;
            if self.random.u8(..6) == 0 {
                let wreck = self.part_way(before, files_in(self.folder));
                return self.kill(wreck);
            }
            if is_last {
                return Ok(());
            }
        }
    }

    fn write_some(&mut self, sink: &mut dyn Sink<Record>) -> Result<(), Error> {
        for record in self.records[self.next..].iter().take(self.random.usize(..4)) {
            sink.write(record.clone())?;
            self.next += 1;
        }
        if self.random.bool() {
            sink.flush()?;
        }
        self.read();
        match self.random.u8(..24) {
            0 => self.kill(files_in(self.folder)),
            1 => Err(Error::new("another step failed")),
            _ => Ok(()),
        }
    }

    fn kill(&mut self, wreck: Files) -> Result<(), Error> {
        self.wreck = Some(wreck);
        Err(Error::new("killed"))
    }

    /// The folder at some moment of the commit that turned `before` into `after`.
    fn part_way(&mut self, mut before: Files, after: Files) -> Files {
        for (name, text) in after.iter().filter(|(name, _)| is_visible(name)) {
            if self.random.u8(..3) == 0 {
                if !self.job.is_bounded {
                    let end = self.random.usize(before.get(name).map_or(0, String::len)..=text.len());
                    before.insert(name.clone(), text[..end].to_owned());
                }
                break;
            }
            before.insert(name.clone(), text.clone());
            let (folder, file) = name.split_at(name.rfind('/').map_or(0, |slash| slash + 1));
            before.retain(|draft, _| {
                !draft.starts_with(&format!("{folder}.{file}")) || after.contains_key(draft)
            });
        }
        before
    }

    /// Checks that what is visible is right, is covered by a checkpoint, and only grows.
    fn read(&mut self) {
        let mut visible = files_in(self.folder);
        visible.retain(|name, _| is_visible(name));
        assert!(self.seen.iter().all(|(name, text)| visible[name].starts_with(text)));
        assert!(visible.iter().all(|(name, text)| self.expected[name].starts_with(text)));
        let rows = visible.values().map(|text| text.lines().skip(1).count()).sum::<usize>();
        assert!(rows <= self.checkpoint.as_ref().map_or(0, |(covered, _)| *covered));
        self.seen = visible;
    }

    fn until_finished(&mut self, make: impl Fn(&Path, usize) -> Box<dyn Sink<Record>>) {
        loop {
            let mut sink = make(self.folder, self.random.usize(..20));
            let Err(error) = self.attempt(&mut *sink) else { return };
            let is_planned = ["killed", "another step", "storage"].map(|it| error.to_string().contains(it));
            assert!(is_planned.contains(&true), "{error}");
            let _ = sink.flush();
            drop(sink);
            // A process that is killed runs no destructors, so what they did is undone.
            if let Some(wreck) = self.wreck.take() {
                files_in(self.folder)
                    .keys()
                    .for_each(|name| fs::remove_file(self.folder.join(name)).unwrap());
                for (path, text) in wreck.iter().map(|(name, text)| (self.folder.join(name), text)) {
                    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
                }
            }
        }
    }
}

fn survives_any_crash<S: Sink<Record> + 'static>(job: JobInfo, sink: impl Fn(Place<Failing<File>>) -> S) {
    let make = |folder: &Path, failing_write: usize| -> Box<dyn Sink<Record>> {
        Box::new(sink(Place(Failing(file(folder.join("out.csv")).0, Arc::new(failing_write.into())))))
    };
    for mut random in seeds(60) {
        // Only a bounded job can wait for a `Some` to show it the header.
        let first_some = if job.is_bounded { random.usize(..20) } else { 0 };
        let record =
            |index| (index % 3, (index, (index >= first_some).then_some((1, 2)), "x".repeat(index % 7)));
        let records: Vec<Record> = (0..random.usize(..50)).map(record).collect();

        let undisturbed = tempfile::tempdir().unwrap();
        let mut sink = make(undisturbed.path(), 0);
        sink.open(&job).unwrap();
        records.iter().for_each(|record| sink.write(record.clone()).unwrap());
        sink.finish().and_then(|()| sink.commit()).unwrap();
        let expected = files_in(undisturbed.path());

        let folder = tempfile::tempdir().unwrap();
        let mut run = Run {
            folder: folder.path(),
            job: durable(&job),
            records: &records,
            expected: &expected,
            random,
            next: 0,
            checkpoint: None,
            seen: Files::new(),
            wreck: None,
        };
        for _first_and_again in 0..2 {
            run.until_finished(make);
            assert_eq!(files_in(run.folder), expected);
        }
    }
}

#[test]
fn a_bounded_file() {
    survives_any_crash(BOUNDED, |file| file.csv());
}

#[test]
fn an_endless_file() {
    survives_any_crash(ENDLESS, |file| file.csv());
}

#[test]
fn bounded_parts() {
    survives_any_crash(BOUNDED, |file| file.roll_at_size(60).csv());
}

#[test]
fn endless_parts() {
    survives_any_crash(ENDLESS, |file| file.roll_at_size(60).csv());
}

#[test]
fn bounded_folders() {
    survives_any_crash(BOUNDED, |file| file.partitioned().csv());
}

#[test]
fn endless_folders_of_parts() {
    survives_any_crash(ENDLESS, |file| file.partitioned().roll_at_size(60).csv());
}
