//! Runs one stage of an epoch on this process's lanes.

use super::inbox::{Inbox, Mail};
use super::parcel::Parcel;
use super::routes::Routes;
use crate::blame;
use crate::cluster::mesh::Run;
use crate::error::{Error, Flow};
use crate::runtime::morsel::Morsels;
use crate::runtime::round::{Pools, Round};
use crate::runtime::scatter::Claim;
use parking_lot::Mutex;

/// What a round of a job in a cluster does.
#[derive(Clone, Copy, Debug)]
pub enum Duty {
    /// Run each morsel on its lane, up to the first exchange.
    Scatter { source: usize },
    /// Send what the drafts of windows hold, or what all drafts do.
    Recall { everything: bool },
    /// Run the mail through the stage with this index.
    Stage(usize),
}

/// Where the driver and the job's code hand each other what crosses the network.
pub(crate) struct Depot {
    pub(crate) process: usize,
    pub(crate) routes: Routes,
    /// A hash of the pipeline's text, if it has `#![cluster]`.
    pub(crate) print: Option<u64>,
    pub(crate) parcels: Vec<Parcel>,
    /// For subtotals, which have no place among the records and come before all.
    pub(crate) spare: Parcel,
    pub(crate) mail: Mail,
    /// The first lane that failed in the last round.
    pub(crate) failed_lane: usize,
}

impl Depot {
    pub(crate) fn new(process: usize, threads: &[usize], stages: usize) -> Self {
        let routes = Routes::new(threads);
        let parcel = |(worker, lane)| Parcel::new(&routes, stages, lane, worker);
        let (parcels, spare) = (routes.lanes_of(process).enumerate().map(parcel).collect(), parcel((0, 0)));
        Self { process, routes, print: None, parcels, spare, mail: Mail::default(), failed_lane: 0 }
    }

    /// Gives up all runs, each with the process that it is for.
    pub(crate) fn empty(&mut self, epoch: usize) -> impl Iterator<Item = (usize, Run)> {
        self.parcels.iter_mut().chain([&mut self.spare]).flat_map(move |parcel| parcel.empty(epoch))
    }
}

/// Starts every round of a pipeline that has `#![cluster]`.
#[inline]
pub fn mail(round: &mut Round, print: u64) -> Mail {
    let Some(depot) = &mut round.depot else { return Mail::default() };
    depot.print = Some(print);
    std::mem::take(&mut depot.mail)
}

/// Runs `work` on each of `items` and the parcel of its lane. All are started, in order, whichever of them fail.
pub(crate) fn each_lane<T: Send>(
    round: &mut Round,
    items: impl Iterator<Item = T>,
    work: &(dyn Fn(T, &mut Parcel) -> Flow + Sync),
) -> Flow {
    let threads = round.threads();
    let depot = round.depot.as_mut().expect("the job is in a cluster");
    let lanes: Vec<_> = depot.parcels.iter_mut().zip(items).collect();
    let (threads, queue) = (threads.min(lanes.len()), Mutex::new(lanes.into_iter()));
    round.crew.share(threads, &|_| {
        let claim = || queue.lock().next();
        while let Some((parcel, item)) = claim() {
            let failure = blame::catch(|| work(item, parcel)).err();
            parcel.failure = parcel.failure.take().or(failure);
        }
    });
    drop(queue);
    let failures =
        depot.parcels.iter_mut().filter_map(|parcel| Some((parcel.worker(), parcel.failure.take()?)));
    let first: Option<(usize, Error)> = failures.min_by_key(|failure| failure.0);
    first.map_or(Ok(()), |(lane, failure)| {
        depot.failed_lane = lane;
        Err(failure)
    })
}

/// Runs `body` on each morsel.
pub fn scatter<'round, B: Send, As>(
    morsels: Morsels<'round, B, As>,
    (round, _): (&mut Round, &Pools),
    _is_keyed: bool,
    body: impl Fn(Claim<'_, 'round, B, As>, &mut Parcel) -> Flow + Sync,
) -> Flow {
    let (step, mut notes) = (morsels.step, std::mem::take(&mut round.morsels));
    let claims = morsels
        .batches
        .iter_mut()
        .zip(&mut notes)
        .map(|(batch, note)| Claim::new(step, batch, &mut note.first));
    let flow = each_lane(round, claims, &body);
    round.morsels = notes;
    flow
}

/// Runs `body` on each lane's `partitions` and its share of the mail.
pub fn layer<'de, P: Send>(
    mail: &'de Mail,
    round: &mut Round,
    partitions: impl Iterator<Item = P>,
    body: impl Fn(P, Inbox<'de>, &mut Parcel) -> Flow + Sync,
) -> Flow {
    each_lane(round, partitions, &|own, parcel| body(own, mail.inbox(parcel.lane), parcel))
}
