//! All the files of a sink that are not wholly published, folder by folder, whatever store they are in.
//!
//! An output that is not partitioned has one folder, whose name is empty.

use super::block::{Block, Spares};
use super::compress::{Compression, Member, Pressed};
use super::names::Names;
use crate::checkpoint::Saved;
use crate::connector::place::{Layout, Outlet, Store, other_output};
use crate::connector::pledge::{Chores, FolderPledge, Standing};
use crossbeam::channel::Receiver;
use parking_lot::Mutex;
use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::{io, panic, thread};

/// With the lock of the output, that makes 32.
const MAX_OPEN_FILES: usize = 31;
/// A file system answers many requests to sync in about the time of one.
const MAX_SYNCS_AT_ONCE: usize = 16;

/// What is asked of a folder.
pub(super) enum Errand {
    /// Starts its file, or its next part.
    Begin,
    /// Adds to that. After a write that `seals`, a compressed file is readable as it stands.
    Write {
        cargo: Cargo,
        seals: bool,
    },
    /// Tells it what its stream began with.
    Header(Vec<u8>),
    End,
    /// No record is expected for it any more.
    Retire,
}

impl Errand {
    /// How many bytes it carries, before they go to be compressed.
    pub(super) fn size(&self) -> usize {
        if let Self::Write { cargo: Cargo::Plain(block), .. } = self { block.size } else { 0 }
    }
}

pub(super) enum Cargo {
    Plain(Block),
    /// Another thread is compressing it.
    Pressing(Receiver<io::Result<Pressed>>),
}

pub(super) struct Shelf {
    /// Before the store, so that they are dropped first.
    folders: BTreeMap<String, Folder>,
    store: Box<dyn Store>,
    names: Names,
    layout: Layout,
    pub(super) compression: Option<Compression>,
    pub(super) spares: Spares,
    /// The folders whose file may be open, the oldest first.
    awake: VecDeque<String>,
}

#[derive(Default)]
struct Folder {
    /// Each with its number, if it is a part. Only the last can be open.
    files: Vec<(Option<u64>, Box<dyn Outlet>)>,
    standing: Standing,
    member: Member,
    is_awake: bool,
}

impl Folder {
    fn open_file(&mut self) -> Option<&mut Box<dyn Outlet>> {
        self.files.last_mut().filter(|_| self.standing.is_open).map(|(_, outlet)| outlet)
    }

    fn end(&mut self, is_staged: bool) -> io::Result<()> {
        let Some(outlet) = self.open_file() else { return Ok(()) };
        outlet.finish()?;
        self.standing.is_open = false;
        self.files.pop_if(|(_, outlet)| !is_staged || outlet.is_spent());
        Ok(())
    }

    fn is_needed(&self) -> bool {
        !self.standing.is_retired || !self.files.is_empty()
    }
}

impl Shelf {
    pub(super) fn new(
        store: Box<dyn Store>,
        names: Names,
        layout: Layout,
        compression: Option<Compression>,
    ) -> Self {
        let (folders, spares, awake) = Default::default();
        Self { folders, store, names, layout, compression, spares, awake }
    }

    pub(super) fn is_staged(&self) -> bool {
        self.store.is_staged()
    }

    /// Whether a write is no more than a copy.
    pub(super) fn is_quick(&self) -> bool {
        self.store.is_local() && self.compression.is_none()
    }

    /// Finishes the commit of a checkpoint, and goes on from there unless that `is_last`.
    pub(super) fn resume(&mut self, pledges: Vec<FolderPledge>, is_last: bool) -> io::Result<()> {
        for FolderPledge { folder: name, files, standing } in pledges {
            let mut folder = Folder { standing, ..Folder::default() };
            for (part, pledge) in files {
                let outlet = self.store.resume(&self.names.path(&name, part), &pledge, is_last);
                folder.files.extend(within(&name, outlet)?.map(|outlet| (part, outlet)));
            }
            if !is_last {
                within(&name, self.enter(&name, folder))?;
            }
        }
        Ok(())
    }

    /// Whether anything that this output could have written is there.
    pub(super) fn has_output(&mut self) -> io::Result<bool> {
        let is_ours = |name: &String| self.names.is_of(name, None) || self.names.number(name).is_some();
        Ok(self.store.list("")?.iter().any(|name| self.layout.is_partitioned || is_ours(name)))
    }

    /// Readies a folder that has not been written yet.
    pub(super) fn add(&mut self, name: &str) -> io::Result<()> {
        self.enter(name, Folder::default())
    }

    fn enter(&mut self, name: &str, mut folder: Folder) -> io::Result<()> {
        let Self { store, names, layout, .. } = self;
        let is_ours = |file: &str| {
            if layout.is_numbered { names.number(file).is_some() } else { names.is_of(file, None) }
        };
        let resumed: Vec<_> = folder.files.iter().map(|(part, _)| names.path(name, *part)).collect();
        store.enter(name, &is_ours, &resumed)?;
        if layout.is_numbered && folder.standing.next.is_none() {
            let highest = store.list(name)?.iter().filter_map(|file| names.number(file)).max();
            folder.standing.next = Some(highest.map_or(0, |highest| highest + 1));
        }
        self.folders.insert(name.to_owned(), folder);
        Ok(())
    }

    pub(super) fn perform(&mut self, name: &str, errand: Errand) -> io::Result<()> {
        let is_staged = self.is_staged();
        let outcome = match (errand, self.folders.get_mut(name)) {
            (Errand::Begin, _) => self.begin(name),
            (Errand::Write { cargo, seals }, _) => self.write(name, cargo, seals),
            (Errand::Header(header), Some(folder)) => {
                folder.open_file().into_iter().for_each(|outlet| outlet.set_header(&header));
                Ok(())
            }
            (Errand::End, Some(folder)) => folder.end(is_staged),
            (Errand::Retire, Some(folder)) => {
                folder.standing.is_retired = true;
                if !folder.is_needed() {
                    self.folders.remove(name);
                }
                Ok(())
            }
            (_, None) => Ok(()),
        };
        within(name, outcome)
    }

    fn begin(&mut self, name: &str) -> io::Result<()> {
        if !self.folders.contains_key(name) {
            self.add(name)?;
        }
        self.wake(name)?;
        let folder = self.folders.get_mut(name).ok_or_else(other_output)?;
        let part = folder.standing.next;
        folder.files.push((part, self.store.begin(&self.names.path(name, part))?));
        folder.standing = Standing { next: part.map(|number| number + 1), is_open: true, is_retired: false };
        Ok(())
    }

    fn write(&mut self, name: &str, cargo: Cargo, seals: bool) -> io::Result<()> {
        self.wake(name)?;
        let Folder { files, member, .. } = self.folders.get_mut(name).ok_or_else(other_output)?;
        let (_, outlet) = files.last_mut().ok_or_else(other_output)?;
        let block = match cargo {
            Cargo::Plain(block) => block,
            Cargo::Pressing(pressed) => {
                let pressed = pressed.recv().map_err(|_| io::Error::other("compressing it panicked"))??;
                return outlet.write(&member.frame(pressed, seals));
            }
        };
        match self.compression {
            Some(compression) => outlet.write(&member.frame(compression.press(&block)?, seals))?,
            None => block.pieces.iter().try_for_each(|piece| outlet.write(piece))?,
        }
        self.spares.keep(block.pieces);
        Ok(())
    }

    /// Lets a folder have an open file, at the cost of the one that has had one longest.
    fn wake(&mut self, name: &str) -> io::Result<()> {
        if self.folders.get(name).is_none_or(|folder| folder.is_awake) {
            return Ok(());
        }
        if self.awake.len() == MAX_OPEN_FILES
            && let Some(oldest) = self.awake.pop_front().and_then(|oldest| self.folders.get_mut(&oldest))
        {
            oldest.is_awake = false;
            oldest.open_file().map_or(Ok(()), |outlet| outlet.rest())?;
        }
        self.awake.push_back(name.to_owned());
        self.folders.get_mut(name).into_iter().for_each(|folder| folder.is_awake = true);
        Ok(())
    }

    /// Ends the open file of every folder.
    pub(super) fn end_all(&mut self) -> io::Result<()> {
        let is_staged = self.is_staged();
        let open = self.folders.iter_mut().filter(|(_, folder)| folder.standing.is_open);
        side_by_side(open.collect(), |(name, folder)| within(name, folder.end(is_staged)))
    }

    /// Says what the next commit will do, and returns the work that a checkpoint needs done first.
    pub(super) fn prepare(
        &mut self,
        is_last: bool,
    ) -> io::Result<(Vec<FolderPledge>, impl FnOnce() -> io::Result<()> + use<>)> {
        let (mut pledges, mut all_chores) = (Vec::new(), Vec::new());
        for (name, Folder { files, standing, .. }) in &mut self.folders {
            let mut chores = Chores::default();
            let pledged =
                files.iter_mut().map(|(part, outlet)| Ok((*part, outlet.prepare(is_last, &mut chores)?)));
            let files = within(name, pledged.collect())?;
            pledges.push(FolderPledge { folder: name.clone(), files, standing: *standing });
            all_chores.extend(Some(chores).filter(|chores| !chores.is_empty()));
        }
        Ok((pledges, move || side_by_side(all_chores, Chores::run)))
    }

    /// The parts of a folder are published in order, so that each is complete once the next exists.
    pub(super) fn commit(&mut self) -> io::Result<()> {
        side_by_side(self.folders.iter_mut().collect(), |(name, Folder { files, .. })| {
            within(name, files.iter_mut().try_for_each(|(_, outlet)| outlet.commit()))?;
            files.retain(|(_, outlet)| !outlet.is_spent());
            Ok(())
        })?;
        self.folders.retain(|_, folder| folder.is_needed());
        Ok(())
    }
}

/// Names the folder in an error of the system's. Those of our own name what they are about.
fn within<T>(folder: &str, outcome: io::Result<T>) -> io::Result<T> {
    outcome.map_err(|cause| match cause.get_ref() {
        Some(inner) if inner.is::<crate::Error>() => cause,
        _ if folder.is_empty() => cause,
        _ => io::Error::new(cause.kind(), format!("in the folder {folder}: {cause}")),
    })
}

/// Does `work`, which mostly waits for a disk, for each of `items`.
fn side_by_side<T: Send>(items: Vec<T>, work: impl Fn(T) -> io::Result<()> + Sync) -> io::Result<()> {
    let (helpers, items) = ((items.len() / 4).min(MAX_SYNCS_AT_ONCE - 1), Mutex::new(items.into_iter()));
    let run = || std::iter::from_fn(|| items.lock().next()).try_for_each(&work);
    thread::scope(|scope| {
        let helpers: Vec<_> =
            (0..helpers).flat_map(|_| thread::Builder::new().spawn_scoped(scope, run)).collect();
        let outcomes =
            helpers.into_iter().map(|helper| helper.join().unwrap_or_else(|it| panic::resume_unwind(it)));
        outcomes.fold(run(), Result::and)
    })
}

/// The store of a place that is one stream.
pub(super) struct Direct(pub(super) Option<Box<dyn Outlet>>);

impl Store for Direct {
    fn is_staged(&self) -> bool {
        false
    }

    fn list(&mut self, _: &str) -> io::Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn begin(&mut self, _: &Path) -> io::Result<Box<dyn Outlet>> {
        self.0.take().ok_or_else(other_output)
    }

    fn resume(&mut self, _: &Path, _: &Saved, _: bool) -> io::Result<Option<Box<dyn Outlet>>> {
        Err(other_output())
    }
}
