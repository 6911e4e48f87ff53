//! The records of a row group, column by column. `Serialize` describes values, not types, so a column has no
//! type until it has had a value.

use serde::{Deserialize, Serialize};
use std::borrow::Cow;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    /// Only ever `None` so far.
    #[default]
    Unknown,
    /// Only ever `()`.
    Unit,
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    Timestamp,
    /// An `i128` or a `u128`, in two words.
    I128,
    Text,
    Bytes,
    List,
    /// Its children are the keys and the values.
    Map,
    Struct,
    Tuple,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Column {
    pub(super) name: Cow<'static, str>,
    pub(super) kind: Kind,
    pub(super) length: usize,
    /// The rows that are null, once it has a type. They have a filler among the values.
    pub(super) nulls: Vec<u32>,
    /// The bits of each number.
    pub(super) words: Vec<u64>,
    #[serde(with = "serde_bytes")]
    pub(super) bytes: Vec<u8>,
    /// Where each row ends, in `bytes` or in the children.
    pub(super) ends: Vec<i32>,
    pub(super) children: Vec<Column>,
}

impl Kind {
    pub(super) fn is_known(self) -> bool {
        !matches!(self, Self::Unknown | Self::Unit)
    }

    pub(super) fn has_fields(self) -> bool {
        matches!(self, Self::Struct | Self::Tuple)
    }
}

impl Column {
    /// One with `length` nulls.
    pub(super) fn new(name: impl Into<Cow<'static, str>>, length: usize) -> Self {
        Self { name: name.into(), length, ..Self::default() }
    }

    /// Gives a type to a column that has none.
    pub(super) fn settle(&mut self, kind: Kind) {
        self.kind = kind;
        self.children = match kind {
            Kind::List => vec![Self::new("element", 0)],
            Kind::Map => vec![Self::new("key", 0), Self::new("value", 0)],
            _ => Vec::new(),
        };
        (0..std::mem::take(&mut self.length)).for_each(|_| _ = self.push_null());
    }

    /// Says about how much memory that has taken.
    pub(super) fn push_null(&mut self) -> usize {
        let mut size = size_of::<u64>();
        match self.kind {
            Kind::Unknown | Kind::Unit => {}
            Kind::Text | Kind::Bytes | Kind::List | Kind::Map => self.ends.push(self.end()),
            Kind::Struct | Kind::Tuple => {
                size += self.children.iter_mut().map(Self::push_null).sum::<usize>()
            }
            Kind::I128 => self.words.extend([0, 0]),
            _ => self.words.push(0),
        }
        if self.kind.is_known() {
            self.nulls.push(self.length as u32);
        }
        self.length += 1;
        size
    }

    fn end(&self) -> i32 {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Drops what a record that failed has left behind the first `length` rows.
    pub(super) fn truncate(&mut self, length: usize) {
        self.length = length;
        self.nulls.retain(|&row| (row as usize) < length);
        self.words.truncate(if self.kind == Kind::I128 { 2 * length } else { length });
        self.ends.truncate(length);
        let inner = if self.kind.has_fields() { length } else { self.end() as usize };
        self.bytes.truncate(inner);
        self.children.iter_mut().for_each(|child| child.truncate(inner));
    }

    /// The same columns without rows, with room for as many if it `reserves`.
    pub(super) fn emptied(&self, reserves: bool) -> Self {
        let room = |used: usize| if reserves { used + used / 8 } else { 0 };
        Self {
            kind: self.kind,
            words: Vec::with_capacity(room(self.words.len())),
            bytes: Vec::with_capacity(room(self.bytes.len())),
            ends: Vec::with_capacity(room(self.ends.len())),
            children: self.children.iter().map(|child| child.emptied(reserves)).collect(),
            ..Self::new(self.name.clone(), 0)
        }
    }

    pub(super) fn is_known(&self) -> bool {
        self.kind != Kind::Unknown && self.children.iter().all(Self::is_known)
    }

    /// Takes what `other` knows of the columns that have no type.
    pub(super) fn complete_from(&mut self, other: &Self) {
        if self.kind == Kind::Unknown {
            self.settle(other.kind);
            if other.kind.has_fields() {
                self.children =
                    other.children.iter().map(|it| Self::new(it.name.clone(), self.length)).collect();
            }
        }
        let twins = self.children.iter_mut().zip(&other.children);
        twins.filter(|(own, twin)| own.name == twin.name).for_each(|(own, twin)| own.complete_from(twin));
    }
}
