//! Reads the objects of a [`Listing`](super::listing::Listing) as text, each as a split.

mod fixed;
mod head;
mod rotation;
#[cfg(feature = "cluster")]
mod sharing;
mod shelf;
mod split_pool;
mod track;
mod watch;

use super::cutter::Cutters;
use super::decode::Declared;
use super::listing::{Listed, Scope};
use super::place::{cannot, changed};
use super::tickets::Ticket;
use crate::Error;
use crate::format::Framing;
use crate::source::{Splits, Status, Wake, share};
use serde::{Deserialize, Serialize};
use shelf::Shelf;
use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::io;
use track::Memo;
use watch::Watcher;

/// How each file is read.
pub(super) struct Recipe<F> {
    pub(super) cutter: Cutters<F>,
    pub(super) declared: Declared,
    pub(super) has_checkpoints: bool,
    pub(super) parallelism: usize,
}

/// What a checkpoint keeps of a [`Many`].
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Inventory {
    files: Vec<Memo>,
    mode: Mode,
    logs: BTreeSet<OsString>,
    retired_records: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
enum Mode {
    #[default]
    Fixed,
    Watch,
    Follow,
}

pub(super) struct Many<F> {
    shelf: Shelf<F>,
    mode: Mode,
    watcher: Option<Watcher>,
    /// Of all files together, if they are fixed.
    length: u64,
    retired_records: u64,
}

impl<F: Framing> Many<F> {
    pub(super) fn open(
        name: &str,
        Listed { listing, scope }: Listed,
        recipe: Recipe<F>,
        restored: Option<Inventory>,
        splits: &mut Splits,
    ) -> Result<Self, Error> {
        let (mode, objects, mut watcher) = match scope {
            Scope::Fixed(objects) => (Mode::Fixed, objects, None),
            Scope::Watch(vigil) => (Mode::Watch, Vec::new(), Some(Watcher::new(name, vigil, None))),
            Scope::Follow(vigil, logs) => {
                (Mode::Follow, Vec::new(), Some(Watcher::new(name, vigil, Some(logs))))
            }
        };
        let is_fresh = restored.is_none();
        let inventory = restored.unwrap_or(Inventory { mode, ..Inventory::default() });
        if inventory.mode != mode {
            let problem = changed("whether it is watched or followed has changed since the checkpoint");
            return Err(cannot("resume reading", name, &problem));
        }
        let mut shelf = Shelf::new(listing, recipe, watcher.is_some());
        let in_use: HashSet<_> = inventory.files.iter().filter_map(|memo| memo.split).collect();
        for split in splits.redeclare().into_iter().filter(|split| !in_use.contains(&split.0)) {
            shelf.pool.finish(split, splits);
        }
        splits.retired_records = inventory.retired_records;
        for mut memo in inventory.files {
            memo.split.take_if(|split| *split as usize >= splits.all.len());
            shelf.add(memo).is_restored = true;
        }
        match &mut watcher {
            None if objects.is_empty() && shelf.tracks.is_empty() => {
                let problem = "no file is there or matches, other than hidden and temporary ones";
                return Err(cannot("read", name, &io::Error::new(io::ErrorKind::NotFound, problem)));
            }
            None => fixed::stock(&mut shelf, objects)?,
            Some(watcher) => {
                watcher.logs = inventory.logs;
                watcher.start(&mut shelf, splits, is_fresh)?;
            }
        }
        // The queue has to wait for the watermarks of a checkpoint, which come back after this.
        if is_fresh {
            shelf.arrange(splits);
        }
        let length = shelf.tracks.values().map(|track| track.memo.object.length).sum();
        Ok(Self { shelf, mode, watcher, length, retired_records: inventory.retired_records })
    }

    /// A ticket for about `size` bytes of the split that it selects, if one is to be had.
    pub(super) fn issue(
        &mut self,
        size: usize,
        splits: &mut Splits,
    ) -> Result<(Option<Ticket<F>>, Status), Error> {
        self.shelf.land()?;
        if !self.shelf.is_in_a_round() {
            self.watcher.iter_mut().try_for_each(|watcher| watcher.poll_if_due(&mut self.shelf, splits))?;
            self.shelf.arrange(splits);
        }
        let ticket = self.shelf.issue(size, splits)?;
        self.retired_records = splits.retired_records;
        let rest = if self.watcher.is_some() { Status::Quiet } else { Status::End };
        Ok((ticket, if self.shelf.is_idle() { rest } else { Status::More }))
    }

    pub(super) fn inventory(&mut self) -> Result<Inventory, Error> {
        self.shelf.land()?;
        let files = self.shelf.tracks.values().map(|track| {
            let mut memo = track.memo.clone();
            if let Some(mut passage) = track.tickets.as_ref().map(|tickets| tickets.passage()) {
                memo.mark = passage.bookmark().map_err(|cause| passage.cannot_read(&cause))?;
            }
            Ok(memo)
        });
        Ok(Inventory {
            files: files.collect::<Result<_, Error>>()?,
            mode: self.mode,
            logs: self.watcher.as_ref().map(|watcher| watcher.logs.clone()).unwrap_or_default(),
            retired_records: self.retired_records,
        })
    }

    pub(super) fn wake_on(&self, wake: &mut Wake<'_>) {
        self.watcher.iter().for_each(|watcher| watcher.wake_on(wake));
    }

    pub(super) fn progress(&self) -> Option<f64> {
        let left = self.length.saturating_sub(self.shelf.read);
        self.watcher.is_none().then(|| share(self.shelf.read as f64, left as f64))
    }
}
