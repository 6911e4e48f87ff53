use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9_u32).flat_map(|n| n + 1).print()
    }
    .run();
}
