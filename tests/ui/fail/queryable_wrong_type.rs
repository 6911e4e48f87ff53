use streamflow::prelude::*;

fn main() {
    let counts = queryable::<u32, String>();
    let _ = pipeline! {
        source(0..3_u32).key_by(|n| *n).count().queryable(&counts).discard()
    }
    .run();
}
