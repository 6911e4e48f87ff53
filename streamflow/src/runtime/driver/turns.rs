//! Which sources may be read now.
//!
//! A source waits for preloaded rules, and for a peer that is behind it in event time, since
//! whatever it read meanwhile would only pile up in state.

use crate::runtime::plan::Plan;
use crate::source::Status;

/// How long a bounded source waits for a quiet peer. An endless one never does: its writer might be
/// the one that the peer is waiting for.
pub(super) const PATIENCE_MILLIS: i64 = 1000;

#[derive(Clone, Copy)]
pub(super) struct Standing {
    pub(super) status: Status,
    pub(super) is_bounded: bool,
    pub(super) is_preloading: bool,
    /// Whether it is quiet only because records that it knows of are still on their way.
    pub(super) awaits_backlog: bool,
    /// When it last gave a record.
    pub(super) heard_at: i64,
    /// Its own watermark, if it has one.
    pub(super) progress: Option<i64>,
    /// How many more records it is read for, once it has been closed.
    pub(super) quota: Option<usize>,
}

impl Standing {
    pub(super) fn new(is_bounded: bool, is_preloading: bool, now: i64) -> Self {
        Self {
            status: Status::More,
            is_bounded,
            is_preloading,
            awaits_backlog: false,
            heard_at: now,
            progress: None,
            quota: None,
        }
    }

    /// For an input: the one who would push its records is waiting for the others to be read.
    pub(super) fn hold_nobody_back(&mut self) {
        (self.status, self.is_preloading, self.heard_at) = (Status::Quiet, false, i64::MIN);
    }
}

pub(super) fn may_read(source: usize, standings: &[Standing], plan: &Plan, now: i64) -> bool {
    let own = standings[source];
    if own.status == Status::End {
        return false;
    }
    // An async step has results only for records that were allowed in.
    if plan.sources[source].relay.is_none() && standings.iter().any(|other| other.is_preloading) {
        return own.is_preloading;
    }
    let holds_back = |peer: Standing| {
        let is_behind = matches!((peer.progress, own.progress), (Some(theirs), Some(ours)) if theirs < ours);
        is_behind
            && match peer.status {
                Status::More => true,
                Status::Quiet if peer.awaits_backlog => true,
                Status::Quiet => own.is_bounded && now.saturating_sub(peer.heard_at) < PATIENCE_MILLIS,
                Status::End => false,
            }
    };
    !plan.sources[source].peers.iter().any(|&peer| holds_back(standings[peer]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::plan::SourcePlan;

    const SOURCE: SourcePlan = SourcePlan {
        step: "",
        peers: &[0, 1],
        is_preloaded: false,
        is_serial: false,
        node: 0,
        is_cut: false,
        relay: None,
    };
    const PLAN: Plan = Plan {
        sources: &[SOURCE, SOURCE],
        watermarks: &[],
        steps: &[],
        stages: &[],
        counters: &[],
        kept: &[],
        sinks: &[],
        has_effects: false,
        needs_flushing: false,
    };

    fn at(progress: i64, status: Status) -> Standing {
        Standing {
            quota: None,
            status,
            is_bounded: true,
            is_preloading: false,
            awaits_backlog: false,
            heard_at: 0,
            progress: Some(progress),
        }
    }

    #[test]
    fn a_source_that_is_ahead_waits_but_not_forever() {
        let ahead = at(9, Status::More);
        assert!(!may_read(0, &[ahead, at(5, Status::More)], &PLAN, 0));
        assert!(may_read(1, &[ahead, at(5, Status::More)], &PLAN, 0));
        assert!(!may_read(0, &[ahead, at(5, Status::Quiet)], &PLAN, 0));
        assert!(may_read(0, &[ahead, at(5, Status::Quiet)], &PLAN, PATIENCE_MILLIS));
        let fetching = Standing { awaits_backlog: true, ..at(5, Status::Quiet) };
        assert!(!may_read(0, &[ahead, fetching], &PLAN, PATIENCE_MILLIS));
        assert!(may_read(0, &[ahead, at(5, Status::End)], &PLAN, 0));
    }
}
