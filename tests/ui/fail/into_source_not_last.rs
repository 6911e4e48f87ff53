use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(0..3).into_source();
        source(0..3).print()
    }
    .run();
}
