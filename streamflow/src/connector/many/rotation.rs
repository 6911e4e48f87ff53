//! Follows logs through rotation: by rename, or by copy and truncate, with or without compression.
//!
//! Each file of a log is a track. One that is no longer under its inode is looked for by its content, and a
//! rotated file that holds nothing known has come and gone unseen. They are read from old to new.

use super::head::{HEAD_SIZE, Head, head_of};
use super::shelf::Shelf;
use super::track::{Doubt, Id, Lineage, Memo, Phase, Track};
use super::watch::{Roll, end, has_settled, miss, move_to, read_on_unlisted};
use crate::Error;
use crate::connector::bookmark::{Bookmark, is_change};
use crate::connector::fingerprint::Fingerprint;
use crate::connector::listing::{Generation, Listing, Object, Rotations, Vigil};
use crate::connector::place::cannot;
use crate::format::Framing;
use crate::source::Splits;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, ErrorKind, SeekFrom};
use std::time::Duration;
use twox_hash::XxHash3_64;

/// How long a log that has been moved away, and has no successor, is kept open in case its writer goes on.
const UNLISTED_PATIENCE: Duration = Duration::from_secs(60);

/// A file that is not one of the known ones, as far as its inode tells.
struct Stranger {
    generation: Generation,
    head: Head,
}

/// One look at the files of the logs.
pub(super) struct Census<'a> {
    rotations: &'a dyn Rotations,
    vigil: Vigil,
    generations: Vec<Generation>,
}

impl<'a> Census<'a> {
    pub(super) fn new(rotations: &'a dyn Rotations, vigil: Vigil, generations: Vec<Generation>) -> Self {
        Self { rotations, vigil, generations }
    }

    pub(super) fn take<F: Framing>(
        &mut self,
        shelf: &mut Shelf<F>,
        splits: &mut Splits,
        logs: &mut BTreeSet<OsString>,
    ) -> Result<(), Error> {
        let live = self.generations.iter().filter(|it| it.object.key == it.log);
        let homes: BTreeMap<_, _> = live.map(|it| (it.log.clone(), it.object.inode)).collect();
        let mut now_listed: BTreeSet<_> = self.generations.iter().map(|it| it.log.clone()).collect();
        let mut roll = Roll::of(self.generations.iter().map(|it| it.object.clone()).collect());
        let missing = roll.call(shelf, false)?;
        let unclaimed = roll.objects.iter().zip(&roll.is_claimed).filter(|(_, is_claimed)| !**is_claimed);
        let new: BTreeSet<_> = unclaimed.map(|(object, _)| &object.key).collect();
        let names = outline(&self.generations, &new);
        let mut strangers = self.strangers(&roll, &*shelf.listing)?;
        // A listing that a rotation has overtaken may lack a file or its end, and the next would be read before it.
        let is_news = !missing.is_empty() || !strangers.is_empty();
        let again = is_news.then(|| self.rotations.generations(logs).ok()).flatten();
        let again = outline(&again.unwrap_or_default(), &new);
        let truncated = refresh_heads(shelf, |log| strangers.contains_key(log), &missing);
        let is_steady = |log: &OsString| names.get(log) == again.get(log) && !truncated.contains(log);
        strangers.retain(|log, _| is_steady(log));
        for id in missing {
            if !is_steady(&lineage(&shelf.tracks[&id]).log) {
                shelf.stir(id).doubt.get_or_insert(Doubt::Changed);
            } else if !self.find(shelf, id, &mut strangers)? {
                miss(shelf, id, self.vigil, splits)?;
            }
        }
        for (log, strangers) in strangers {
            admit(shelf, strangers, homes.get(&log).copied().flatten(), logs.contains(&log));
        }
        let mut by_log = BTreeMap::<_, Vec<_>>::new();
        for (&id, track) in shelf.tracks.iter().filter(|(_, track)| !track.memo.phase.is_over()) {
            by_log.entry(lineage(track).log.clone()).or_default().push((is_live(track), id));
        }
        for (log, mut files) in by_log {
            files.sort_unstable();
            self.line_up(shelf, &files.into_iter().map(|(_, id)| id).collect::<Vec<_>>());
            now_listed.insert(log);
        }
        *logs = now_listed;
        Ok(())
    }

    fn strangers(
        &mut self,
        roll: &Roll,
        listing: &dyn Listing,
    ) -> Result<BTreeMap<OsString, Vec<Stranger>>, Error> {
        let mut strangers = BTreeMap::<_, Vec<_>>::new();
        for (generation, &is_claimed) in self.generations.drain(..).zip(&roll.is_claimed) {
            if is_claimed || generation.object.length == 0 {
                continue;
            }
            match head_of(&generation.object, listing) {
                Ok(head) if head.bytes.is_empty() => {}
                Ok(head) => {
                    strangers.entry(generation.log.clone()).or_default().push(Stranger { generation, head })
                }
                Err(cause) if cause.kind() == ErrorKind::NotFound || !generation.is_wanted => {}
                Err(cause) => return Err(cannot("read", &listing.name(&generation.object.key), &cause)),
            }
        }
        Ok(strangers)
    }

    /// Looks for the content of a file that is no longer where it was.
    fn find<F: Framing>(
        &self,
        shelf: &mut Shelf<F>,
        id: Id,
        strangers: &mut BTreeMap<OsString, Vec<Stranger>>,
    ) -> Result<bool, Error> {
        let log = lineage(&shelf.tracks[&id]).log.clone();
        if adopt_one(shelf, id, strangers.entry(log.clone()).or_default())? || read_on_unlisted(shelf, id) {
            return Ok(true);
        }
        let known = &shelf.tracks[&id].memo;
        if known.phase.is_over() {
            return Ok(false);
        }
        let neighbours = self.rotations.neighbours(&log);
        let mut neighbours = neighbours.map_err(|cause| cannot("read", &shelf.listing.name(&log), &cause))?;
        let is_spoken_for = |object: &Object| {
            let is_known =
                |(&other, track): (&Id, &Track<F>)| other != id && track.memo.object.key == object.key;
            object.key == log || shelf.tracks.iter().any(is_known)
        };
        neighbours.retain(|object| !is_spoken_for(object));
        neighbours.sort_by_key(|object| (object.inode != known.object.inode, -object.modified));
        let stranger = |object: Object| {
            let head = head_of(&object, &*shelf.listing).ok()?;
            Some(Stranger { generation: Generation { object, log: log.clone(), is_wanted: false }, head })
        };
        // Among files of any name, one that is merely the start of it proves too little.
        let holds_head = |it: &Stranger| it.head.bytes.starts_with(&lineage(&shelf.tracks[&id]).head.bytes);
        let mut candidates = neighbours.into_iter().filter_map(stranger).filter(holds_head).collect();
        let is_found = adopt_one(shelf, id, &mut candidates)?;
        shelf.stir(id).is_unlisted |= is_found;
        Ok(is_found)
    }

    /// Lets each of the unfinished `files` of a log wait for those before it, and ends those that have a successor.
    fn line_up<F: Framing>(&self, shelf: &mut Shelf<F>, files: &[Id]) {
        let mut is_held = false;
        for (index, &id) in files.iter().enumerate() {
            if shelf.tracks[&id].is_held != is_held {
                shelf.stir(id).is_held = is_held;
            }
            let track = &shelf.tracks[&id];
            let is_abandoned = track.is_unlisted && track.changed_at.elapsed() >= UNLISTED_PATIENCE;
            let next = files.get(index + 1).copied();
            match next {
                Some(next) if !is_held && is_continued_by(track, &shelf.tracks[&next]) => {
                    hand_over(shelf, id, next)
                }
                _ if (next.is_some() || is_abandoned) && has_settled(track, self.vigil) => end(shelf, id),
                _ => {}
            }
            let track = &shelf.tracks[&id];
            is_held |= track.memo.phase == Phase::Due || track.doubt.is_some();
        }
    }
}

/// Reads the head of each `chosen` log again, since a copy may be newer than the listing, and says which have been
/// truncated meanwhile.
fn refresh_heads<F>(
    shelf: &mut Shelf<F>,
    chosen: impl Fn(&OsString) -> bool,
    missing: &[Id],
) -> BTreeSet<OsString> {
    let mut truncated = BTreeSet::new();
    for (_, track) in shelf.tracks.iter_mut().filter(|(id, track)| is_live(track) && !missing.contains(id)) {
        let Some(lineage) = track.memo.lineage.as_mut().filter(|lineage| chosen(&lineage.log)) else {
            continue;
        };
        match head_of(&track.memo.object, &*shelf.listing) {
            Ok(head) if head.bytes.starts_with(&lineage.head.bytes) => lineage.head = head,
            _ => _ = truncated.insert(lineage.log.clone()),
        }
    }
    truncated
}

/// What a rotation changes in each log: the names and inodes of its files, and the length of a `new` copy.
fn outline(generations: &[Generation], new: &BTreeSet<&OsString>) -> BTreeMap<OsString, BTreeSet<Entry>> {
    let mut logs = BTreeMap::<_, BTreeSet<_>>::new();
    for Generation { object: Object { key, inode, length, .. }, log, .. } in generations {
        let length = (key != log && new.contains(key)).then_some(*length);
        logs.entry(log.clone()).or_default().insert((key.clone(), *inode, length));
    }
    logs
}

type Entry = (OsString, Option<u64>, Option<u64>);

fn lineage<F>(track: &Track<F>) -> &Lineage {
    track.memo.lineage.as_ref().expect("each file of a log has a lineage")
}

fn is_live<F>(track: &Track<F>) -> bool {
    track.memo.object.key == lineage(track).log && !track.is_unlisted && track.doubt != Some(Doubt::Missing)
}

/// Moves track `id` to the one of the `strangers` that holds its content, if any does.
fn adopt_one<F: Framing>(shelf: &mut Shelf<F>, id: Id, strangers: &mut Vec<Stranger>) -> Result<bool, Error> {
    let (track, listing) = (&shelf.tracks[&id], &*shelf.listing);
    let (mark, head) = (track.memo.mark.as_ref().filter(|mark| mark.extent > 0), &lineage(track).head.bytes);
    let is_rotated = |it: &Stranger| it.generation.object.key != it.generation.log;
    let is_the_same = |it: &Stranger| match mark {
        Some(mark) => {
            listing.open(&it.generation.object).and_then(|mut bytes| mark.is_in(&mut bytes)).unwrap_or(false)
        }
        None => it.head.bytes.starts_with(head) && (is_rotated(it) || track.memo.phase != Phase::Ignored),
    };
    // It has been compressed, or was copied before the last of the lines that we have read were written.
    let is_alike = |it: &Stranger| {
        let is_short = it.generation.object.length < track.extent.max(head.len() as u64);
        is_rotated(it)
            && (is_short || !it.head.is_plain)
            && (it.head.bytes.starts_with(head) || head.starts_with(&it.head.bytes))
    };
    let (index, is_same) = match strangers.iter().position(is_the_same) {
        Some(index) => (index, true),
        None if let Some(index) = strangers.iter().position(is_alike) => (index, false),
        None => return Ok(false),
    };
    let Stranger { generation: Generation { object, .. }, head } = strangers.remove(index);
    let track = shelf.stir(id);
    if !is_same {
        // Its text is passed over up to the bookmark, in case more was written than we saw.
        track.memo.mark = track.memo.mark.take().map(Bookmark::detached);
        track.extent = if track.memo.phase == Phase::Torn { object.length } else { 0 };
        track.memo.mark.iter_mut().for_each(|mark| mark.extent = track.extent);
    }
    (track.tickets, track.is_ending) = (None, false);
    track.memo.lineage.iter_mut().for_each(|lineage| lineage.head.clone_from(&head));
    move_to(shelf, id, object).map(|()| true)
}

/// Gives tracks to the `strangers` of one log, which is now written to the inode `home`.
fn admit<F: Framing>(shelf: &mut Shelf<F>, strangers: Vec<Stranger>, home: Option<u64>, is_known: bool) {
    let Some(log) = strangers.first().map(|it| it.generation.log.clone()) else { return };
    let kin = || shelf.tracks.values().map(lineage).filter(|lineage| lineage.log == log);
    let is_truncated_in_place = kin().any(|lineage| lineage.home == home);
    let live = strangers.iter().find(|it| it.generation.object.key == log);
    let live = live.map(|it| (it.head.bytes.clone(), it.generation.object.clone()));
    for Stranger { generation: Generation { object, is_wanted, .. }, head } in strangers {
        let first_line = head.bytes.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        let is_early = if object.key == log {
            !first_line.ends_with(b"\n") && head.bytes.len() < HEAD_SIZE
        } else {
            // The copy of a file that has yet to be truncated or deleted.
            let kin = shelf.tracks.values().filter(|track| lineage(track).log == log);
            kin.filter(|track| is_known || track.memo.phase != Phase::Ignored)
                .map(|track| (&lineage(track).head.bytes, &track.memo.object, track.memo.mark.as_ref()))
                .chain(live.iter().map(|(head, object)| (head, object, None)))
                .any(|(known, original, mark)| {
                    known.starts_with(&head.bytes)
                        && !(head.is_plain
                            && head.bytes.len() == HEAD_SIZE
                            && differs(&object, original, mark, &*shelf.listing).unwrap_or(false))
                })
        };
        if is_early {
            continue;
        }
        let phase = if is_wanted || is_known { Phase::Due } else { Phase::Ignored };
        let home = if is_truncated_in_place { home } else { object.inode };
        let first_line = XxHash3_64::oneshot(first_line);
        shelf.add(Memo {
            phase,
            lineage: Some(Box::new(Lineage { log: log.clone(), head, home, first_line })),
            ..Memo::of(object)
        });
    }
}

/// Whether a file that starts as `original` does is still no copy of it, as with logs that start with a long banner.
fn differs(
    object: &Object,
    original: &Object,
    mark: Option<&Bookmark>,
    listing: &dyn Listing,
) -> io::Result<bool> {
    let (head, mut bytes) = (head_of(original, listing)?, listing.open(original)?);
    let print = Fingerprint::of(&mut listing.open(object)?, 0..object.length)?;
    let is_other = print.verify(&mut bytes, 0, "it").is_err_and(|error| is_change(&error));
    // Last, since a truncation just now would make any copy differ.
    let is_intact = match mark {
        Some(mark) if mark.extent > 0 => mark.is_in(&mut bytes)?,
        _ => bytes.seek(SeekFrom::End(0))? >= original.length,
    };
    Ok(head.is_plain && is_other && is_intact)
}

/// Whether `next` is where the writer of `track` went on, unaware that its file had been copied and truncated.
fn is_continued_by<F>(track: &Track<F>, next: &Track<F>) -> bool {
    let (old, new) = (lineage(track), lineage(next));
    let is_ready = track.memo.phase == Phase::Dry && track.doubt.is_none() && next.memo.mark.is_none();
    is_ready && old.home.is_some() && old.home == new.home && old.first_line != new.first_line
}

/// Passes the header and a half-written line on to the next file.
fn hand_over<F: Framing>(shelf: &mut Shelf<F>, id: Id, next: Id) {
    let track = shelf.stir(id);
    let (first_line, mark) = (lineage(track).first_line, track.memo.mark.clone());
    track.memo.mark.iter_mut().for_each(|mark| mark.carry.clear());
    (track.memo.phase, track.tickets) = (Phase::Done, None);
    let next = shelf.stir(next);
    next.memo.mark = mark.map(|mark| Bookmark { offset: 0, ..mark.detached() });
    next.memo.lineage.iter_mut().for_each(|lineage| lineage.first_line = first_line);
    next.tickets = None;
}
