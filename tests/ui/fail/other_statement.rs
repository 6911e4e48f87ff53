use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        let limit = 5;
        source(1..9).filter(|n| *n < limit).print()
    }
    .run();
}
