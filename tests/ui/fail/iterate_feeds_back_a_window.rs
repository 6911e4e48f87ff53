use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(0..3_u64).iterate(|numbers| (numbers.at_end().count(), numbers)).print()
    }
    .run();
}
