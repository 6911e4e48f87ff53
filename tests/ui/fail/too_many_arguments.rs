use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).key_by(|n| n % 2).count(1).print()
    }
    .run();
}
