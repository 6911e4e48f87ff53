//! A made-up record, which shows a sink the columns that no real record has.
//!
//! `Serialize` describes a value, not a type. So where a type can be built without the user's help, through
//! `Deserialize` or `Default`, one is built and serialized. Its columns are then exactly those of a real record,
//! whatever serde's attributes say. That happens only when a sink is left with columns that it has not seen.

mod maker;
pub(crate) mod probe;

use crate::window::Windowed;
use serde::{Deserialize, Serialize};
use std::marker::PhantomData;

/// A way to make up a value that serializes as the records of a stream do.
pub trait Specimen {
    type Value: Serialize;

    fn make() -> Option<Self::Value>;
}

/// No way.
impl Specimen for () {
    type Value = ();

    fn make() -> Option<()> {
        None
    }
}

pub struct Deserialized<'de, T>(PhantomData<(&'de (), T)>);

impl<'de, T: Deserialize<'de> + Serialize> Specimen for Deserialized<'de, T> {
    type Value = T;

    fn make() -> Option<T> {
        maker::make()
    }
}

pub struct Defaulted<T>(PhantomData<T>);

impl<T: Default + Serialize> Specimen for Defaulted<T> {
    type Value = T;

    fn make() -> Option<T> {
        Some(T::default())
    }
}

/// A field whose columns cannot be known.
pub type Blank = Option<()>;

/// A window's result, of which only our own fields are known.
pub struct BlankWindow<K>(PhantomData<K>);

impl<K: Default + Serialize> Specimen for BlankWindow<K> {
    type Value = Windowed<K, Blank>;

    fn make() -> Option<Self::Value> {
        Some(Windowed { key: K::default(), start: Default::default(), end: Default::default(), value: None })
    }
}
