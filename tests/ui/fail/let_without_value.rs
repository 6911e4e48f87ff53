use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        let numbers;
        source(1..9).print()
    }
    .run();
}
