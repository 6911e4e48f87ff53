//! The files of a bounded source: those that were listed when it started.

use super::shelf::Shelf;
use super::track::{Memo, Phase};
use crate::Error;
use crate::connector::listing::{Listing, Object};
use crate::connector::place::{cannot, changed};
use crate::format::Framing;
use std::collections::BTreeMap;
use std::io;

/// Checks the `objects` against what a checkpoint has put on the shelf, and adds the others in order of name.
pub(super) fn stock<F: Framing>(shelf: &mut Shelf<F>, objects: Vec<Object>) -> Result<(), Error> {
    let mut listed: BTreeMap<_, _> = objects.into_iter().map(|object| (object.key.clone(), object)).collect();
    for track in shelf.tracks.values_mut() {
        let found = listed.remove(&track.memo.object.key);
        recognize(&mut track.memo, found, &*shelf.listing)
            .map_err(|cause| cannot("resume reading", &shelf.listing.name(&track.memo.object.key), &cause))?;
    }
    listed.into_values().for_each(|object| _ = shelf.add(Memo::of(object)));
    Ok(())
}

fn recognize(memo: &mut Memo, found: Option<Object>, listing: &dyn Listing) -> io::Result<()> {
    let is_done = memo.phase == Phase::Done;
    let Some(object) = found else { return if is_done { Ok(()) } else { Err(changed("it is gone")) } };
    match &memo.mark {
        Some(_) if object.tag != memo.object.tag => return Err(changed("it has been replaced")),
        Some(mark) if object.tag.is_none() && !(is_done && object.is_as(&memo.object)) => {
            mark.verify(&mut listing.open(&object)?)?;
        }
        _ => {}
    }
    memo.object = object;
    Ok(())
}
