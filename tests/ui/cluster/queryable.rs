use streamflow::prelude::*;

fn main() {
    let counts = queryable::<u32, u64>();
    let _ = pipeline! {
        #![cluster]
        source(0..9_u32).key_by(|n| n % 2).count().queryable(counts).discard()
    };
}
