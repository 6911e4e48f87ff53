use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(file("in.txt").lines()).flat_map(words).collect()
    }
    .run();
}
