use streamflow::prelude::*;

fn main() {
    let buckets = std::cell::Cell::new(2);
    let _ = pipeline! {
        source(1..9).key_by(|n| n % buckets.get()).count().print()
    }
    .run();
}
