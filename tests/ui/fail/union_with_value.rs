use streamflow::prelude::*;

fn numbers() -> Vec<u32> { vec![1] }

fn main() {
    let _ = pipeline! {
        source(1..9).union(numbers()).print()
    }
    .run();
}
