use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(["a"]).at_end().sum(|text| *text).print()
    }
    .run();
}
