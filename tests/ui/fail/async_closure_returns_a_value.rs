use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(0..3_u32).map_async(|n| n + 1).print()
    }
    .run();
}
