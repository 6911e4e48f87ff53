//! Text in a cluster. A list of files is shared out by file, and a single file is dealt out in stretches.
//!
//! Where records are lines, a process reads only its own byte ranges. In any other file, only the bytes before a record
//! tell where it starts, so each process cuts all of the file into the same blocks, and parses its own.

use super::{Position, Reader, Supply, TYPICAL_RECORD_SIZE, TextBatch};
use crate::Error;
use crate::checkpoint::Saved;
use crate::cluster::division::{Allotment, Divisible, Division, Share};
use crate::connector::bookmark::Bookmark;
use crate::connector::cutter::{Cut, MAX_READ};
use crate::connector::fingerprint::Fingerprint;
use crate::connector::handle::{End, Handle};
use crate::connector::input::{Input, Stream};
use crate::connector::listing::{Listed, Scope};
use crate::connector::many::Inventory;
use crate::connector::passage::Passage;
use crate::connector::place::cannot;
use crate::connector::ranges::{LinedFile, Ranges};
use crate::connector::sharing::Owners;
use crate::connector::tickets::Ticket;
use crate::format::{Format, Framing};
use crate::sink::JobInfo;
use crate::source::{Splits, Status};
use std::ops::Range;
use std::sync::Arc;
use twox_hash::XxHash3_64;

/// The bytes that stand for one record in a [`Division`].
const UNIT: u64 = TYPICAL_RECORD_SIZE as u64;

pub(in crate::connector) struct Dealing<F> {
    pub(in crate::connector) share: Share,
    pub(in crate::connector) allotment: Allotment,
    ranges: Option<Ranges<F>>,
    at: u128,
    /// The tickets for other processes' blocks, which are redeemed before the next of this one's.
    passed: Vec<Ticket<F>>,
}

impl<F> Dealing<F> {
    pub(in crate::connector) fn new(share: Share) -> Box<Self> {
        Box::new(Self { share, allotment: Allotment::default(), ranges: None, at: 0, passed: Vec::new() })
    }
}

/// What a batch of a file that is dealt has to read.
pub(super) enum Lot<F> {
    Range(Arc<LinedFile>, Range<u64>),
    /// It keeps the block of the last.
    Tickets(Vec<Ticket<F>>),
}

impl<F: Framing> Lot<F> {
    pub(super) fn redeem(self, cut: &mut Cut<F::Header>) -> Result<(), Error> {
        match self {
            Self::Range(file, range) => file.read(range, &mut cut.block),
            // Each is redeemed even after a failure, since later ones wait for it.
            Self::Tickets(tickets) => tickets.into_iter().map(|it| it.redeem(cut)).fold(Ok(()), Result::and),
        }
    }
}

fn offset_of<F: Framing>(ranges: &Ranges<F>, at: u128) -> u64 {
    ranges.file().length.min(ranges.start + at as u64 * UNIT)
}

impl<P: Input, F: Format> Reader<P, F> {
    /// Narrows what is about to be opened to this process's share, if it has one.
    pub(super) fn take_share(
        &mut self,
        mut stream: Stream,
        (mark, mut inventory): (&Option<Bookmark>, Option<Inventory>),
        splits: &mut Splits,
        job: &JobInfo,
    ) -> Result<Option<(Stream, Option<Inventory>)>, Error> {
        let Some(mut dealing) = self.dealing.take() else { return Ok(Some((stream, inventory))) };
        match &mut stream {
            Stream::Listed(Listed { scope: Scope::Fixed(objects), .. }) => {
                let (owners, allotment) = Owners::allot(dealing.share, objects);
                inventory.iter_mut().for_each(|inventory| inventory.narrow(&owners, splits));
                dealing.allotment = allotment;
            }
            &mut Stream::Stored { length: Some(length), .. } => {
                self.probe(&mut dealing, mark.clone(), length, job)?
            }
            _ => {}
        }
        Ok((!self.dealing.insert(dealing).allotment.is_empty).then_some((stream, inventory)))
    }

    /// Opens the file a second time, to find out how it can be dealt.
    fn probe(
        &self,
        dealing: &mut Dealing<F::Framing>,
        mark: Option<Bookmark>,
        length: u64,
        job: &JobInfo,
    ) -> Result<(), Error> {
        let name = self.place.name();
        let cannot_read = |cause| cannot("read", &name, &cause);
        let Stream::Stored { bytes, .. } = self.place.open(job).map_err(cannot_read)? else { return Ok(()) };
        let handle = Handle::of(bytes, End::At(length));
        let print = handle.inspect(|bytes| Fingerprint::of(bytes, 0..length)).map_err(cannot_read)?;
        if !dealing.share.routes_errors {
            let probe = Passage::new(self.cutters()(&name), handle, self.declared()?, false);
            dealing.ranges = Ranges::of(probe, mark, length, self.max_record_size);
        }
        let division = match &dealing.ranges {
            Some(ranges) => Division::Ranges {
                start: 0,
                end: (length - ranges.start).div_ceil(UNIT).into(),
                first_number: ranges.next_line,
                most: MAX_READ / TYPICAL_RECORD_SIZE,
            },
            None => Division::Blocks { size: dealing.share.block_size },
        };
        dealing.allotment =
            Allotment { division, print: XxHash3_64::oneshot(&Saved::of(&print)?.0), is_empty: false };
        Ok(())
    }

    /// Fills `batch`, if the input is a file that is dealt.
    pub(super) fn deal(&mut self, batch: &mut TextBatch<F>, limit: usize) -> Option<Status> {
        let dealing = self.dealing.as_mut().filter(|dealing| dealing.allotment.division.is_dealt())?;
        let Some(Supply::Single(file)) = &mut self.supply else { return None };
        let at = dealing.at;
        dealing.at += limit as u128;
        if let Some(ranges) = &dealing.ranges {
            let range = offset_of(ranges, at)..offset_of(ranges, dealing.at);
            batch.unread = (range.end - range.start) as usize;
            batch.lot = Some(Lot::Range(Arc::clone(ranges.file()), range));
            return Some(Status::More);
        }
        let (ticket, status) = file.issue(limit * TYPICAL_RECORD_SIZE);
        batch.unread = ticket.as_ref().map_or(0, |ticket| ticket.estimate);
        batch.lot = ticket.map(|ticket| Lot::Tickets(dealing.passed.drain(..).chain([ticket]).collect()));
        Some(status)
    }

    /// Catches up with the other processes, and gives the position if the file's own reader does not know it.
    pub(super) fn dealt_position(&mut self) -> Result<Option<Saved>, Error> {
        let Some(dealing) = &mut self.dealing else { return Ok(None) };
        Lot::Tickets(std::mem::take(&mut dealing.passed)).redeem(&mut Cut::default())?;
        let Some(ranges) = &dealing.ranges else { return Ok(None) };
        Saved::of(&Position::Single(Some(ranges.bookmark(offset_of(ranges, dealing.at))?))).map(Some)
    }

    pub(super) fn dealt_progress(&self) -> Option<f64> {
        let dealing = self.dealing.as_ref()?;
        let ranges = dealing.ranges.as_ref()?;
        Some(offset_of(ranges, dealing.at) as f64 / ranges.file().length as f64)
    }
}

impl<P: Input, F: Format> Divisible for Reader<P, F> {
    fn divide(&mut self, share: Share) -> bool {
        let is_stored = self.place.can_replay() && self.place.is_bounded();
        self.dealing = is_stored.then(|| Dealing::new(share));
        is_stored
    }

    fn allotment(&self) -> Allotment {
        self.dealing.as_ref().map(|dealing| dealing.allotment).unwrap_or_default()
    }

    fn strays(&mut self) -> Status {
        self.place.strays()
    }

    fn aim(&mut self, at: u128) {
        let (Some(dealing), Some(Supply::Single(file))) = (&mut self.dealing, &mut self.supply) else {
            return;
        };
        if let Division::Blocks { size } = dealing.allotment.division {
            let blocks = (dealing.at..at).step_by(size);
            dealing.passed.extend(blocks.map_while(|_| file.issue(size * TYPICAL_RECORD_SIZE).0));
        }
        dealing.at = at;
    }

    fn numbers_used(&mut self, at: u128) -> Option<u64> {
        let ranges = self.dealing.as_ref()?.ranges.as_ref()?;
        Some(ranges.file().take_line_count(offset_of(ranges, at)))
    }

    fn renumber(&mut self, next: u64) {
        self.dealing
            .iter_mut()
            .flat_map(|dealing| &mut dealing.ranges)
            .for_each(|ranges| ranges.next_line = next);
    }

    fn merge(&self, own: &Saved, other: &Saved, first_split: u32) -> Result<Saved, Error> {
        let mut own = own.get()?;
        if let (Position::Many(own), Position::Many(other)) = (&mut own, other.get()?) {
            own.merge(other, first_split);
        }
        Saved::of(&own)
    }
}
