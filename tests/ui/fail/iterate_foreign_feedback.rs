use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(0..3).iterate(|numbers| (source(3..6), numbers)).print()
    }
    .run();
}
