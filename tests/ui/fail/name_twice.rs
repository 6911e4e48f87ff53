use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(0..3).name("numbers").map(|n| n + 1).name("numbers").print()
    }
    .run();
}
