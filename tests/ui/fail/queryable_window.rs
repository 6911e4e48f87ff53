use streamflow::prelude::*;

fn main() {
    let _counts = queryable::<u32, u64>();
    let _ = pipeline! {
        source(0..3).key_by(|n| *n).window(count_window(2)).count().queryable(&_counts).discard()
    }
    .run();
}
