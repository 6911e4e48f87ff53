use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source([(1, 2)]).key_by(0).count().print()
    }
    .run();
}
