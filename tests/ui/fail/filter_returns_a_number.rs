use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9_u32).filter(|n| n % 2).print()
    }
    .run();
}
