use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        numbers.map(|n| n + 1).print()
    }
    .run();
}
