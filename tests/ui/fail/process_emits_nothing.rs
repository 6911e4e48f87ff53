use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9_u32).process(0, |sum, n, _| *sum += n).print()
    }
    .run();
}
