//! The cases that have a key. The module around this one says what a record is.

mod aggregates;
mod joins;
mod state;
mod windows;

use super::{INPUTS, SUFFIX, Stored, UNSKEWED_INPUTS, if_pushed, owned, record};

pub fn time(suite: &mut crate::suite::Suite) {
    aggregates::time_rolling(suite);
    aggregates::time_at_end(suite);
    state::time(suite);
    windows::time_kinds(suite);
    windows::time_modifiers(suite);
    joins::time(suite);
}
