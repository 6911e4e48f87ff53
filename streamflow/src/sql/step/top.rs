//! The rows that are in a top-N, in the order of their places.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, VecDeque};

/// Up to this many rows, moving them aside costs less than a tree.
const FEW: usize = 256;

#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "P: Deserialize<'de> + Ord, R: Deserialize<'de>"))]
pub(super) enum Top<P, R> {
    List(VecDeque<(P, R)>),
    /// It does not know its rows' indexes, and gives 0 for each.
    Tree(BTreeMap<P, R>),
}

impl<P: Ord, R> Top<P, R> {
    pub(super) fn new(limit: usize, needs_indexes: bool) -> Self {
        if needs_indexes || limit <= FEW { Self::List(VecDeque::new()) } else { Self::Tree(BTreeMap::new()) }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        match self {
            Self::List(rows) => rows.len(),
            Self::Tree(rows) => rows.len(),
        }
    }

    #[inline]
    pub(super) fn row(&self, index: usize) -> &R {
        let Self::List(rows) = self else { unreachable!("a top that needs indexes is a list") };
        &rows[index].1
    }

    #[inline]
    pub(super) fn last_place(&self) -> Option<&P> {
        match self {
            Self::List(rows) => rows.back().map(|last| &last.0),
            Self::Tree(rows) => rows.last_key_value().map(|last| last.0),
        }
    }

    #[inline]
    pub(super) fn pop_last(&mut self) -> Option<(P, R)> {
        match self {
            Self::List(rows) => rows.pop_back(),
            Self::Tree(rows) => rows.pop_last(),
        }
    }

    /// The index that the row had, and the row.
    #[inline]
    pub(super) fn remove(&mut self, place: &P) -> Option<(usize, R)> {
        match self {
            Self::List(rows) => {
                let index = rows.binary_search_by(|other| other.0.cmp(place)).ok()?;
                Some((index, rows.remove(index)?.1))
            }
            Self::Tree(rows) => Some((0, rows.remove(place)?)),
        }
    }

    /// Gives the row's index.
    #[inline]
    pub(super) fn insert(&mut self, place: P, row: R) -> usize {
        match self {
            Self::List(rows) => {
                let index = rows.partition_point(|other| other.0 < place);
                rows.insert(index, (place, row));
                index
            }
            Self::Tree(rows) => {
                rows.insert(place, row);
                0
            }
        }
    }
}
