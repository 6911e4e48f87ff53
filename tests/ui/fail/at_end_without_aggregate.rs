use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9).at_end().collect()
    }
    .run();
}
