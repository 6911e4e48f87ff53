use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).union(source(1..9).partition(|n| n % 2 == 0)).print()
    }
    .run();
}
