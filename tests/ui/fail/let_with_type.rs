use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        let numbers: Stream<u32> = source(1..9);
        numbers.print()
    }
    .run();
}
