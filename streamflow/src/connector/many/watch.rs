//! Lists the files again and again, and works out what has become of each.
//!
//! A file is the one it was if it has the same inode and still holds what was read from it. Its name does not
//! matter, so nothing is read twice after a rename, and a file that has been rewritten is a new one.

use super::head::head_of;
use super::rotation::Census;
use super::shelf::Shelf;
use super::track::{Doubt, Id, Memo, Phase, Track};
use crate::connector::listing::{Listing, Object, Rotations, Vigil};
use crate::connector::place::cannot;
use crate::format::Framing;
use crate::source::{Splits, Wake};
use crate::{Error, ErrorKind};
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::io::{self, SeekFrom};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How much longer than a listing took, the next is waited for.
const PAUSE_FACTOR: u32 = 50;
/// How soon a file that ends in a whole record stops holding time back. It is still read if it grows later.
const SHORT_SETTLE: Duration = Duration::from_secs(1);

pub(super) struct Watcher {
    name: String,
    vigil: Vigil,
    rotations: Option<Arc<dyn Rotations>>,
    /// The keys of the logs that are followed.
    pub(super) logs: BTreeSet<OsString>,
    next_poll: Instant,
    last_poll_took: Duration,
    /// Whether a file waits for another to halt.
    has_held_files: bool,
}

/// A listing, and which of its objects are known files.
pub(super) struct Roll {
    pub(super) objects: Vec<Object>,
    pub(super) is_claimed: Vec<bool>,
}

/// Finds the index of the object that may be a known file.
type Search<'a> = &'a dyn Fn(&Object) -> Option<usize>;

impl Watcher {
    pub(super) fn new(name: &str, vigil: Vigil, rotations: Option<Arc<dyn Rotations>>) -> Self {
        let (name, logs) = (name.to_owned(), BTreeSet::new());
        Self {
            name,
            vigil,
            rotations,
            logs,
            next_poll: Instant::now(),
            last_poll_took: Duration::ZERO,
            has_held_files: false,
        }
    }

    pub(super) fn start<F: Framing>(
        &mut self,
        shelf: &mut Shelf<F>,
        splits: &mut Splits,
        is_fresh: bool,
    ) -> Result<(), Error> {
        self.poll(shelf, splits)?;
        if is_fresh && self.rotations.is_some() && self.logs.is_empty() {
            let problem = io::Error::new(io::ErrorKind::NotFound, "there is no such file to follow");
            return Err(cannot("read", &self.name, &problem));
        }
        // What has been lost while the job was down should stop it before it reads anything.
        if shelf.tracks.values().any(|track| track.doubt.is_some()) {
            self.poll(shelf, splits)
        } else {
            Ok(())
        }
    }

    pub(super) fn wake_on(&self, wake: &mut Wake<'_>) {
        wake.after(self.next_poll.saturating_duration_since(Instant::now()));
    }

    pub(super) fn poll_if_due<F: Framing>(
        &mut self,
        shelf: &mut Shelf<F>,
        splits: &mut Splits,
    ) -> Result<(), Error> {
        let may_release = std::mem::take(&mut shelf.has_halted) && self.has_held_files;
        if may_release || Instant::now() >= self.next_poll { self.poll(shelf, splits) } else { Ok(()) }
    }

    fn poll<F: Framing>(&mut self, shelf: &mut Shelf<F>, splits: &mut Splits) -> Result<(), Error> {
        let (start, unlistable) = (Instant::now(), |cause| cannot("read", &self.name, &cause));
        if let Some(rotations) = &self.rotations {
            let generations = rotations.generations(&self.logs).map_err(unlistable)?;
            let mut census = Census::new(&**rotations, self.vigil, generations);
            census.take(shelf, splits, &mut self.logs)?;
            self.has_held_files = shelf.tracks.values().any(|track| track.is_held);
        } else {
            let objects = shelf.listing.list().map_err(unlistable)?;
            self.take_in(Roll::of(objects), shelf, splits)?;
        }
        // One slow listing says little about the next.
        let took = start.elapsed().min(std::mem::replace(&mut self.last_poll_took, start.elapsed()));
        self.next_poll = Instant::now() + shelf.listing.poll_interval().max(took * PAUSE_FACTOR);
        Ok(())
    }

    fn take_in<F: Framing>(
        &self,
        mut roll: Roll,
        shelf: &mut Shelf<F>,
        splits: &mut Splits,
    ) -> Result<(), Error> {
        // A copy under the same name goes on where the file was, as one that rsync has extended should.
        for id in roll.call(shelf, true)? {
            if !read_on_unlisted(shelf, id) {
                miss(shelf, id, self.vigil, splits)?;
            }
        }
        let unclaimed = roll.objects.into_iter().zip(roll.is_claimed).filter(|(_, is_claimed)| !is_claimed);
        let mut new: Vec<_> =
            unclaimed.map(|(object, _)| object).filter(|object| object.length > 0).collect();
        new.sort_unstable_by(|one, other| one.key.cmp(&other.key));
        new.into_iter().for_each(|object| _ = shelf.add(Memo::of(object)));
        let settled = shelf.tracks.iter().filter(|(_, track)| has_settled(track, self.vigil));
        settled.map(|(&id, _)| id).collect::<Vec<_>>().into_iter().for_each(|id| end(shelf, id));
        Ok(())
    }
}

impl Roll {
    pub(super) fn of(objects: Vec<Object>) -> Self {
        Self { is_claimed: vec![false; objects.len()], objects }
    }

    /// Brings the known files up to date, and returns those that were not found, the oldest first.
    pub(super) fn call<F: Framing>(
        &mut self,
        shelf: &mut Shelf<F>,
        trusts_names: bool,
    ) -> Result<Vec<Id>, Error> {
        let indexed = || self.objects.iter().enumerate();
        let by_key: HashMap<_, _> = indexed().map(|(index, object)| (&object.key, index)).collect();
        let by_inode: HashMap<_, _> =
            indexed().filter_map(|(index, object)| Some((object.inode?, index))).collect();
        let same_key = |known: &Object| by_key.get(&known.key).copied();
        let searches: [Search<'_>; 3] = [
            &|known| same_key(known).filter(|&index| self.objects[index].inode == known.inode),
            &|known| by_inode.get(&known.inode?).copied(),
            &|known| same_key(known).filter(|_| trusts_names),
        ];
        // The newest first, since a file that has been rewritten is known twice for a while.
        let mut missing: Vec<_> = shelf.tracks.keys().rev().copied().collect();
        for search in searches {
            for id in std::mem::take(&mut missing) {
                match search(&shelf.tracks[&id].memo.object).filter(|&index| !self.is_claimed[index]) {
                    Some(index) if claim(shelf, id, &self.objects[index])? => self.is_claimed[index] = true,
                    _ => missing.push(id),
                }
            }
        }
        missing.reverse();
        Ok(missing)
    }
}

/// Takes `object` for the file of track `id`, if it is.
fn claim<F: Framing>(shelf: &mut Shelf<F>, id: Id, object: &Object) -> Result<bool, Error> {
    let track = shelf.tracks.get_mut(&id).expect("the track is on the shelf");
    let known = &track.memo.object;
    let is_untouched = track.doubt.is_none() && object.is_as(known) && object.inode == known.inode;
    if is_untouched && object.key == known.key {
        (track.is_restored, track.is_unlisted) = (false, false);
        return Ok(true);
    }
    match if is_untouched { Ok(true) } else { is_in(track, object, &*shelf.listing) } {
        Ok(true) => move_to(shelf, id, object.clone())?,
        Ok(false) => return Ok(false),
        // It has moved again, so the next listing has to tell.
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => track.doubt = Some(Doubt::Changed),
        Err(cause) => return Err(cannot("read", &shelf.listing.name(&object.key), &cause)),
    }
    Ok(true)
}

/// Whether `object` starts with what is known of the file of `track`.
fn is_in<F>(track: &mut Track<F>, object: &Object, listing: &dyn Listing) -> io::Result<bool> {
    if !listing.can_grow() {
        return Ok(object.is_as(&track.memo.object) || track.extent == 0 && track.tickets.is_none());
    }
    // Before the check, which then vouches for it.
    let head = track.memo.lineage.as_ref().map(|_| head_of(object, listing)).transpose()?;
    let is_in = match (&track.memo.mark, &track.memo.lineage, &head) {
        (Some(mark), ..) if mark.extent > 0 => mark.is_in(&mut listing.open(object)?)?,
        (_, Some(lineage), Some(head)) => head.bytes.starts_with(&lineage.head.bytes),
        _ => true,
    };
    if let (true, Some(lineage), Some(head)) = (is_in, &mut track.memo.lineage, head) {
        lineage.head = head;
    }
    Ok(is_in)
}

/// Says that the file of track `id` is now `object`.
pub(super) fn move_to<F: Framing>(shelf: &mut Shelf<F>, id: Id, object: Object) -> Result<(), Error> {
    let name = shelf.listing.name(&object.key);
    let track = shelf.stir(id);
    let known = std::mem::replace(&mut track.memo.object, object);
    let object = &track.memo.object;
    if (&object.key, object.inode) != (&known.key, known.inode) {
        track.tickets = None;
    }
    if !object.is_as(&known) {
        (track.changed_at, track.is_ending) = (Instant::now(), false);
    }
    (track.doubt, track.is_restored, track.is_unlisted) = (None, false, false);
    match track.memo.phase {
        Phase::Dry | Phase::Done if object.length > track.extent => track.memo.phase = Phase::Due,
        Phase::Torn if object.length > track.extent => {
            let problem = "it has grown after its last line, which had no line end, was read as a record. Write \
                           files under a hidden name and then rename them, or give `.settle_after(..)` more time";
            return Err(cannot("read", &name, &io::Error::other(problem)));
        }
        _ => {}
    }
    Ok(())
}

/// Goes on with a file that has been deleted or moved away, if it is still open and has not been truncated.
pub(super) fn read_on_unlisted<F: Framing>(shelf: &mut Shelf<F>, id: Id) -> bool {
    let track = shelf.stir(id);
    let handle = track.tickets.as_ref().map(|tickets| tickets.passage().handle().clone());
    let (Some(handle), Some(mark)) = (handle.filter(|handle| handle.is_open()), &track.memo.mark) else {
        return false;
    };
    let Ok(length) = handle.inspect(|bytes| mark.verify(bytes).and_then(|()| bytes.seek(SeekFrom::End(0))))
    else {
        return false;
    };
    if std::mem::replace(&mut track.memo.object.length, length) != length {
        (track.changed_at, track.is_ending) = (Instant::now(), false);
    }
    if length > track.extent {
        track.memo.phase = Phase::Due;
    }
    (track.doubt, track.is_unlisted) = (None, true);
    true
}

/// Notes that a file cannot be found. The second time in a row, it is given up.
pub(super) fn miss<F: Framing>(
    shelf: &mut Shelf<F>,
    id: Id,
    vigil: Vigil,
    splits: &mut Splits,
) -> Result<(), Error> {
    let track = shelf.tracks.get_mut(&id).expect("the track is on the shelf");
    if track.doubt.replace(Doubt::Missing) != Some(Doubt::Missing) {
        return Ok(());
    }
    let Memo { object, phase, lineage, .. } = &track.memo;
    let name = shelf.listing.name(&object.key);
    let loss = match phase {
        _ if phase.is_over() => None,
        _ if object.length > track.extent || track.has_fragment() => {
            Some((ErrorKind::Io, "it was removed or truncated before all of it had been read"))
        }
        _ if track.is_restored && lineage.is_some() => Some((
            ErrorKind::Checkpoint,
            "it was removed or truncated while the job was down, and no copy is beside it, so lines may be lost",
        )),
        _ => None,
    };
    match loss {
        Some((_, loss)) if vigil.skips_lost_files => tracing::warn!("skipping {name}: {loss}"),
        Some((kind, loss)) => {
            let kind = if track.is_restored { ErrorKind::Checkpoint } else { kind };
            let problem =
                format!("cannot read {name}: {loss}; put it back, or go on with `.skip_lost_files()`");
            return Err(Error::of(kind, io::Error::other(problem)));
        }
        None => {}
    }
    shelf.forget(id, splits);
    Ok(())
}

/// Whether all of a file has been read, and it has stayed as it is for long enough to count as complete.
pub(super) fn has_settled<F: Framing>(track: &Track<F>, vigil: Vigil) -> bool {
    if track.memo.phase != Phase::Dry || track.doubt.is_some() {
        return false;
    }
    let is_plain = track.tickets.as_ref().is_some_and(|tickets| tickets.passage().is_plain());
    let patience = Duration::from_millis(vigil.settle_after.as_millis().max(0).unsigned_abs());
    let patience = if is_plain && !track.has_fragment() { patience.min(SHORT_SETTLE) } else { patience };
    track.changed_at.elapsed() >= patience
}

/// Gives a file a last turn, for a last line that has no line end.
pub(super) fn end<F: Framing>(shelf: &mut Shelf<F>, id: Id) {
    let track = shelf.stir(id);
    (track.memo.phase, track.is_ending) = (Phase::Due, true);
}
