use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        let others = source(1..9);
        source(1..9).key_by(|n| *n).join(others, |a, b| a + b).print()
    }
    .run();
}
