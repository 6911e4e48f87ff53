use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        let (small, large) = source(1..9).filter(|n| *n < 5);
        (small.print(), large.print())
    }
    .run();
}
