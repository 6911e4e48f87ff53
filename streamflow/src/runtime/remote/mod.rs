//! The stages of a job in a cluster, between which records travel as bytes.
//!
//! Each thread of each process is a *lane*, and owns one partition of every keyed step. A lane writes what it sends on to
//! its [`Parcel`], and reads its [`Inbox`] in order of position, with the tides in their places.

mod head;
mod inbox;
mod merge;
mod parcel;
mod routes;
mod stages;
mod wire;

pub(crate) use head::{HEAD_BYTES, Head, HeadReader, HeadWriter, MORSEL_BITS, branch_step, morsel_id};
pub use inbox::{Arrival, Entry, Inbox, Mail};
pub(crate) use inbox::{Schedule, ScheduledTide};
pub use parcel::{Address, Parcel, To};
pub(crate) use routes::process_of;
pub(crate) use stages::{Depot, each_lane};
pub use stages::{Duty, layer, mail, scatter};
pub(crate) use wire::{Put, Wire, unreadable};
pub use wire::{take, wire};
