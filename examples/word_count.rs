//! Prints the ten most common words of a text file.
//!
//!     cargo run --release --example word_count [path]
//!
//! With no path, it reads the Apache License.

use std::path::PathBuf;
use streamflow::prelude::*;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/LICENSE-APACHE");

fn main() -> Result<(), streamflow::Error> {
    let path = std::env::args_os().nth(1).map_or(PathBuf::from(SAMPLE), PathBuf::from);
    pipeline!({
        // Lines and words borrow from the read buffer. A word is copied when it is first seen.
        let counts = source(file(path).lines()).flat_map(words).key_by(|word| *word).at_end().count();
        counts
            .at_end()
            .top(10, |(_, count)| *count)
            .flat_map(|commonest| commonest)
            .map(|(word, count)| format!("{count:>7} {word}"))
            .print()
    })
    .run()
}
