use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        let mut numbers = source(1..9);
        numbers.print()
    }
    .run();
}
