//! Everything that the code of a query names.

pub use super::change::{Change, row_of, split, try_filter, try_keep, try_map};
pub use super::column::{Field, column_type, pad, present, read, within};
pub use super::compare::{TextOrTime, in_order, sorted, sorted_first};
pub use super::convert::{Assign, Fill, Returned, argument, assign, returned, whole};
pub use super::function::cast::*;
pub use super::function::logic::*;
pub use super::function::maths::*;
pub use super::function::text::*;
pub use super::function::time::*;
pub use super::function::{Function, Strict, call, failure, surely};
pub use super::identity::retractable;
pub use super::key::{Comparable, after, checked, key, key_like, ready, same_key};
pub use super::sink::upserting;
pub use super::step::accumulator::*;
pub use super::step::distinct::{CountDistinct, Distinct};
pub use super::step::group::{Added, accumulators, final_table, group};
pub use super::step::interval::left_interval_join;
pub use super::step::join::{join, pad_window};
pub use super::step::rank::{best_row, first_rows, limit, rank};
pub use super::step::sum::{Avg, Sum};
pub use super::step::{Appends, Updates};
pub use super::value::{NOT_NULL, NULL, or_null, plain, store};
pub use crate::gate::{Impossible, Met, Unmet};
pub use crate::time::{Interval, Timestamp, millis};
pub use crate::window::{session, sliding, tumbling};
pub use jiff::civil::date;
pub use serde;

pub type Outcome<T> = super::Outcome<T>;
