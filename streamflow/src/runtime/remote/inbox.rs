//! What has arrived for a stage, and the merge that puts it back in input order.

use super::head::HeadReader;
use super::parcel::{Parcel, Run};
use crate::checkpoint::codec::Decoder;
use crate::error::Flow;
use crate::source::Origin;
use crate::time::clock::Tide;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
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
}

impl Mail {
    /// No stamp that an [`Inbox`] gives is as high. Each lane has its own remainder, so no two keys share one.
    pub(crate) fn stamps(&self) -> u64 {
        (self.runs.iter().map(|run| run.heads.len() as u64).sum::<u64>() + 1) * self.lanes
    }

    pub(super) fn inbox(&self, lane: usize) -> Inbox<'_> {
        Inbox { mail: self, lane }
    }

    /// Gives everything to the tail.
    #[inline(always)]
    pub fn replay<'de>(&'de self, mut tail: impl FnMut(Arrival<'_, 'de>) -> Flow) -> Flow {
        self.inbox(0).merge(
            #[inline(always)]
            |_, _, arrival| tail(arrival),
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
    pub values: &'a mut Decoder<'de>,
}

/// One lane's share of the [`Mail`].
pub struct Inbox<'de> {
    mail: &'de Mail,
    lane: usize,
}

/// The results of one tide have one position, and then go by time.
fn rank(heads: &HeadReader<'_>) -> (u64, i64) {
    (heads.last.position, heads.last.time)
}

impl<'de> Inbox<'de> {
    #[inline(always)]
    pub fn drain(
        self,
        out: &mut Parcel,
        mut take: impl FnMut(Arrival<'_, 'de>, &mut Parcel) -> Flow,
    ) -> Flow {
        self.merge(
            #[inline(always)]
            |position, cause, arrival| {
                out.follow(position, cause);
                take(arrival, out)
            },
        )
    }

    /// A tide comes after the records of its position, since those are what it has made an earlier stage fire.
    #[inline(never)]
    fn merge(self, mut take: impl FnMut(u64, u64, Arrival<'_, 'de>) -> Flow) -> Flow {
        let Self { mail, lane } = self;
        let schedule = mail.schedule.as_deref().expect("a stage has a schedule");
        let runs = mail.runs.iter().filter(|run| run.lane == lane);
        let mut runs: Vec<_> =
            runs.map(|run| (HeadReader::new(&run.heads), Decoder::new(&run.values))).collect();
        let firsts = runs.iter_mut().enumerate();
        let mut waiting: BinaryHeap<_> = firsts
            .filter_map(|(index, (heads, _))| heads.next().map(|_| Reverse((rank(heads), index))))
            .collect();
        let (mut tides, mut stamp) = (schedule.tides.iter().peekable(), lane as u64);
        let mut leader = waiting.pop().map(|Reverse((_, index))| index);
        loop {
            let next = leader.map(|index| runs[index].0.last);
            let tide = tides.next_if(|tide| next.is_none_or(|head| tide.position < head.position));
            let (position, cause, arrival) = match (tide, leader.zip(next)) {
                (Some(tide), _) => (tide.position, tide.cause, Arrival::Tide(&tide.tide)),
                (None, None) => return Ok(()),
                (None, Some((index, head))) => {
                    let (heads, values) = &mut runs[index];
                    leader = match heads.next().map(|_| Reverse((rank(heads), index))) {
                        None => waiting.pop().map(|Reverse((_, index))| index),
                        Some(own) => match waiting.peek_mut().filter(|other| **other > own) {
                            Some(mut other) => Some(std::mem::replace(&mut *other, own).0.1),
                            None => Some(index),
                        },
                    };
                    stamp += mail.lanes;
                    let entry = Entry { tag: head.tag, time: head.time, stamp, values };
                    (head.position, head.cause, Arrival::Record(entry))
                }
            };
            take(position, cause, arrival).map_err(|error| error.at(schedule.origin(cause)))?;
        }
    }
}
