use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(stdout().lines()).print()
    }
    .run();
}
