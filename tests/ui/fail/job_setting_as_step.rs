use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).setParallelism(2).print()
    }
    .run();
}
