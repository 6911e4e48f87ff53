use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).join(source(1..9).key_by(|n| *n), |a, b| a + b).print()
    }
    .run();
}
