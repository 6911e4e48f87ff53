use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).map(|index, n| index + n).print()
    }
    .run();
}
