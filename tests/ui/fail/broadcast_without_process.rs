use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        let rules = source(1..9).broadcast(0, |limit, n| *limit = n);
        source(1..9).connect(rules).print()
    }
    .run();
}
