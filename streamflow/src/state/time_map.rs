//! One key's values in order of time: its windows, its timers, or its side of a join.
//!
//! Most keys have a few, which lie in place or in one small array. A hot key's become a B-tree, so
//! that no order of arrival is quadratic. Values with equal times stay in order of insertion.

use serde::ser::SerializeSeq;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

const FEW: usize = 48;
/// Up to this many, a scan from the end is quicker than a binary search.
const SCANNED: usize = 4;

/// Keyed by time, then by a count of insertions.
type Tree<V> = BTreeMap<(i64, u64), V>;

pub enum TimeMap<V, const INLINE: usize> {
    Few(SmallVec<[(i64, V); INLINE]>),
    /// Never empty. With the number of insertions so far.
    Many(Box<(Tree<V>, u64)>),
}

impl<V, const INLINE: usize> Default for TimeMap<V, INLINE> {
    #[inline]
    fn default() -> Self {
        Self::Few(SmallVec::new())
    }
}

impl<V, const INLINE: usize> TimeMap<V, INLINE> {
    #[inline(always)]
    pub(crate) fn insert(&mut self, time: i64, value: V) {
        match self {
            Self::Few(few) if few.len() < FEW => {
                few.push((time, value));
                let few = few.as_mut_slice();
                let mut at = few.len() - 1;
                while at > 0 && few[at - 1].0 > time {
                    few.swap(at - 1, at);
                    at -= 1;
                }
            }
            _ => self.insert_among_many(time, value),
        }
    }

    #[inline(never)]
    fn insert_among_many(&mut self, time: i64, value: V) {
        if let Self::Few(few) = self {
            let numbered = few.drain(..).zip(0..).map(|((time, value), n)| ((time, n), value));
            *self = Self::Many(Box::new((numbered.collect(), FEW as u64)));
        }
        if let Self::Many(many) = self {
            let (map, insertions) = &mut **many;
            map.insert((time, *insertions), value);
            *insertions += 1;
        }
    }

    /// The last value at or before `time`.
    #[inline(always)]
    pub(crate) fn floor(&mut self, time: i64) -> Option<(i64, &mut V)> {
        match self {
            Self::Few(few) => {
                let within =
                    if few.len() > SCANNED { few.partition_point(|(at, _)| *at <= time) } else { few.len() };
                few[..within].iter_mut().rfind(|(at, _)| *at <= time).map(|(at, value)| (*at, value))
            }
            Self::Many(many) => Self::floor_among_many(&mut many.0, time),
        }
    }

    #[inline(never)]
    fn floor_among_many(map: &mut Tree<V>, time: i64) -> Option<(i64, &mut V)> {
        map.range_mut(..=(time, u64::MAX)).next_back().map(|(&(at, _), value)| (at, value))
    }

    /// The last value at exactly `time`.
    #[inline(always)]
    pub(crate) fn get(&mut self, time: i64) -> Option<&mut V> {
        self.floor(time).filter(|&(at, _)| at == time).map(|(_, value)| value)
    }

    /// Removes the last value at exactly `time`.
    #[inline]
    pub(crate) fn remove(&mut self, time: i64) -> Option<V> {
        let removed = match self {
            Self::Few(few) => return Some(few.remove(few.iter().rposition(|(at, _)| *at == time)?).1),
            Self::Many(many) => {
                let (&key, _) = many.0.range((time, 0)..=(time, u64::MAX)).next_back()?;
                many.0.remove(&key)
            }
        };
        self.forget_empty_tree();
        removed
    }

    #[inline]
    pub(crate) fn first(&self) -> Option<(i64, &V)> {
        match self {
            Self::Few(few) => few.first().map(|(time, value)| (*time, value)),
            Self::Many(many) => many.0.first_key_value().map(|(&(time, _), value)| (time, value)),
        }
    }

    #[inline]
    pub(crate) fn pop_first(&mut self) -> Option<(i64, V)> {
        let popped = match self {
            Self::Few(few) => return (!few.is_empty()).then(|| few.remove(0)),
            Self::Many(many) => many.0.pop_first().map(|((time, _), value)| (time, value)),
        };
        self.forget_empty_tree();
        popped
    }

    #[inline]
    pub(crate) fn pop_last(&mut self) -> Option<(i64, V)> {
        let time = self.last_time()?;
        Some((time, self.remove(time)?))
    }

    #[inline]
    pub(crate) fn last_time(&self) -> Option<i64> {
        match self {
            Self::Few(few) => few.last().map(|&(time, _)| time),
            Self::Many(many) => many.0.last_key_value().map(|(&(time, _), _)| time),
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, Self::Few(few) if few.is_empty())
    }

    /// In order of time.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (i64, &V)> {
        let (few, many) = match self {
            Self::Few(few) => (&few[..], None),
            Self::Many(many) => (&[][..], Some(&many.0)),
        };
        let many = many.into_iter().flatten().map(|(&(time, _), value)| (time, value));
        few.iter().map(|(time, value)| (*time, value)).chain(many)
    }

    /// The value at exactly `time`.
    pub(crate) fn at(&self, time: i64) -> Option<&V> {
        match self {
            Self::Few(few) => {
                few.binary_search_by_key(&time, |entry| entry.0).ok().map(|index| &few[index].1)
            }
            Self::Many(many) => many.0.range((time, 0)..=(time, u64::MAX)).next().map(|(_, value)| value),
        }
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Few(few) => few.len(),
            Self::Many(many) => many.0.len(),
        }
    }

    /// Visits the values within `times` in order, until `visit` fails.
    #[inline(always)]
    pub(crate) fn try_each_in<E>(
        &mut self,
        times: RangeInclusive<i64>,
        mut visit: impl FnMut(i64, &mut V) -> Result<(), E>,
    ) -> Result<(), E> {
        let (first, last) = times.into_inner();
        let (few, many) = match self {
            Self::Few(few) => {
                // Counting leaves one unpredictable branch, where testing each value has several.
                let from = few.iter().filter(|(at, _)| *at < first).count();
                let to = few.iter().filter(|(at, _)| *at <= last).count();
                (few.get_mut(from..to).unwrap_or_default(), None)
            }
            Self::Many(many) => (&mut [][..], (first <= last).then_some(&mut many.0)),
        };
        for (time, value) in few {
            visit(*time, value)?;
        }
        if let Some(many) = many {
            for (&(time, _), value) in many.range_mut((first, 0)..=(last, u64::MAX)) {
                visit(time, value)?;
            }
        }
        Ok(())
    }

    fn forget_empty_tree(&mut self) {
        if matches!(self, Self::Many(many) if many.0.is_empty()) {
            *self = Self::default();
        }
    }
}

impl<V: Serialize, const INLINE: usize> Serialize for TimeMap<V, INLINE> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut entries = serializer.serialize_seq(Some(self.len()))?;
        self.iter().try_for_each(|entry| entries.serialize_element(&entry))?;
        entries.end()
    }
}

impl<'de, V: Deserialize<'de>, const INLINE: usize> Deserialize<'de> for TimeMap<V, INLINE> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut map = Self::default();
        Vec::deserialize(deserializer)?.into_iter().for_each(|(time, value)| map.insert(time, value));
        Ok(map)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_sorted_vec_as_it_grows_and_empties() {
        let mut random = fastrand::Rng::with_seed(3);
        let (mut map, mut model) = (TimeMap::<u32, 2>::default(), Vec::<(i64, u32)>::new());
        for value in 0..20_000 {
            let time = random.i64(0..60);
            let after = model.partition_point(|&(at, _)| at <= time);
            let floor = after.checked_sub(1).map(|at| model[at]);
            assert_eq!(map.floor(time).map(|(at, value)| (at, *value)), floor);
            match random.u32(0..300) {
                0 => {
                    let doomed = model.partition_point(|&(at, _)| at < time * 2);
                    model.drain(..doomed).for_each(|first| assert_eq!(map.pop_first(), Some(first)));
                }
                1..30 => assert_eq!(map.pop_first(), (!model.is_empty()).then(|| model.remove(0))),
                30..90 => {
                    let is_there = floor.is_some_and(|(at, _)| at == time);
                    assert_eq!(map.remove(time), is_there.then(|| model.remove(after - 1).1));
                }
                _ => {
                    map.insert(time, value);
                    model.insert(after, (time, value));
                }
            }
            let (times, mut seen) = (time..=random.i64(0..60), Vec::new());
            let record = |at, value: &mut u32| {
                seen.push((at, *value));
                Ok::<_, ()>(())
            };
            map.try_each_in(times.clone(), record).unwrap();
            assert!(seen.iter().eq(model.iter().filter(|(at, _)| times.contains(at))));
            assert_eq!(
                (map.is_empty(), map.last_time()),
                (model.is_empty(), model.last().map(|last| last.0))
            );
        }
    }
}
