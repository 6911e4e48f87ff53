//! One key's open windows, by their start.
//!
//! A key's sessions never touch, so they are in order of their ends too. A session only grows, and
//! keeps the stamp of its first record, so any time within it and that stamp find it again.

use crate::operator::Stamp;
use crate::state::TimeMap;
use crate::window::TimeWindow;
use smallvec::SmallVec;

pub type Spans<V> = TimeMap<Open<V>, 1>;

pub struct Open<V> {
    pub(super) last: i64,
    /// When its first record arrived.
    pub(super) stamp: Stamp,
    pub(super) value: V,
}

/// The start of the last session that `span` touches.
#[inline]
pub(super) fn last_touched<V>(sessions: &mut Spans<V>, span: TimeWindow) -> Option<i64> {
    let (start, session) = sessions.floor(span.last.saturating_add(1))?;
    (session.last.saturating_add(1) >= span.start).then_some(start)
}

/// Merges `span` with the sessions it touches, and returns the start of the result if there were any.
///
/// `merge` is given them in order of first arrival.
#[inline]
pub(super) fn merge_touched<V>(
    sessions: &mut Spans<V>,
    mut span: TimeWindow,
    mut merge: impl FnMut(&mut V, V),
) -> Option<i64> {
    let start = last_touched(sessions, span)?;
    if start <= span.start {
        let only = sessions.get(start)?;
        only.last = only.last.max(span.last);
        return Some(start);
    }
    let mut touched = SmallVec::<[Open<V>; 2]>::new();
    while let Some(start) = last_touched(sessions, span) {
        let session = sessions.remove(start)?;
        span = span.cover(TimeWindow { start, last: session.last });
        touched.push(session);
    }
    touched.sort_unstable_by_key(|session| session.stamp);
    let merged = touched.into_iter().reduce(|mut first, later| {
        merge(&mut first.value, later.value);
        first
    })?;
    sessions.insert(span.start, Open { last: span.last, ..merged });
    Some(span.start)
}
