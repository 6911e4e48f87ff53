use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        let first = source(0..3).union(second);
        let second = first.map(|n| n + 1);
        second.print()
    }
    .run();
}
