use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source().print()
    }
    .run();
}
