use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).broadcast(0, |limit, n| *limit = n)
    }
    .run();
}
