use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        let numbers = source(1..9).key_by(|n| *n);
        numbers.join(numbers).print()
    }
    .run();
}
