//! Turns whatever a key closure returns into a probe, with no derive on the key's type.
//!
//! One blanket trait cannot cover both `K` and `&K`. So emitted code calls `Found::new(key).part()`,
//! and method resolution picks text first, then a reference, then a plain value. Each element of a
//! literal tuple is resolved by itself.

use super::text::{TextPart, Textual};
use super::{Key, Probe, Seed, Stored};
use crate::gate::gate;
use std::borrow::Borrow;
use std::hash::Hash;

/// What a key closure returned.
pub struct Found<K>(Option<K>);

impl<K> Found<K> {
    #[inline(always)]
    pub fn new(key: K) -> Self {
        Self(Some(key))
    }

    #[inline(always)]
    pub(crate) fn take(&mut self) -> K {
        self.0.take().expect("a key becomes a part once")
    }
}

impl<S: Textual> Found<S> {
    #[inline(always)]
    pub fn part(mut self) -> TextPart<S> {
        TextPart(self.take())
    }
}

/// The second choice: a reference, stored through `ToOwned`.
pub trait ByReference<'a, T: ?Sized + ToOwned> {
    fn part<J>(self) -> <T::Owned as IfKey<J>>::Then<Borrowed<'a, T>>
    where
        T::Owned: IfKey<J>;
}

impl<'a, T: ?Sized + ToOwned> ByReference<'a, T> for Found<&'a T> {
    #[inline(always)]
    fn part<J>(mut self) -> <T::Owned as IfKey<J>>::Then<Borrowed<'a, T>>
    where
        T::Owned: IfKey<J>,
    {
        T::Owned::pass(Borrowed(self.take()))
    }
}

/// The last choice, since it takes one more `&mut` to reach: any other value.
pub trait ByValue<K> {
    fn part<J>(&mut self) -> K::Then<Owned<K>>
    where
        K: IfKey<J>;
}

impl<K> ByValue<K> for Found<K> {
    #[inline(always)]
    fn part<J>(&mut self) -> K::Then<Owned<K>>
    where
        K: IfKey<J>,
    {
        K::pass(Owned(self.take()))
    }
}

gate! {
    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be the key of a stream",
        label = "this key is not `Hash + Eq + Clone + Send`",
        note = "round a float to an integer first; on a type of your own, derive `Clone, PartialEq, Eq, Hash`"
    )]
    IfKey for K: Key
}

/// A key, or one element of a tuple key. It hashes as its `Key` does.
pub trait Part: Hash + Sized {
    type Key: Key;
    type Probe: Probe;

    fn matches(&self, key: &Self::Key) -> bool;
    fn into_key(self) -> Self::Key;
    fn probe(self) -> Self::Probe;

    /// As [`into_key`](Self::into_key), in the memory of a dead key if that saves an allocation.
    #[inline(always)]
    fn overwrite(self, dead: &mut Self::Key) {
        *dead = self.into_key();
    }
}

#[derive(Hash)]
pub struct Owned<K>(pub(crate) K);

impl<K: Key> Part for Owned<K> {
    type Key = K;
    type Probe = Whole<Self>;

    #[inline(always)]
    fn matches(&self, key: &K) -> bool {
        self.0 == *key
    }

    #[inline(always)]
    fn into_key(self) -> K {
        self.0
    }

    #[inline(always)]
    fn probe(self) -> Whole<Self> {
        Whole(self)
    }
}

#[derive(Hash)]
pub struct Borrowed<'a, T: ?Sized>(&'a T);

impl<T: ?Sized + Hash + Eq + ToOwned<Owned: Key>> Part for Borrowed<'_, T> {
    type Key = T::Owned;
    type Probe = Whole<Self>;

    #[inline(always)]
    fn matches(&self, key: &T::Owned) -> bool {
        self.0 == key.borrow()
    }

    #[inline(always)]
    fn into_key(self) -> T::Owned {
        self.0.to_owned()
    }

    #[inline(always)]
    fn overwrite(self, dead: &mut T::Owned) {
        self.0.clone_into(dead);
    }

    #[inline(always)]
    fn probe(self) -> Whole<Self> {
        Whole(self)
    }
}

macro_rules! tuple_part {
    ($($part:ident $index:tt)+) => {
        impl<$($part: Part),+> Part for ($($part,)+) {
            type Key = ($($part::Key,)+);
            type Probe = Whole<Self>;

            #[inline(always)]
            fn matches(&self, key: &Self::Key) -> bool {
                $(self.$index.matches(&key.$index))&&+
            }

            #[inline(always)]
            fn into_key(self) -> Self::Key {
                ($(self.$index.into_key(),)+)
            }

            #[inline(always)]
            fn overwrite(self, dead: &mut Self::Key) {
                $(self.$index.overwrite(&mut dead.$index);)+
            }

            #[inline(always)]
            fn probe(self) -> Whole<Self> {
                Whole(self)
            }
        }
    };
}
for_each_tuple!(tuple_part);

/// The probe of any key but text.
pub struct Whole<P>(pub(crate) P);

impl<P: Part> Probe for Whole<P> {
    type Stored = KeyOf<P::Key>;

    #[inline(always)]
    fn hash(&self, seed: &Seed) -> u64 {
        seed.hash(&self.0)
    }

    #[inline(always)]
    fn matches(&self, stored: &Self::Stored) -> bool {
        self.0.matches(&stored.0)
    }

    #[inline(always)]
    fn store(self) -> Self::Stored {
        KeyOf(self.0.into_key())
    }

    #[inline(always)]
    fn store_over(self, dead: &mut Self::Stored) {
        self.0.overwrite(&mut dead.0);
    }
}

/// Any stored key but text.
#[derive(Clone, PartialEq, Eq)]
pub struct KeyOf<K>(K);

impl<K: Key> Stored for KeyOf<K> {
    type Key = K;

    #[inline]
    fn hash(&self, seed: &Seed) -> u64 {
        seed.hash(&self.0)
    }

    #[inline]
    fn key(&self) -> &K {
        &self.0
    }

    #[inline]
    fn into_key(self) -> K {
        self.0
    }

    fn from_key(key: K) -> Self {
        Self(key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored_key<P: Probe>(probe: P) -> <P::Stored as Stored>::Key {
        let seed = Seed::random();
        let hash = probe.hash(&seed);
        let stored = probe.store();
        assert_eq!(stored.hash(&seed), hash);
        stored.into_key()
    }

    #[test]
    fn borrowed_parts_are_stored_owned_under_the_same_hash() {
        let (name, bytes) = (String::from("ann"), [1u8, 2].as_slice());
        assert_eq!(stored_key(Found::new(7).part().probe()), 7);
        assert_eq!(stored_key(Found::new(&7).part().probe()), 7);
        assert_eq!(stored_key(Found::new(&name).part().probe()), name);
        let tuple = (Found::new(7).part(), Found::new(&name).part(), Found::new(bytes).part());
        assert_eq!(stored_key(tuple.probe()), (7, name.clone(), vec![1, 2]));
    }
}
