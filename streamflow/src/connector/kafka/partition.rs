//! One partition of a source, which is one of its splits.
//!
//! It is caught up only on the cluster's word. Until then it holds event time back, even if nothing has
//! arrived, so a slow fetch or an outage makes no record late.

use super::cluster::{is_lasting, missing_feature};
use super::native::{Haul, Queue};
use super::span::{ACCEPT_THE_LOSS, Span};
use crate::source::{Split, Splits, Supply};
use rdkafka::error::RDKafkaErrorCode as Code;
use std::time::{Duration, Instant};

/// A batch ends with the message that brings it to this size.
const BATCH_BYTES: usize = 1 << 20;
/// How far apart the offsets of one batch may be, since rows are numbered by them.
const BATCH_SPREAD: i64 = 1 << 23;

/// Whether librdkafka repeats a fetch that failed so, and that may help. Its own errors are below -1.
fn is_fetched_again(code: Code) -> bool {
    use Code::*;
    let is_of_a_connection =
        matches!(code, BrokerTransportFailure | DestroyBroker | OperationTimedOut | TimedOutQueue);
    is_of_a_connection || code as i32 >= Unknown as i32 && !is_lasting(code)
}

pub(super) struct Partition {
    pub(super) span: Span,
    pub(super) split: Split,
    /// `None` once the span has been read.
    queue: Option<Queue>,
    /// Where the cluster last said that it ends.
    pub(super) high: i64,
    /// Whether its next message has been fetched, as of the last review.
    pub(super) is_ready: bool,
    /// The number of the source's read that last took from it.
    pub(super) last_turn: u64,
    /// Since when it has had a backlog of which nothing came.
    starved_since: Option<Instant>,
}

impl Partition {
    pub(super) fn new(span: Span, high: i64, split: Split, queue: Option<Queue>) -> Self {
        Self { span, split, queue, high, is_ready: false, last_turn: 0, starved_since: None }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.queue.is_none()
    }

    /// Tells `splits` how it stands, and says for how long it has waited for a fetch. While the cluster's
    /// last word `is_in_doubt`, there may be messages that nobody knows of.
    pub(super) fn review(
        &mut self,
        splits: &mut Splits,
        is_in_doubt: bool,
        now: Instant,
    ) -> Result<Duration, String> {
        let supply = splits.all[self.split.index()].supply;
        if supply == Supply::Finished {
            return Ok(Duration::ZERO);
        }
        self.is_ready = self.pass_events()?;
        if self.span.end.is_some_and(|end| self.span.next >= end) {
            (self.queue, self.is_ready) = (None, false);
            splits.finish(self.split);
            return Ok(Duration::ZERO);
        }
        let has_backlog = self.span.end.is_some() || self.span.next < self.high;
        if !(self.is_ready || has_backlog || is_in_doubt) {
            splits.caught_up(self.split);
        } else if supply != Supply::Backlog {
            splits.select(self.split);
        }
        self.starved_since = (has_backlog && !self.is_ready).then(|| self.starved_since.unwrap_or(now));
        Ok(self.starved_since.map_or(Duration::ZERO, |since| now - since))
    }

    /// Goes on to the next message, and says whether there is one.
    fn pass_events(&mut self) -> Result<bool, String> {
        let Self { queue: Some(queue), span, .. } = self else { return Ok(false) };
        let end = span.end.unwrap_or(i64::MAX);
        while let Some(next) = queue.peek().filter(|_| span.next < end) {
            // Offsets have gaps, where transactions end and where messages were compacted away.
            if !next.is_event() {
                span.next = next.offset().min(end);
                return Ok(true);
            }
            let text = || String::from_utf8_lossy(next.value().unwrap_or_default());
            match next.code() {
                Code::PartitionEOF => span.next = next.offset().min(end),
                code if is_fetched_again(code) => tracing::warn!("{}: {}", span.id, text()),
                Code::AutoOffsetReset | Code::LogTruncation => {
                    let problem =
                        format!("offset {} has expired, or the topic has been truncated", span.next);
                    return Err(format!("{}: {problem} ({}); {ACCEPT_THE_LOSS}", span.id, text()));
                }
                // librdkafka would go on after what it cannot decode.
                _ => return Err(format!("{}: {}{}", span.id, text(), missing_feature(&text()))),
            }
            queue.skip();
        }
        Ok(false)
    }

    /// Fills `haul` with at most `limit` messages.
    pub(super) fn take(&mut self, haul: &mut Haul, limit: usize) {
        let Self { queue: Some(queue), span, .. } = self else { return };
        let end = span.end.unwrap_or(i64::MAX).min(span.next.saturating_add(BATCH_SPREAD));
        let (mut next, mut count, mut bytes) = (span.next, 0, 0);
        queue.take_while(haul, |message| {
            let is_wanted = count < limit && bytes < BATCH_BYTES && (next..end).contains(&message.offset());
            if is_wanted {
                (next, count) = (message.offset() + 1, count + 1);
                bytes += message.value().map_or(0, <[u8]>::len);
            }
            is_wanted
        });
        span.next = next;
    }
}
