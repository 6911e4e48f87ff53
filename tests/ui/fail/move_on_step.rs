use streamflow::prelude::*;

fn main() {
    let limit = 5;
    let _ = pipeline! {
        source(1..9).filter(move |n| *n < limit).print()
    }
    .run();
}
