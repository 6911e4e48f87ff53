use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(0..3).iterate(again).print()
    }
    .run();
}
