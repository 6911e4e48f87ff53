//! The keyed cases, compiled once for each shape of record.
#![allow(
    clippy::duplicate_mod,
    reason = "the macro treats text keys in a way that a generic function would hide"
)]

use crate::suite::Suite;

pub fn time(suite: &mut Suite) {
    numbers::keyed::time(suite);
    text::keyed::time(suite);
    large::keyed::time(suite);
}

/// 24 bytes, with an integer key.
#[path = "."]
pub mod numbers {
    pub(super) mod keyed;

    use crate::input::{EVEN, Event, Input, MANY, SKEWED};
    pub(crate) use crate::suite::keep as if_pushed;
    pub use std::convert::identity as owned;

    pub type Stored = Event;
    pub const SUFFIX: &str = "";
    pub const INPUTS: &[Input<Stored>] = &[EVEN, MANY, SKEWED];
    pub const UNSKEWED_INPUTS: &[Input<Stored>] = &[EVEN, MANY];

    #[inline(always)]
    pub fn record(event: &Stored) -> Event {
        *event
    }
}

/// With a key that is text. The loops borrow it, and copy it only into a result.
#[path = "."]
mod text {
    pub(super) mod keyed;

    use crate::input::{Event, Input, TEXT};
    use crate::suite::skip as if_pushed;

    type Stored = Event<&'static str>;
    const SUFFIX: &str = "";
    const INPUTS: &[Input<Stored>] = &[TEXT];
    const UNSKEWED_INPUTS: &[Input<Stored>] = INPUTS;

    #[inline(always)]
    fn record(event: &Stored) -> Stored {
        *event
    }

    #[inline(always)]
    fn owned(key: &str) -> String {
        key.to_owned()
    }
}

/// 256 bytes, moved by value.
#[path = "."]
mod large {
    pub(super) mod keyed;

    use crate::input::{EVEN, Event, Input};
    use crate::suite::skip as if_pushed;
    use std::convert::identity as owned;

    type Stored = Event;
    const SUFFIX: &str = ", large";
    const INPUTS: &[Input<Stored>] = &[EVEN];
    const UNSKEWED_INPUTS: &[Input<Stored>] = INPUTS;

    #[inline(always)]
    fn record(&Event { key, value, time, payload: () }: &Stored) -> Event<u64, [u64; 29]> {
        Event { key, value, time, payload: [value as u64; 29] }
    }
}
