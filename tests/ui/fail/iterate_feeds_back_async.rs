use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(0..3).iterate(|numbers| (numbers.map_async(|n| async move { n }), numbers)).print()
    }
    .run();
}
