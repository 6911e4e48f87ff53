//! Everything that the output of `pipeline!` names. It can change in any release.

pub use crate::aggregate::build as aggregate;
#[cfg(feature = "tokio")]
pub use crate::calls::build as calls;
pub use crate::cpu::vectorized;
pub use crate::error::Flow;
pub use crate::job::chain::into_source;
pub use crate::job::pipeline::assemble;
pub use crate::join::build as join;
pub use crate::key::{ByReference, ByValue, Found, NoKey, Part};
pub use crate::operator::checks::*;
pub use crate::operator::combine::{DelayLine, Drafts, Terms};
pub use crate::operator::feedback::{Feedback, Limits};
pub use crate::operator::keyed::Keyed;
pub use crate::operator::ledger::Located;
pub use crate::operator::partition::Partition;
pub use crate::operator::sheets::{Delivery, Filled, Pen, Sheets, scribe};
pub use crate::operator::stateless::*;
pub use crate::operator::terminal::*;
pub use crate::operator::total::{Deposits, Folding, Subtotal, Total};
pub use crate::operator::witness::*;
pub use crate::operator::{Either, Emitted, NO_TIME, Timed, Type, Untimed};
pub use crate::process::build as process;
pub use crate::query::shared::{Shared, own_handle};
pub use crate::runtime::counts::Count;
pub use crate::runtime::dealer::Dealer;
pub use crate::runtime::exchange::Arrival;
pub use crate::runtime::inlet::{Inlet, inlet, parsing_inlet};
pub use crate::runtime::lane::{Lane, NoReferent, Outflow, Referent, Routed};
pub use crate::runtime::layer::{Merge, layer};
pub use crate::runtime::morsel::{Morsels, Records};
pub use crate::runtime::plan::{
    Counter, Plan, RelayPlan, SourcePlan, StageKind, StepPlan, WatermarkPlan, Wiring,
};
pub use crate::runtime::round::{Round, Task};
pub use crate::runtime::scatter::{Claim, Parcel, scatter, serial_source};
pub use crate::runtime::streak::Push;
pub use crate::sink::specimen::probe::probe;
pub use crate::source::BadRecord;
#[cfg(feature = "sql")]
pub use crate::sql::build as sql;
pub use crate::time::clock::{Crest, Gauge, Tide};
pub use crate::time::watermark::Watermark;
pub use crate::window::build as window;
pub use std::convert::identity;
pub use std::iter::{repeat, zip};
pub use std::prelude::rust_2024::{Clone, Err, From, None, Ok, Some, Vec};
pub use streamflow_macros::compile;

/// The same for the rounds of a cluster, with its own parcels and drafts.
#[cfg(feature = "cluster")]
pub mod cluster {
    pub use super::*;
    pub use crate::operator::combine::partials::{partial_wire, send_subtotal, subtotal_wire};
    pub use crate::operator::combine::remote::{Drafts, Terms};
    pub use crate::runtime::remote::{
        Address, Arrival, Duty, Entry, Inbox, Mail, Parcel, To, layer, mail, scatter, take, wire,
    };
}
