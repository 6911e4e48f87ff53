use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).keyBy(|n| n % 2).count().print()
    }
    .run();
}
