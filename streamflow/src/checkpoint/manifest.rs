//! What a checkpoint says of each source, step and sink, and how those find their counterparts in a job that has
//! changed. The serde form of these types is part of the checkpoint format.

use super::Saved;
use super::store::SegmentId;
use crate::operator::ledger::Standing;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// The job's clock, in epoch milliseconds.
    pub(crate) taken_at: i64,
    pub(crate) parts: Vec<Part>,
    /// What `drop_state` named in the program that took it.
    pub(crate) dropped: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Part {
    pub(crate) identity: Identity,
    /// How errors called it.
    pub(crate) label: String,
    pub(crate) kept: Kept,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Kept {
    /// A source that cannot replay has no position.
    Source {
        position: Option<Saved>,
        has_ended: bool,
        splits: Vec<SplitMemo>,
    },
    State(StateMemo),
    Sink(Option<Saved>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SplitMemo {
    pub(crate) name: String,
    pub(crate) records: u64,
    /// Its highest event time under each `watermark` of its source.
    pub(crate) highest: Vec<i64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StateMemo {
    pub(crate) shape: String,
    pub(crate) version: u32,
    pub(crate) standing: Standing,
    /// A whole one, and then the changes since.
    pub(crate) segments: Vec<SegmentMemo>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct SegmentMemo {
    pub(crate) id: SegmentId,
    pub(crate) rows: u64,
    pub(crate) bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    Source,
    State,
    Collect,
    Sink,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) role: Role,
    pub(crate) name: Option<String>,
    /// Among the steps of its role, from 1.
    pub(crate) place: usize,
}

impl Identity {
    /// What users call it: its name, or else words such as "state 2".
    pub(crate) fn key(&self) -> String {
        self.name.clone().unwrap_or_else(|| format!("{:?} {}", self.role, self.place).to_lowercase())
    }
}

/// For each of `steps`, which of `stored` is its own: that of its name, or else a nameless one in its place.
pub(crate) fn match_up(steps: &[Identity], stored: &[Identity]) -> Vec<Option<usize>> {
    let own = |step: &Identity| {
        let find = |is_own: &dyn Fn(&Identity) -> bool| {
            stored.iter().position(|part| part.role == step.role && is_own(part))
        };
        find(&|part| part.name.is_some() && part.name == step.name)
            .or_else(|| find(&|part| part.name.is_none() && part.place == step.place))
    };
    steps.iter().map(own).collect()
}
