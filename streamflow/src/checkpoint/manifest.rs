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
    /// Hashes of how the step is written: by itself, and with all the steps before it.
    pub(crate) prints: Option<[u64; 2]>,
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

/// Which of `stored` the step `heir` is written like, if its place has given it another part because it has moved.
///
/// An edit gives prints that no part has, so it is never taken for a move.
pub(crate) fn moved_from(
    heir: usize,
    steps: &[Identity],
    stored: &[Identity],
    matches: &[Option<usize>],
) -> Option<usize> {
    let given = Some(&stored[matches[heir]?]).filter(|part| part.name.is_none())?;
    [false, true].into_iter().find_map(|with_all_before| {
        let print = |of: &Identity| Some((of.role, of.prints?[usize::from(with_all_before)]));
        let has_stayed =
            |step: usize| matches[step].is_some_and(|part| print(&stored[part]) == print(&steps[step]));
        let heir_of = |part: usize| matches.iter().position(|&found| found == Some(part));
        let origin = (0..stored.len()).filter(|_| !has_stayed(heir)).find(|&part| {
            stored[part].name.is_none()
                && print(&stored[part]) == print(&steps[heir])
                && !heir_of(part).is_some_and(has_stayed)
        })?;
        // By itself, a step can be edited into what its neighbour was, as when a tuple gains a field.
        let is_displaced =
            (0..steps.len()).any(|step| print(&steps[step]) == print(given) && !has_stayed(step));
        (with_all_before || is_displaced || heir_of(origin).is_none()).then_some(origin)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a step: a letter for its own print, and one for that with the steps before it.
    fn moves(before: &str, after: &str) -> Vec<Option<usize>> {
        let [stored, steps] = [before, after].map(|words| {
            let identity = |(word, place): (&str, usize)| {
                let prints = <[u8; 2]>::try_from(word.as_bytes()).ok().map(|letters| letters.map(u64::from));
                Identity { role: Role::State, name: None, place, prints }
            };
            Vec::from_iter(words.split(' ').zip(1..).map(identity))
        });
        let matches = match_up(&steps, &stored);
        (0..steps.len()).map(|heir| moved_from(heir, &steps, &stored, &matches)).collect()
    }

    #[test]
    fn a_move_is_told_from_an_edit() {
        assert_eq!(moves("aA aB", "aB aA"), [Some(1), Some(0)]);
        assert_eq!(moves("aA bB", "bX aY"), [Some(1), Some(0)]);
        assert_eq!(moves("aA bB", "xX aA"), [None, Some(0)]);
        assert_eq!(moves("aA bB", "bX"), [Some(1)]);
        for edited in ["aA bB", "aX bY", "xX yY", "bB bB", "bX cY", "aA", "aA bB aA"] {
            assert!(moves("aA bB", edited).iter().all(Option::is_none), "{edited}");
        }
        assert_eq!(moves("- -", "aA bB"), [None, None]);
    }
}
