//! The bounds that a user of an aggregate can miss, as [gates](crate::gate).

use super::field::NumberField;
use super::fold::{Fold, Roll};
use super::{Aggregate, Number, Ordered};
use crate::gate::gate;

gate! {
    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be summed or averaged",
        label = "this is not a number",
        note = "`sum` and `mean` take an integer, a float, a `Wrapping` integer, or an `Option` of one"
    )]
    IfNumber for N: Number
}

gate! {
    #[diagnostic::on_unimplemented(
        message = "a field of type `{Self}` cannot hold a sum",
        label = "this field is not a number",
        note = "`sum` takes an integer, a float, a `Wrapping` integer, or an `Option` of one"
    )]
    IfNumberField for N: NumberField
}

gate! {
    #[diagnostic::on_unimplemented(
        message = "`{Self}` has no order to aggregate by",
        label = "this value is not `Ordered`",
        note = "for a type of your own, derive `Clone, PartialEq, PartialOrd` and write `impl streamflow::aggregate::Ordered for {Self} {{}}`",
        note = "for another crate's type, wrap the value: `streamflow::aggregate::ByOrd(value)`"
    )]
    IfOrdered for V: Ordered
}

gate! {
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not an aggregate of `{T}` records",
        label = "this does not implement `Aggregate<{T}>`",
        note = "implement it, or list built-in aggregates: `.aggregate((count(), max(|x| x.field)))`"
    )]
    IfAggregate<T> for A: Aggregate<T>
}

gate! {
    #[diagnostic::on_unimplemented(
        message = "these aggregates share each record, and one of them keeps it, so `{T}` must be `Clone`",
        label = "one of these keeps a copy of the record",
        note = "derive `Clone` on the record, or aggregate a value: `max(|x| x.field)`"
    )]
    IfParts<T> for P: Fold<T>
}

gate! {
    #[diagnostic::on_unimplemented(
        message = "this aggregate emits the record that it keeps, so `{T}` must be `Clone + Send`",
        label = "this gives a result for every record, and goes on",
        note = "derive `Clone` on the record, or aggregate a value: `.max(|x| x.field)`"
    )]
    IfRolls<T> for A: Roll<T>
}
