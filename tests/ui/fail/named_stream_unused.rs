use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        let (even, odd) = source(1..9).partition(|n| n % 2 == 0);
        even.print()
    }
    .run();
}
