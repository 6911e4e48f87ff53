use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(0..3_u32).iterate(|numbers| (numbers.map(|n| n.to_string()), numbers)).print()
    }
    .run();
}
