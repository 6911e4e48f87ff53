//! A disk in memory that fails where it is told to, and loses what was not synced.

use super::storage::{Lock, Storage};
use fastrand::Rng;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

type Files = BTreeMap<PathBuf, Vec<u8>>;

#[derive(Clone, Default)]
pub(super) struct Simulated(Arc<Mutex<State>>);

#[derive(Default)]
pub(super) struct State {
    pub(super) files: Files,
    /// The files as of the last sync of their folder.
    synced: Files,
    /// Those whose contents were not synced.
    dirty: BTreeSet<PathBuf>,
    folders: BTreeSet<PathBuf>,
    pub(super) steps: usize,
    pub(super) failing_steps: Range<usize>,
}

impl State {
    fn step(&mut self) -> io::Result<()> {
        self.steps += 1;
        let fails = self.failing_steps.contains(&(self.steps - 1));
        if fails { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    /// Fails either before `change` or after it, as a call does whose process is killed.
    fn change(&mut self, change: impl FnOnce(&mut Self) -> Option<()>) -> io::Result<()> {
        self.step()?;
        change(self).ok_or(io::ErrorKind::NotFound)?;
        self.step()
    }
}

impl Simulated {
    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub(super) fn copy(&self) -> Self {
        let files = self.state().files.clone();
        self.with_files(files)
    }

    fn with_files(&self, files: Files) -> Self {
        let folders = self.state().folders.clone();
        Self(Arc::new(Mutex::new(State { synced: files.clone(), files, folders, ..State::default() })))
    }

    /// Each change that was not synced is kept or lost on its own.
    pub(super) fn after_power_cut(&self, random: &mut Rng) -> Self {
        let state = self.state();
        let paths: BTreeSet<_> = state.files.keys().chain(state.synced.keys()).collect();
        let survivors = paths.into_iter().filter_map(|path| {
            let mut bytes = if random.bool() { &state.files } else { &state.synced }.get(path)?.clone();
            if state.dirty.contains(path) {
                bytes.truncate(random.usize(..=bytes.len()));
            }
            Some((path.clone(), bytes))
        });
        let files = survivors.collect();
        drop(state);
        self.with_files(files)
    }
}

impl Storage for Simulated {
    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        self.state().change(|state| {
            state.folders.insert(folder.into());
            Some(())
        })
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.state().folders.contains(path)
    }

    fn try_lock(&self, _: &Path) -> io::Result<Option<Lock>> {
        self.state().step()?;
        Ok(Some(Box::new(())))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let mut state = self.state();
        state.step()?;
        let inside = state.files.keys().filter(|path| path.parent() == Some(folder));
        Ok(inside.map(|path| path.file_name().unwrap().display().to_string()).collect())
    }

    fn read(&self, file: &Path, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let mut state = self.state();
        state.step()?;
        let bytes = state.files.get(file).ok_or(io::ErrorKind::NotFound)?;
        Ok(bytes.iter().skip(offset as usize).take(length as usize).copied().collect())
    }

    fn write(&self, file: &Path, parts: &[&[u8]]) -> io::Result<()> {
        let (mut state, bytes) = (self.state(), parts.concat());
        // It fails with nothing written, after a short write, or in its fsync.
        for written in [bytes.len() / 2, bytes.len()] {
            state.step()?;
            state.dirty.insert(file.into());
            state.files.insert(file.into(), bytes[..written].to_vec());
        }
        state.step()?;
        state.dirty.remove(file);
        Ok(())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.state().change(|state| {
            let bytes = state.files.remove(from)?;
            state.files.insert(to.into(), bytes);
            if state.dirty.remove(from) {
                state.dirty.insert(to.into());
            }
            Some(())
        })
    }

    fn remove(&self, file: &Path) -> io::Result<()> {
        self.state().change(|state| state.files.remove(file).map(drop))
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        self.state().change(|state| {
            let is_inside = |path: &Path| path.parent() == Some(folder);
            state.synced.retain(|path, _| !is_inside(path));
            state.synced.extend(state.files.clone().into_iter().filter(|(path, _)| is_inside(path)));
            Some(())
        })
    }
}
