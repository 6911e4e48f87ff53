use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9_u32).sink(file("out.csv"))
    }
    .run();
}
