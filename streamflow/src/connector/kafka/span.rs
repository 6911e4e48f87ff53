//! Where reading each partition starts and ends.
//!
//! Both are turned into offsets before anything is read, so a checkpoint never holds "the latest", which
//! would mean something else when the job resumes.

use crate::checkpoint::misfit;
use crate::error::{Error, ErrorKind};
use crate::time::Timestamp;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::{fmt, io};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct PartitionId {
    pub(super) topic: String,
    pub(super) number: i32,
}

impl PartitionId {
    /// Whether it is for process `index` of `count`. A topic's partitions go round the processes in turn.
    pub(super) fn is_for(&self, (index, count): (usize, usize)) -> bool {
        (crc32fast::hash(self.topic.as_bytes()) as usize % count + self.number as usize) % count == index
    }
}

impl fmt::Display for PartitionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "topic {}, partition {}", self.topic, self.number)
    }
}

/// A place in every partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Point {
    Earliest,
    Latest,
    /// The first message of this time or later.
    Time(Timestamp),
    Group,
}

/// What is left to read of a partition. A checkpoint keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Span {
    pub(super) id: PartitionId,
    pub(super) next: i64,
    pub(super) end: Option<i64>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub(super) start: Point,
    pub(super) end: Option<Point>,
    /// Where the user's `auto.offset.reset` says to go from an offset that is missing or out of range.
    pub(super) reset: Option<Point>,
}

impl Bounds {
    /// For partitions that turn up later: all of their messages are new.
    pub(super) const ALL: Self = Self { start: Point::Earliest, end: None, reset: None };

    /// The span of each partition, with the offset at which that ends for now.
    ///
    /// `look_up` gives a point's offset in each of `ids`. Only a time or a group may have none.
    pub(super) fn spans(
        self,
        ids: &[PartitionId],
        restored: Option<&[Span]>,
        mut look_up: impl FnMut(Point) -> Result<Vec<Option<i64>>, Error>,
    ) -> Result<Vec<(Span, i64)>, Error> {
        let start = if restored.is_some() { Point::Earliest } else { self.start };
        let (committed, lows) = match start {
            Point::Group => (Some(look_up(Point::Group)?), look_up(Point::Earliest)?),
            _ => (None, look_up(Point::Earliest)?),
        };
        // After the group's offsets, which it must not be behind, and before the times: if no message is
        // that late yet, none was at this offset either.
        let highs = look_up(Point::Latest)?;
        let mut offsets_of = |point| match point {
            Point::Earliest => Ok(lows.clone()),
            Point::Latest => Ok(highs.clone()),
            point => look_up(point),
        };
        let starts = committed.map_or_else(|| offsets_of(start), Ok)?;
        let ends = self.end.map(offsets_of).transpose()?;
        let saved: BTreeMap<_, _> = restored.into_iter().flatten().map(|span| (&span.id, span)).collect();
        let keeps_its_ends = ends.is_some() && saved.values().any(|span| span.end.is_some());

        let span_of = |(index, id): (usize, &PartitionId)| {
            let (low, high) = (lows[index].unwrap_or(0), highs[index].unwrap_or(0));
            let reset = if self.reset == Some(Point::Latest) { high } else { low };
            let (mut next, old_end) = match (saved.get(id), starts[index]) {
                (Some(span), _) => (span.next, span.end),
                (None, Some(offset)) if start == Point::Group => (offset, None),
                (None, None) if start == Point::Group => (reset, Some(low)),
                (None, offset) => (offset.map_or(high, |offset| offset.max(low).min(high)), Some(low)),
            };
            let new_end = ends.as_ref().map(|ends| ends[index].unwrap_or(high));
            let end = if keeps_its_ends { old_end } else { new_end };
            if !(low..=high).contains(&next) && end.is_none_or(|end| next < end || next > high) {
                let problem = out_of_range(id, next, (low, high));
                if self.reset.is_none() {
                    return Err(refusal(&problem, restored.is_some()));
                }
                tracing::warn!("{problem}; going on from {reset}, as `auto.offset.reset` says");
                next = reset;
            }
            Ok((Span { id: id.clone(), next, end }, high))
        };
        ids.iter().enumerate().map(span_of).collect()
    }
}

fn out_of_range(id: &PartitionId, next: i64, (low, high): (i64, i64)) -> String {
    if next < low {
        format!("{id}: offsets {next} to {} have expired unread", low - 1)
    } else {
        format!("{id}: offset {next} is beyond the end, {high}, so the topic has been truncated or recreated")
    }
}

pub(super) const ACCEPT_THE_LOSS: &str =
    "to accept the loss and go on, set the property `auto.offset.reset` to `earliest`";

fn refusal(problem: &str, is_restored: bool) -> Error {
    if is_restored {
        misfit(format!("cannot resume reading {problem}; {ACCEPT_THE_LOSS}"))
    } else {
        let message = format!("cannot go on from the group's offset in {problem}; {ACCEPT_THE_LOSS}");
        Error::of(ErrorKind::Io, io::Error::other(message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(number: i32) -> PartitionId {
        PartitionId { topic: "t".to_owned(), number }
    }

    /// Two partitions hold offsets 10 to 49, each with its offset as its time. The group has read one.
    fn spans(
        start: Point,
        end: Option<Point>,
        restored: Option<&[Span]>,
    ) -> Result<Vec<(i64, Option<i64>)>, Error> {
        let spans = Bounds { start, end, reset: None }.spans(&[id(0), id(1)], restored, |point| {
            Ok(match point {
                Point::Earliest => vec![Some(10); 2],
                Point::Latest => vec![Some(50); 2],
                Point::Time(time) => vec![Some(time.as_millis().max(10)).filter(|&offset| offset < 50); 2],
                Point::Group => vec![Some(33), None],
            })
        });
        Ok(spans?.into_iter().map(|(span, _)| (span.next, span.end)).collect())
    }

    #[test]
    fn points_become_offsets() {
        let at = |millis| Point::Time(Timestamp::from_millis(millis));
        assert_eq!(spans(Point::Earliest, Some(Point::Latest), None).unwrap(), [(10, Some(50)); 2]);
        assert_eq!(spans(at(20), Some(at(30)), None).unwrap(), [(20, Some(30)); 2]);
        assert_eq!(spans(at(0), Some(at(99)), None).unwrap(), [(10, Some(50)); 2]);
        assert_eq!(spans(at(99), None, None).unwrap(), [(50, None); 2]);
        assert_eq!(spans(Point::Group, None, None).unwrap(), [(33, None), (10, None)]);
    }

    #[test]
    fn a_checkpoint_overrides_the_start_and_keeps_its_end() {
        let saved = |next, end| [Span { id: id(0), next, end }];
        assert_eq!(spans(Point::Latest, None, Some(&saved(20, None))).unwrap(), [(20, None), (10, None)]);
        let resumed = |next, end| spans(Point::Latest, Some(Point::Latest), Some(&saved(next, Some(end))));
        assert_eq!(resumed(20, 25).unwrap(), [(20, Some(25)), (10, Some(10))]);
        assert_eq!(resumed(5, 5).unwrap()[0], (5, Some(5)));
        assert!(resumed(5, 25).unwrap_err().to_string().contains("offsets 5 to 9 have expired"));
        assert!(resumed(60, 70).unwrap_err().to_string().contains("offset 60 is beyond the end"));
    }
}
