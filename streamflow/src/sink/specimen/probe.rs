//! Picks the best [`Specimen`](super::Specimen) for a record type, and asks nothing of that type.
//!
//! Each probe derefs to the next, so method resolution calls the first `specimen` whose bounds hold.

use super::{Blank, BlankWindow, Defaulted, Deserialized};
use crate::connector::Connector;
use crate::format::{Json, Lines};
use crate::operator::Type;
use crate::window::Windowed;
use serde::{Deserialize, Serialize};
use std::marker::PhantomData;
use std::ops::Deref;

/// Sinks that have no columns. Sparing them matters for a record type that is only inferred after the
/// pipeline: method resolution would have to guess that it is `Deserialize`.
#[diagnostic::on_unimplemented(
    message = "the type of this sink is not known before the pipeline",
    note = "if it is a closure's parameter, give that its type: `|sink: {Self}|`"
)]
pub trait Columnless {}

impl<P, T> Columnless for Connector<P, Lines, T> {}

impl<P, T> Columnless for Connector<P, Json, T> {}

impl<T> Columnless for crossbeam::channel::Sender<T> {}

macro_rules! probes {
    ($last:ident) => {
        pub struct $last<S, T>(PhantomData<(S, T)>);

        impl<S, T> $last<S, T> {
            const NEW: Self = Self(PhantomData);
        }
    };
    ($probe:ident $next:ident $($rest:ident)*) => {
        pub struct $probe<S, T>($next<S, T>);

        impl<S, T> $probe<S, T> {
            const NEW: Self = Self($next::NEW);
        }

        impl<S, T> Deref for $probe<S, T> {
            type Target = $next<S, T>;

            #[inline(always)]
            fn deref(&self) -> &$next<S, T> {
                &self.0
            }
        }

        probes!($next $($rest)*);
    };
}

probes!(Probe ByDeserialize ByReferent ByDefault ByOutline ByWindow Unknowable);

/// The first probe, for a sink and its records.
#[inline(always)]
pub fn probe<S, T>(_: Type<T>, _: &S) -> Probe<S, T> {
    Probe::NEW
}

macro_rules! specimens {
    ($([$($generics:tt)*] $probe:ty => $specimen:ty;)*) => {$(
        impl<$($generics)*> $probe {
            #[inline(always)]
            pub fn specimen(&self) -> Type<$specimen> {
                Type::UNKNOWN
            }
        }
    )*};
}

specimens! {
    [S: Columnless, T] Probe<S, T> => ();
    ['de, S, T: Deserialize<'de> + Serialize] ByDeserialize<S, T> => Deserialized<'de, T>;
    ['de, S, T: Deserialize<'de> + Serialize] ByReferent<S, &T> => Deserialized<'de, T>;
    [S, T: Default + Serialize] ByDefault<S, T> => Defaulted<T>;
    [S, T: Default + Serialize] ByOutline<S, &T> => Defaulted<T>;
    [S, A, B] ByOutline<S, (A, B)> => Defaulted<[Blank; 2]>;
    [S, A, B, C] ByOutline<S, (A, B, C)> => Defaulted<[Blank; 3]>;
    [S, A, B, C, D] ByOutline<S, (A, B, C, D)> => Defaulted<[Blank; 4]>;
    [S, A, B, C, D, E] ByOutline<S, (A, B, C, D, E)> => Defaulted<[Blank; 5]>;
    [S, A, B, C, D, E, F] ByOutline<S, (A, B, C, D, E, F)> => Defaulted<[Blank; 6]>;
    [S, V] ByOutline<S, Windowed<(), V>> => BlankWindow<()>;
    [S, K, V] ByWindow<S, Windowed<K, V>> => BlankWindow<Blank>;
    [S, T] Unknowable<S, T> => ();
}
