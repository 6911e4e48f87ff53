//! How the input of a source is shared out among the processes.
//!
//! A source's position is always that of the whole input, as one process would have it. So a checkpoint does not depend
//! on the number of processes.

use crate::Error;
use crate::checkpoint::Saved;
use crate::source::Status;
use serde::{Deserialize, Serialize};

/// Which process a source is opened on.
#[derive(Clone, Copy)]
pub struct Share {
    pub(crate) index: usize,
    pub(crate) count: usize,
    /// Whether bad records go on as a stream, and so need their line numbers as they are read.
    pub(crate) routes_errors: bool,
    /// The records in one of [`Division::Blocks`].
    pub(crate) block_size: usize,
}

/// Places and sizes are in records, as [`Request::limit`](crate::source::Request::limit) counts them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Division {
    /// Process 0 reads all of it.
    #[default]
    Whole,
    /// Each process has splits of its own.
    Splits,
    /// It is dealt out in turn, and any stretch can be read, `most` at a time. Rows are numbered from 0 in each batch.
    Ranges { start: u128, end: u128, first_number: u64, most: usize },
    /// It is dealt out in turn, in reads of exactly `size`, and each process passes over those of the others.
    Blocks { size: usize },
}

impl Division {
    pub(crate) fn is_dealt(self) -> bool {
        matches!(self, Self::Ranges { .. } | Self::Blocks { .. })
    }
}

/// What a source has found on opening.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Allotment {
    pub(crate) division: Division,
    /// The same on each process that sees the same input. For a collection that is not divided, it is the length.
    pub(crate) print: u64,
    /// Whether none of its splits are this process's, nor ever will be.
    pub(crate) is_empty: bool,
}

impl Allotment {
    pub(crate) fn whole(length: usize) -> Self {
        Self { print: length as u64, ..Self::default() }
    }
}

/// A source that several processes can read, or that can tell what process 0 alone would miss of it.
pub trait Divisible {
    /// Comes before `restore` and `open`. Says whether processes other than 0 are to open it.
    fn divide(&mut self, _share: Share) -> bool {
        self.allotment().division != Division::Whole
    }

    fn allotment(&self) -> Allotment {
        Allotment::default()
    }

    /// On a process that does not open it: whether it has been sent records, may yet be, or cannot be.
    fn strays(&mut self) -> Status {
        Status::End
    }

    /// Makes `at` the place of the next read, and the position of a source that is dealt.
    fn aim(&mut self, _at: u128) {}

    /// How many row numbers the batch that was read from `at` has used, if that is not its size.
    fn numbers_used(&mut self, _at: u128) -> Option<u64> {
        None
    }

    /// Learns the number of the row that it is aimed at, before it is asked for its position.
    fn renumber(&mut self, _next: u64) {}

    /// Joins two positions. The splits of `other` are now numbered from `first_split`.
    fn merge(&self, _own: &Saved, _other: &Saved, _first_split: u32) -> Result<Saved, Error> {
        unreachable!("only a source that is divided by its splits has several positions")
    }
}

/// The most records of a range or a slice in one batch.
pub(crate) const IN_MEMORY_BATCH: usize = 1 << 15;
