//! What the steps mean, written with lists and linear searches, and nothing from streamflow.

use crate::{DELAY, Event};
use std::collections::HashMap;
use std::hash::Hash;

/// A stream is a list of these.
#[derive(Clone, Debug)]
pub enum Item<T> {
    Record(i64, T),
    Watermark(i64),
}

/// The watermark is taken after every record.
pub fn timed(events: &[Event]) -> Vec<Item<Event>> {
    let (mut items, mut highest) = (Vec::new(), i64::MIN);
    for &event in events {
        items.push(Item::Record(event.time, event));
        if event.time > highest {
            highest = event.time;
            items.push(Item::Watermark(highest - DELAY - 1));
        }
    }
    items.push(Item::Watermark(i64::MAX));
    items
}

pub fn records<T>(items: Vec<Item<T>>) -> impl Iterator<Item = T> {
    items.into_iter().filter_map(|item| if let Item::Record(_, record) = item { Some(record) } else { None })
}

/// Each value's key, and that key's sum so far.
pub fn rolling_sums<K: Hash + Eq + Clone, V: Default + Copy + std::ops::AddAssign>(
    values: impl IntoIterator<Item = (K, V)>,
) -> Vec<(K, V)> {
    let mut sums = HashMap::<K, V>::new();
    let add = |(key, value): (K, V)| {
        let sum = sums.entry(key.clone()).or_default();
        *sum += value;
        (key, *sum)
    };
    values.into_iter().map(add).collect()
}

/// The records of each key, with the keys in order of first arrival.
pub fn groups<K: PartialEq, T>(
    records: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for record in records {
        match groups.iter_mut().find(|group| group.0 == key(&record)) {
            Some(group) => group.1.push(record),
            None => groups.push((key(&record), vec![record])),
        }
    }
    groups
}

#[derive(Clone, Copy)]
pub enum Windows {
    Tumbling(i64),
    Sliding(i64, i64),
    Session(i64),
}

impl Windows {
    /// Newest first.
    fn around(self, time: i64) -> Vec<(i64, i64)> {
        match self {
            Self::Tumbling(size) => Self::Sliding(size, size).around(time),
            Self::Sliding(size, slide) => (time - size + 1..=time)
                .rev()
                .filter(|start| start % slide == 0)
                .map(|start| (start, start + size))
                .collect(),
            Self::Session(gap) => vec![(time, time + gap)],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Pane<T> {
    pub key: u32,
    pub start: i64,
    pub end: i64,
    pub records: Vec<T>,
}

/// The stream of firings, and the late records.
pub fn windowed<T: Clone>(
    items: Vec<Item<T>>,
    key: impl Fn(&T) -> u32,
    windows: Windows,
    lateness: i64,
) -> (Vec<Item<Pane<T>>>, Vec<T>) {
    // Open panes are in order of first arrival.
    let (mut open, mut fired, mut late) = (Vec::<Pane<T>>::new(), Vec::new(), Vec::new());
    let mut watermark = i64::MIN;
    for item in items {
        match item {
            Item::Record(time, record) => {
                let (key, mut is_taken) = (key(&record), false);
                for (start, end) in windows.around(time) {
                    let meets = |pane: &Pane<T>| match windows {
                        Windows::Session(_) => pane.key == key && pane.start <= end && start <= pane.end,
                        _ => pane.key == key && pane.start == start,
                    };
                    let place = open.iter().position(meets).unwrap_or(open.len());
                    let mut pane = Pane { key, start, end, records: Vec::new() };
                    for met in open.extract_if(.., |pane| meets(pane)) {
                        (pane.start, pane.end) = (pane.start.min(met.start), pane.end.max(met.end));
                        pane.records.extend(met.records);
                    }
                    pane.records.push(record.clone());
                    if pane.end - 1 + lateness > watermark {
                        if pane.end - 1 <= watermark {
                            fired.push(Item::Record(pane.end - 1, pane.clone()));
                        }
                        open.insert(place, pane);
                        is_taken = true;
                    }
                }
                late.extend((!is_taken).then_some(record));
            }
            Item::Watermark(next) => {
                let mut due: Vec<_> =
                    open.iter().filter(|pane| (watermark + 1..=next).contains(&(pane.end - 1))).collect();
                due.sort_by_key(|pane| pane.end);
                fired.extend(due.into_iter().map(|pane| Item::Record(pane.end - 1, pane.clone())));
                fired.push(Item::Watermark(next));
                open.retain(|pane| pane.end - 1 + lateness > next);
                watermark = next;
            }
        }
    }
    (fired, late)
}
