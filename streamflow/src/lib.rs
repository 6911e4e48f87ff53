//! Flink's DataStream API as a Rust library.

/// Calls a macro with the type parameters and indexes of each size of tuple.
macro_rules! for_each_tuple {
    ($implement:ident) => {
        $implement!(A 0);
        $implement!(A 0 B 1);
        $implement!(A 0 B 1 C 2);
        $implement!(A 0 B 1 C 2 D 3);
        $implement!(A 0 B 1 C 2 D 3 E 4);
        $implement!(A 0 B 1 C 2 D 3 E 4 F 5);
        $implement!(A 0 B 1 C 2 D 3 E 4 F 5 G 6);
        $implement!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7);
        $implement!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8);
        $implement!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9);
        $implement!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10);
        $implement!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
    };
}

pub mod aggregate;
pub mod connector;
mod error;
pub mod format;
mod join;
mod key;
mod operator;
pub mod process;
mod runtime;
pub mod sink;
pub mod source;
mod state;
pub mod text;
pub mod time;
pub mod window;

pub use error::{Error, ErrorKind};
pub use join::excluded;
pub use key::Key;
pub use operator::{Collector, Either, NoSideOutput};
