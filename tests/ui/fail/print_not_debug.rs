use streamflow::prelude::*;

struct Opaque;

fn main() {
    let _ = pipeline! {
        source([Opaque]).print()
    }
    .run();
}
