//! What has arrived for a stage, and its replay in input order.

use super::head::{HEAD_BYTES, Head};
use super::merge::Merge;
use super::parcel::Parcel;
use crate::checkpoint::codec::Decoder;
use crate::cluster::mesh::Run;
use crate::error::Flow;
use crate::operator::NO_TIME;
use crate::source::Origin;
use crate::time::clock::Tide;
use std::sync::Arc;

pub(crate) struct ScheduledTide {
    pub(crate) position: u64,
    pub(crate) cause: u64,
    pub(crate) tide: Tide,
}

/// What every stage of an epoch has in common, on every process.
#[derive(Default)]
pub(crate) struct Schedule {
    pub(crate) tides: Vec<ScheduledTide>,
    /// The id and the first record of each morsel, in order.
    pub(crate) morsels: Vec<(u32, Origin)>,
}

impl Schedule {
    pub(crate) fn origin(&self, cause: u64) -> Option<Origin> {
        let index = self.morsels.binary_search_by_key(&((cause >> 32) as u32), |morsel| morsel.0).ok()?;
        Some(self.morsels[index].1.plus(cause as u32))
    }
}

/// The input of one stage of one epoch, for this process. Records may borrow from it.
#[derive(Default)]
pub struct Mail {
    pub(crate) runs: Vec<Run>,
    pub(crate) schedule: Option<Arc<Schedule>>,
    /// How many the cluster has.
    pub(crate) lanes: u64,
    pub(crate) branch_step: u64,
}

impl Mail {
    /// No stamp that an [`Inbox`] gives is as high. Each lane has its own remainder, so no two keys share one.
    pub(crate) fn stamps(&self) -> u64 {
        (self.runs.iter().map(|run| (run.heads.len() / HEAD_BYTES) as u64).sum::<u64>() + 1) * self.lanes
    }

    pub(super) fn inbox(&self, lane: usize) -> Inbox<'_> {
        Inbox { mail: self, lane }
    }

    /// Gives everything to the tail.
    #[inline(always)]
    pub fn replay<'de>(&'de self, mut tail: impl FnMut(Arrival<'_, 'de>) -> Flow) -> Flow {
        self.inbox(0).merge(
            #[inline(always)]
            |_, arrival| tail(arrival),
        )
    }
}

pub enum Arrival<'a, 'de> {
    Record(Entry<'a, 'de>),
    Tide(&'a Tide),
}

/// A record, which is the next of `values`.
pub struct Entry<'a, 'de> {
    pub tag: u32,
    pub time: i64,
    pub stamp: u64,
    /// The hashes of a sooner and a later record, to prefetch with.
    pub coming: [u64; 2],
    pub values: &'a mut Decoder<'de>,
}

/// One lane's share of the [`Mail`].
pub struct Inbox<'de> {
    mail: &'de Mail,
    lane: usize,
}

impl<'de> Inbox<'de> {
    #[inline(always)]
    pub fn drain(
        self,
        out: &mut Parcel,
        mut take: impl FnMut(Arrival<'_, 'de>, &mut Parcel) -> Flow,
    ) -> Flow {
        let branch_step = self.mail.branch_step;
        out.begin_stage();
        self.merge(
            #[inline(always)]
            |head, arrival| {
                // What a tide fires on several lanes has no order to keep.
                out.follow(head, if let Arrival::Record(_) = arrival { branch_step } else { 0 });
                take(arrival, out)
            },
        )
    }

    /// A tide comes after the records of its position, since those are what it has made an earlier stage fire.
    #[inline(never)]
    fn merge(self, mut take: impl FnMut(Head, Arrival<'_, 'de>) -> Flow) -> Flow {
        let Self { mail, lane } = self;
        let schedule = mail.schedule.as_deref().expect("a stage has a schedule");
        let runs = mail.runs.iter().filter(|run| run.lane == lane);
        let mut values: Vec<_> = runs.clone().map(|run| Decoder::new(&run.values)).collect();
        let mut heads = Merge::new(runs.map(|run| &run.heads[..]));
        let (mut tides, mut stamp) = (&schedule.tides[..], lane as u64);
        loop {
            let (head, arrival) = match (heads.peek(), tides) {
                (next, [tide, later @ ..]) if next.is_none_or(|(head, _)| tide.position < head.position) => {
                    tides = later;
                    (
                        Head { position: tide.position, cause: tide.cause, time: NO_TIME, ..Head::default() },
                        Arrival::Tide(&tide.tide),
                    )
                }
                (Some((head, run)), _) => {
                    stamp += mail.lanes;
                    let (coming, values) = (heads.advance(), &mut values[run]);
                    let entry = Entry { tag: head.tag, time: head.time, stamp, coming, values };
                    (head, Arrival::Record(entry))
                }
                (None, _) => return Ok(()),
            };
            take(head, arrival).map_err(|error| error.at(schedule.origin(head.cause)))?;
        }
    }
}
