use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).fitler(|n| n % 2 == 0).print();
        source(1..9).count().print()
    }
    .run();
}
