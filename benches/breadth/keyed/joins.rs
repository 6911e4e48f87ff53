//! Each join, of the records with an even value to those with an odd one.
//!
//! None runs on skewed keys, where the number of pairs would be all that is measured.

use super::{SUFFIX, Stored, UNSKEWED_INPUTS as INPUTS, if_pushed, record};
use crate::plain::{NEAR, SLIDE, is_left, near_pairs, window_sides};
use crate::suite::Suite;
use streamflow::prelude::*;

#[rustfmt::skip]
pub fn time(suite: &mut Suite) {
    case!(suite, timed("join/interval_join"), |events| {
        let (lefts, rights) = events.key_by(|e| e.key).partition(is_left);
        lefts.interval_join(rights, millis(1 - NEAR), millis(NEAR - 1), |left, right| (*left, right.value))
    }, |events, out| near_pairs(events, |left, right| right.into_iter().for_each(|right| out.add((left, right.value)))));
    case!(suite, timed("join/left_join with a ttl"), |events| {
        let (lefts, rights) = events.key_by(|e| e.key).partition(is_left);
        lefts.state_ttl(millis(NEAR)).left_join(rights, |left, right| (*left, right.map(|right| right.value)))
    }, |events, out| near_pairs(events, |left, right| out.add((left, right.map(|right| right.value)))));
    case!(suite, timed("join/window"), |events| {
        let (lefts, rights) = events.key_by(|e| e.key).partition(is_left);
        lefts.join(rights).window(tumbling(millis(SLIDE))).apply(|left, right| (*left, right.value))
    }, |events, out| window_sides(events, |[lefts, rights]| {
        lefts.iter().for_each(|left| rights.iter().for_each(|right| out.add((left, right.value))));
    }));
    case!(suite, timed("join/co_group"), |events| {
        let (lefts, rights) = events.key_by(|e| e.key).partition(is_left);
        lefts.co_group(rights).window(tumbling(millis(SLIDE))).apply(|_, _, lefts, rights, out| {
            out.emit((lefts.last().copied(), rights.len()));
        })
    }, |events, out| window_sides(events, |[lefts, rights]| out.add((lefts.last(), rights.len()))));
}
