use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        let others = source(1..9);
        source(1..9).key_by(|n| *n).connect(others).map_with_state(0, |_, a| a, |_, b| b).print()
    }
    .run();
}
