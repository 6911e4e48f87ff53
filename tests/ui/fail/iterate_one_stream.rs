use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(0..3).iterate(|numbers| numbers.map(|n| n + 1)).print()
    }
    .run();
}
