use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(["a", "b"]).union(source([1.5, 2.5])).print()
    }
    .run();
}
