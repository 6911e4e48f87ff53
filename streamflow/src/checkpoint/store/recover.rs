//! Chooses the checkpoint to resume from, and verifies it. Nothing here changes a file.

use super::layout::{Extent, Index, PREAMBLE_LENGTH, Preamble, VERSION};
use super::names::{self, Listing};
use super::storage::Storage;
use super::{Loaded, failed_to, refusal};
use crate::Error;
use std::io;
use std::path::Path;

const WAY_OUT: &str = "help: put the folder back from a backup, or give the job an empty folder and start it \
                       from a savepoint or from the beginning, which may repeat output";

/// Why a checkpoint could not be loaded.
pub(super) enum Fault {
    /// It is lost for good, so an earlier one may be tried. The text names the file.
    Damaged(String),
    /// It may well be sound, so it must not be passed over.
    Unreadable(Error),
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Damaged(what) => {
                refusal(format!("{what}\nhelp: use a backup of it, or another savepoint"))
            }
            Fault::Unreadable(error) => error,
        }
    }
}

fn damaged(file: &Path, how: &str) -> Fault {
    Fault::Damaged(format!("the checkpoint file {} {how}", file.display()))
}

pub(super) fn list(storage: &dyn Storage, folder: &Path) -> Result<Listing, Error> {
    Ok(Listing::of(&storage.list(folder).map_err(failed_to("list", folder))?))
}

/// The newest sound checkpoint that may be restored, or `None` if the folder has never had one.
pub(super) fn newest(
    storage: &dyn Storage,
    folder: &Path,
    listing: &Listing,
) -> Result<Option<(Index, Loaded)>, Error> {
    let Some(newest) = listing.newest() else {
        return refuse_lone_savepoints(storage, folder).map(|()| None);
    };
    // One that is newer than the marker was never reported as written, so nothing was published on it.
    let marker = listing.markers.last();
    let mut candidates = vec![newest];
    candidates.extend(marker.map(|marker| marker.latest).filter(|&latest| latest != newest));
    candidates.extend(marker.and_then(|marker| marker.fallback));

    let mut damage = Vec::new();
    for number in candidates {
        match checkpoint(storage, folder, number) {
            Ok(found) => {
                if !damage.is_empty() {
                    tracing::warn!("{}; falling back to checkpoint {number}", damage.join(", and "));
                }
                return Ok(Some(found));
            }
            Err(Fault::Damaged(what)) => damage.push(what),
            Err(Fault::Unreadable(error)) => return Err(error),
        }
    }
    damage.dedup();
    Err(refusal(format!(
        "{}; no earlier checkpoint can be restored without the risk of repeating or losing output\n{WAY_OUT}",
        damage.join(", and ")
    )))
}

fn refuse_lone_savepoints(storage: &dyn Storage, folder: &Path) -> Result<(), Error> {
    let savepoints = folder.join(names::SAVEPOINTS);
    if !storage.is_folder(&savepoints) {
        return Ok(());
    }
    let names = storage.list(&savepoints).map_err(failed_to("list", &savepoints))?;
    match names.iter().filter(|name| names::is_savepoint(name)).max() {
        None => Ok(()),
        Some(name) => Err(refusal(format!(
            "the checkpoints of {} are gone, though {} shows that it had some\n{WAY_OUT}",
            folder.display(),
            savepoints.join(name).display()
        ))),
    }
}

pub(super) fn checkpoint(
    storage: &dyn Storage,
    folder: &Path,
    number: u64,
) -> Result<(Index, Loaded), Fault> {
    let path = folder.join(names::checkpoint(number));
    let (index, loaded) = file(storage, &path)?;
    if loaded.number != number {
        return Err(damaged(&path, &format!("holds checkpoint {} instead", loaded.number)));
    }
    Ok((index, loaded))
}

/// Loads a checkpoint or a savepoint, with the segments that it needs from the files beside it.
pub(super) fn file(storage: &dyn Storage, path: &Path) -> Result<(Index, Loaded), Fault> {
    let index = read_index(storage, path)?;
    let part = |extent: &Extent| {
        if extent.holder == index.number() {
            read_part(storage, path, extent)
        } else {
            read_part(storage, &path.with_file_name(names::checkpoint(extent.holder)), extent)
        }
    };
    let manifest = part(&index.manifest)?;
    let segments = index.segments.iter().map(|(&id, extent)| Ok((id, part(extent)?)));
    let loaded = Loaded { number: index.number(), manifest, segments: segments.collect::<Result<_, _>>()? };
    Ok((index, loaded))
}

fn read_index(storage: &dyn Storage, file: &Path) -> Result<Index, Fault> {
    let Preamble { version, index_length } = Preamble::decode(&read(storage, file, 0, PREAMBLE_LENGTH)?)
        .ok_or_else(|| damaged(file, "is damaged at its start, or is not a checkpoint"))?;
    if version != VERSION {
        return Err(Fault::Unreadable(refusal(format!(
            "{} has checkpoint format {version}, and this streamflow reads only format {VERSION}\n\
             help: use the newer streamflow that wrote it",
            file.display()
        ))));
    }
    Index::decode(&read(storage, file, PREAMBLE_LENGTH, index_length)?)
        .ok_or_else(|| damaged(file, "has a damaged index"))
}

fn read_part(storage: &dyn Storage, file: &Path, extent: &Extent) -> Result<Vec<u8>, Fault> {
    let bytes = read(storage, file, extent.offset, extent.length)?;
    if !extent.matches(&bytes) {
        return Err(damaged(file, &format!("fails the checksum of its part at byte {}", extent.offset)));
    }
    Ok(bytes)
}

fn read(storage: &dyn Storage, file: &Path, offset: u64, length: u64) -> Result<Vec<u8>, Fault> {
    match storage.read(file, offset, length) {
        Ok(bytes) if bytes.len() as u64 == length => Ok(bytes),
        Ok(_) => Err(damaged(file, "is cut short")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(damaged(file, "is missing")),
        Err(error) => Err(Fault::Unreadable(failed_to("read", file)(error))),
    }
}
