//! State as rows, which is how a checkpoint holds it.
//!
//! Rows say what a key has, not how a table is laid out. So they can be restored into any number of partitions,
//! and by a later version whose tables differ. A key's rows in a newer checkpoint replace all of its older ones.

use super::Marks;
use crate::error::Flow;
use crate::key::Stored;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// An operator's state. It asks nothing of the user's types, so a job without checkpoints needs no serde.
pub trait Stock: Send + Sized {
    type Key: Stored;
    /// What we keep beside the user's values. Its serde form is part of the checkpoint format.
    type Note: Serialize + DeserializeOwned + Send;
    /// The user's values: the one that a migration applies to, and any other.
    type Value: Send;
    type Other: Send;

    /// Those of each table.
    fn marks(&mut self) -> impl Iterator<Item = &mut Marks>;

    /// Gives `out` every row of each key that has changed, and the changed keys that have none.
    fn list(&self, out: &mut impl Listing<Self>) -> Flow;

    /// Rows of one key that differ in this do not replace each other.
    fn scope(_note: &Self::Note) -> i64 {
        0
    }

    /// What all keys and partitions have in common.
    fn common(&self) -> Option<&Self::Other> {
        None
    }

    fn restore_common<'a>(_partitions: impl Iterator<Item = &'a mut Self>, _common: Self::Other)
    where
        Self: 'a,
    {
    }
}

pub trait Listing<S: Stock> {
    fn row(
        &mut self,
        key: &S::Key,
        note: &S::Note,
        value: Option<&S::Value>,
        other: Option<&S::Other>,
    ) -> Flow;
    fn gone(&mut self, key: &S::Key) -> Flow;
}

/// A row on its way back. Those of one key come in the order they were listed.
pub struct Row<S: Stock> {
    pub(crate) key: S::Key,
    pub(crate) hash: u64,
    pub(crate) note: S::Note,
    pub(crate) value: Option<S::Value>,
    pub(crate) other: Option<S::Other>,
}
