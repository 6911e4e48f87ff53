use streamflow::prelude::*;

fn main() {
    let _seen = queryable::<u32, u32>();
    let _ = pipeline! {
        source(0..3).key_by(|n| *n).queryable(&_seen).discard()
    }
    .run();
}
