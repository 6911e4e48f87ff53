//! Reads one stored file, which stays open.

use super::bookmark::Bookmark;
use super::cutter::Cutter;
use super::decode::Declared;
use super::handle::{End, Handle};
use super::input::Seekable;
use super::passage::Passage;
use super::place::cannot;
use super::tickets::{Ticket, Tickets};
use crate::Error;
use crate::format::Framing;
use crate::source::Status;

pub(super) struct Single<F> {
    tickets: Tickets<F>,
    length: Option<u64>,
}

impl<F: Framing> Single<F> {
    pub(super) fn open(
        cutter: Cutter<F>,
        (bytes, length): (Box<dyn Seekable>, Option<u64>),
        declared: Declared,
        mark: Option<Bookmark>,
    ) -> Result<Self, Error> {
        let (name, handle) = (cutter.name.clone(), Handle::of(bytes, length.map_or(End::Unknown, End::At)));
        let mut passage = Passage::new(cutter, handle, declared, false);
        if let Some(mark) = mark {
            let verified = passage.handle().inspect(|bytes| mark.verify(bytes));
            verified.map_err(|cause| cannot("resume reading", &name, &cause))?;
            passage.resume(mark)?;
        }
        passage.open().map_err(|cause| passage.cannot_read(&cause))?;
        let mut tickets = Tickets::new(passage);
        length.into_iter().for_each(|length| tickets.expect(length));
        Ok(Self { tickets, length })
    }

    /// A ticket for about `size` bytes, unless there are none left.
    pub(super) fn issue(&mut self, size: usize) -> (Option<Ticket<F>>, Status) {
        let is_claimed = |tickets: &Tickets<F>| tickets.unclaimed() == Some(0);
        if is_claimed(&self.tickets) || self.tickets.passage().halt.is_some() {
            return (None, Status::End);
        }
        let ticket = self.tickets.issue(size);
        (Some(ticket), if is_claimed(&self.tickets) { Status::End } else { Status::More })
    }

    pub(super) fn bookmark(&self) -> Result<Option<Bookmark>, Error> {
        let mut passage = self.tickets.passage();
        passage.bookmark().map_err(|cause| passage.cannot_read(&cause))
    }

    pub(super) fn progress(&self) -> Option<f64> {
        Some(self.tickets.passage().handle().extent() as f64 / self.length?.max(1) as f64)
    }
}
