//! One change to a table.
//!
//! Every step emits its changes in an order in which the table never holds two rows that a key of the finished
//! table could not tell apart. That is why an upsert sink needs no state.

use super::Outcome;
use serde::{Deserialize, Serialize, Serializer};

/// A record of `to_changelog()`. Applied in order to an empty table, the changes give the query's result so far.
///
/// It serializes with the fields `op`, `before` and `after`, of which a missing row is null.
///
/// ```
/// use streamflow::sql::Change;
///
/// let change = Change::Update { before: ("tea", 3), after: ("tea", 7) };
/// assert_eq!((change.before(), change.after()), (Some(&("tea", 3)), Some(&("tea", 7))));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "Envelope<T>")]
pub enum Change<T> {
    /// A new row.
    Insert(T),
    /// One row takes the place of another. Any of its columns may differ.
    Update {
        /// The row that goes.
        before: T,
        /// The row that comes.
        after: T,
    },
    /// A row goes.
    Delete(T),
}

impl<T> Change<T> {
    /// The row that leaves the table.
    #[inline(always)]
    pub fn before(&self) -> Option<&T> {
        self.as_ref().into_rows().0
    }

    /// The row that enters the table.
    #[inline(always)]
    pub fn after(&self) -> Option<&T> {
        self.as_ref().into_rows().1
    }

    /// The row that leaves, and the row that enters.
    #[inline(always)]
    pub fn into_rows(self) -> (Option<T>, Option<T>) {
        match self {
            Self::Insert(after) => (None, Some(after)),
            Self::Update { before, after } => (Some(before), Some(after)),
            Self::Delete(before) => (Some(before), None),
        }
    }

    /// The same change of other rows.
    #[inline(always)]
    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Change<U> {
        match self {
            Self::Insert(after) => Change::Insert(convert(after)),
            Self::Update { before, after } => {
                Change::Update { before: convert(before), after: convert(after) }
            }
            Self::Delete(before) => Change::Delete(convert(before)),
        }
    }

    #[inline(always)]
    pub(super) fn as_ref(&self) -> Change<&T> {
        match self {
            Self::Insert(after) => Change::Insert(after),
            Self::Update { before, after } => Change::Update { before, after },
            Self::Delete(before) => Change::Delete(before),
        }
    }

    #[inline(always)]
    pub(super) fn between(before: Option<T>, after: Option<T>) -> Option<Self> {
        match (before, after) {
            (None, None) => None,
            (None, Some(after)) => Some(Self::Insert(after)),
            (Some(before), Some(after)) => Some(Self::Update { before, after }),
            (Some(before), None) => Some(Self::Delete(before)),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Change")]
struct Envelope<T> {
    op: Op,
    before: Option<T>,
    after: Option<T>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Op {
    Insert,
    Update,
    Delete,
}

impl<T: Serialize> Serialize for Change<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let op = match self {
            Self::Insert(_) => Op::Insert,
            Self::Update { .. } => Op::Update,
            Self::Delete(_) => Op::Delete,
        };
        Envelope { op, before: self.before(), after: self.after() }.serialize(serializer)
    }
}

impl<T> TryFrom<Envelope<T>> for Change<T> {
    type Error = &'static str;

    fn try_from(Envelope { op, before, after }: Envelope<T>) -> Result<Self, Self::Error> {
        match (op, before, after) {
            (Op::Insert, _, Some(after)) => Ok(Self::Insert(after)),
            (Op::Update, Some(before), Some(after)) => Ok(Self::Update { before, after }),
            (Op::Delete, Some(before), _) => Ok(Self::Delete(before)),
            _ => Err("a change lacks the `before` or `after` that its `op` needs"),
        }
    }
}

/// A row that has the change's key, once it has been [`split`].
#[inline(always)]
pub fn row_of<T>(change: &Change<T>) -> &T {
    match change {
        Change::Insert(row) | Change::Update { after: row, .. } | Change::Delete(row) => row,
    }
}

/// Turns an update that moves its row to another key into a delete and an insert.
#[inline(always)]
pub fn split<T>(change: Change<T>, has_one_key: impl Fn(&T, &T) -> bool) -> impl Iterator<Item = Change<T>> {
    let (first, second) = match change {
        Change::Update { before, after } if !has_one_key(&before, &after) => {
            (Change::Delete(before), Some(Change::Insert(after)))
        }
        change => (change, None),
    };
    std::iter::once(first).chain(second)
}

#[inline(always)]
pub fn try_map<T, U>(change: Change<T>, convert: impl Fn(T) -> Outcome<U>) -> Outcome<Change<U>> {
    Ok(match change {
        Change::Insert(after) => Change::Insert(convert(after)?),
        Change::Update { before, after } => {
            Change::Update { before: convert(before)?, after: convert(after)? }
        }
        Change::Delete(before) => Change::Delete(convert(before)?),
    })
}

#[inline(always)]
pub fn try_keep<T>(row: T, keeps: impl Fn(&T) -> Outcome<bool>) -> Outcome<Option<T>> {
    Ok(keeps(&row)?.then_some(row))
}

#[inline(always)]
pub fn try_filter<T>(change: Change<T>, keeps: impl Fn(&T) -> Outcome<bool>) -> Outcome<Option<Change<T>>> {
    let (before, after) = try_map(change, |row| try_keep(row, &keeps))?.into_rows();
    Ok(Change::between(before.flatten(), after.flatten()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_written_with_the_same_fields_whatever_it_is_and_read_back() {
        let changes = [Change::Insert(1), Change::Update { before: 1, after: 2 }, Change::Delete(2)];
        let text = serde_json::to_string(&changes).unwrap();
        assert!(text.starts_with(r#"[{"op":"insert","before":null,"after":1},{"op":"update","before":1,"#));
        assert_eq!(serde_json::from_str::<[Change<i32>; 3]>(&text).unwrap(), changes);
        assert!(serde_json::from_str::<Change<i32>>(r#"{"op":"update","after":1}"#).is_err());
    }
}
