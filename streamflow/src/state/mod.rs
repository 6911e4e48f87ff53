//! The containers that operators keep their state in. None of them lets hash order show.

mod agenda;
mod flat;
mod marks;
mod panes;
mod queue;
mod radix;
mod roster;
mod slots;
mod stock;
mod table;
mod time_map;
mod timeline;

pub(crate) use agenda::{Agenda, Alarm};
pub(crate) use marks::Marks;
pub(crate) use panes::{Closed, Excerpt, Panes};
pub(crate) use roster::Roster;
pub(crate) use stock::{Listing, Row, Stock};
pub(crate) use table::Table;
pub(crate) use time_map::TimeMap;
pub(crate) use timeline::Timeline;
