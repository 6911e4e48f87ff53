use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).map(5).print()
    }
    .run();
}
