//! Kafka in a cluster: each process reads its own partitions, and finds the new ones that are its own.

use super::Reader;
use crate::Error;
use crate::checkpoint::Saved;
use crate::cluster::division::{Allotment, Divisible, Division, Share};
use crate::connector::kafka::span::Span;

impl Divisible for Reader {
    fn divide(&mut self, share: Share) -> bool {
        self.share = (share.index, share.count);
        true
    }

    fn allotment(&self) -> Allotment {
        let has_none = self.session.as_ref().is_some_and(|session| session.partitions.is_empty());
        Allotment { division: Division::Splits, print: 0, is_empty: has_none && self.is_bounded() }
    }

    /// A process that was told to end before Kafka had answered gives all that was restored, or nothing. Then no
    /// process has read anything.
    fn merge(&self, own: &Saved, other: &Saved, _: u32) -> Result<Saved, Error> {
        let both = own.get::<Option<Vec<Span>>>()?.zip(other.get::<Option<Vec<Span>>>()?);
        Saved::of(&both.map(|(mut spans, more)| {
            spans.extend(more);
            spans.sort_by(|a, b| a.id.cmp(&b.id));
            spans.dedup_by(|a, b| a.id == b.id);
            spans
        }))
    }
}
