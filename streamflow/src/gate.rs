//! States a bound that a user can miss, in a form that gives one error for one mistake.
//!
//! A function returns its type as a gate's `Then<X>`, which is `X` if the bound is met. If it is not,
//! the value has no type, and the steps that take it report nothing more. That needs a second impl
//! which never applies: rustc picks a lone impl without looking at its bounds.

/// Nothing implements this.
pub trait Impossible {}

/// The `Verdict` of a gate, which rustc infers.
pub struct Met;
/// The verdict that is never reached.
pub struct Unmet;

/// Defines a gate.
///
/// `Name for V: Bounds` is a trait of the value, and opens once its type is known. `Name<V> where V: Bounds`
/// is a trait of `()`, and also opens for a type that is inferred later. That `()` must be a function's last
/// argument, or rustc decides before it has seen the others.
macro_rules! gate {
    ($(#[$message:meta])+ $gate:ident $(<$($name:tt),+>)? for $value:ident: $($bounds:tt)+) => {
        gate!(@trait $(#[$message])+ $gate<$($($name,)+)? Verdict>);
        gate!(@impl [$($($name,)+)? $value] $gate<$($($name,)+)? $crate::gate::Met>, $value, $value: $($bounds)+);
        gate!(@impl [$($($name,)+)? $value] $gate<$($($name,)+)? $crate::gate::Unmet>, $value, $value: $crate::gate::Impossible);
    };
    ($(#[$message:meta])+ $gate:ident<$($name:ident),+> where $value:ty: $($bounds:tt)+) => {
        gate!(@trait $(#[$message])+ $gate<$($name,)+ Verdict>);
        gate!(@impl [$($name),+] $gate<$($name,)+ $crate::gate::Met>, (), $value: $($bounds)+);
        gate!(@impl [$($name),+] $gate<$($name,)+ $crate::gate::Unmet>, (), ($value,): $crate::gate::Impossible);
    };
    (@trait $(#[$message:meta])+ $gate:ident<$($name:tt),+>) => {
        $(#[$message])+
        pub trait $gate<$($name),+> {
            type Then<X>;

            fn pass<X>(value: X) -> Self::Then<X>;
        }
    };
    (@impl [$($generics:tt)+] $gate:ty, $owner:ty, $($bounds:tt)+) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)+> $gate for $owner where $($bounds)+ {
            type Then<X> = X;

            #[inline(always)]
            fn pass<X>(value: X) -> X {
                value
            }
        }
    };
}
pub(crate) use gate;
