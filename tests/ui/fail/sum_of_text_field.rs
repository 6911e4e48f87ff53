use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source([(1, "a")]).key_by(|pair| pair.0).sum(1).print()
    }
    .run();
}
