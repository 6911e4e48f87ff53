//! The loops that several cases share, as one would write them with a fast hash map and no engine.
//!
//! They rely on each key's records being in order of time, which the jobs do not.

use crate::input::{DELAY, Event};
use std::collections::VecDeque;
use std::hash::Hash;

pub type Map<K, V> = foldhash::HashMap<K, V>;

/// How much event time passes between two looks at every key.
const SWEEP: i64 = 1000;

/// Each key's state after `add` has had all of its records.
#[inline(always)]
pub fn by_key<K: Hash + Eq + Copy, P, S>(
    events: impl Iterator<Item = Event<K, P>>,
    first: impl Fn(&Event<K, P>) -> S,
    mut add: impl FnMut(&mut S, Event<K, P>),
) -> Map<K, S> {
    let mut states = Map::default();
    for event in events {
        add(states.entry(event.key).or_insert_with(|| first(&event)), event);
    }
    states
}

/// Windows of `SIZE` that start every `SLIDE`. `close` gets a key, the window's start and the state.
#[inline(always)]
pub fn windows<const SIZE: i64, const SLIDE: i64, K: Hash + Eq + Copy, P, S>(
    events: impl Iterator<Item = Event<K, P>>,
    first: impl Fn(&Event<K, P>) -> S,
    mut add: impl FnMut(&mut S, &Event<K, P>),
    mut close: impl FnMut(K, i64, S),
) {
    let mut open = VecDeque::from_iter((0..=SIZE / SLIDE).map(|_| Map::default()));
    let mut start = SLIDE - SIZE;
    let mut close_first = |open: &mut VecDeque<Map<K, S>>, start: &mut i64| {
        open[0].drain().for_each(|(key, state)| close(key, *start, state));
        open.rotate_left(1);
        *start += SLIDE;
    };
    for event in events {
        while event.time - DELAY >= start + SIZE {
            close_first(&mut open, &mut start);
        }
        let latest = (event.time - start) / SLIDE;
        for index in latest + 1 - SIZE / SLIDE..=latest {
            add(open[index as usize].entry(event.key).or_insert_with(|| first(&event)), &event);
        }
    }
    (0..open.len()).for_each(|_| close_first(&mut open, &mut start));
}

pub const WINDOW: i64 = 10_000;
pub const SLIDE: i64 = 2_000;
pub const GAP: i64 = 2_000;

#[inline(always)]
pub fn tumble<K: Hash + Eq + Copy, P, S>(
    events: impl Iterator<Item = Event<K, P>>,
    first: impl Fn(&Event<K, P>) -> S,
    add: impl FnMut(&mut S, &Event<K, P>),
    close: impl FnMut(K, i64, S),
) {
    windows::<WINDOW, WINDOW, K, P, S>(events, first, add, close);
}

#[inline(always)]
pub fn sessions<K: Hash + Eq + Copy, P, S: Default>(
    events: impl Iterator<Item = Event<K, P>>,
    gap: impl Fn(&Event<K, P>) -> i64,
    add: impl Fn(&mut S, Event<K, P>),
    mut close: impl FnMut(K, i64, S),
) {
    let (mut open, mut next_sweep) = (Map::<K, (i64, i64, S)>::default(), 0);
    for event in events {
        let (key, time) = (event.key, event.time);
        let (start, end, state) = open.entry(key).or_insert_with(|| (time, time, S::default()));
        if time > *end {
            close(key, std::mem::replace(start, time), std::mem::take(state));
        }
        *end = (time + gap(&event)).max(*end);
        add(state, event);
        if time >= next_sweep {
            next_sweep = time + SWEEP;
            let ended = open.extract_if(|_, (_, end, _)| *end < time - DELAY);
            ended.for_each(|(key, (start, _, state))| close(key, start, state));
        }
    }
    open.into_iter().for_each(|(key, (start, _, state))| close(key, start, state));
}

pub const NEAR: i64 = 500;

pub fn is_left<K, P>(event: &Event<K, P>) -> bool {
    event.value % 2 == 0
}

/// Gives `pair` the left and right records of a key that are less than [`NEAR`] apart, and each left one with none.
#[inline(always)]
pub fn near_pairs<K: Hash + Eq + Copy, P>(
    events: impl Iterator<Item = Event<K, P>>,
    mut pair: impl FnMut(&Event<K, P>, Option<&Event<K, P>>),
) {
    let (mut recent, mut next_sweep) = (Map::<K, Vec<(Event<K, P>, bool)>>::default(), 0);
    for event in events {
        let (time, kept, mut is_paired) = (event.time, recent.entry(event.key).or_default(), false);
        for (other, was_paired) in kept.iter_mut().rev().take_while(|(other, _)| time - other.time < NEAR) {
            match (is_left(&event), is_left(other)) {
                (true, false) => pair(&event, Some(other)),
                (false, true) => pair(other, Some(&event)),
                _ => continue,
            }
            (is_paired, *was_paired) = (true, true);
        }
        kept.push((event, is_paired));
        if time >= next_sweep {
            next_sweep = time + SWEEP;
            recent.retain(|_, kept| {
                let old = kept.partition_point(|(other, _)| other.time + NEAR < time - DELAY);
                kept.drain(..old).filter(is_lone).for_each(|(left, _)| pair(&left, None));
                !kept.is_empty()
            });
        }
    }
    recent.into_values().flatten().filter(is_lone).for_each(|(left, _)| pair(&left, None));
}

fn is_lone<K, P>((event, is_paired): &(Event<K, P>, bool)) -> bool {
    is_left(event) && !is_paired
}

/// The left and the right records of a key.
pub type Sides<K, P> = [Vec<Event<K, P>>; 2];

/// Gives `close` the two sides of each key in each tumbling window of [`SLIDE`].
#[inline(always)]
pub fn window_sides<K: Hash + Eq + Copy, P: Copy>(
    events: impl Iterator<Item = Event<K, P>>,
    mut close: impl FnMut(Sides<K, P>),
) {
    let add = |sides: &mut Sides<K, P>, event: &Event<K, P>| sides[usize::from(!is_left(event))].push(*event);
    windows::<SLIDE, SLIDE, K, P, _>(events, |_| Sides::default(), add, |_, _, sides| close(sides));
}

/// Keeps the three greatest, greatest first. Returns whether `event` is among them, and whom it has displaced.
#[inline(always)]
pub fn offer<K: Copy, P: Copy>(
    top: &mut Vec<Event<K, P>>,
    event: &Event<K, P>,
) -> (bool, Option<Event<K, P>>) {
    if top.get(2).is_some_and(|last| last.value >= event.value) {
        return (false, None);
    }
    let displaced = if top.len() == 3 { top.pop() } else { None };
    top.insert(top.partition_point(|other| other.value >= event.value), *event);
    (true, displaced)
}

#[inline(always)]
pub fn keep_greater<K: Copy, P: Copy>(best: &mut Event<K, P>, event: &Event<K, P>) {
    if event.value > best.value {
        *best = *event;
    }
}
