use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(file("in.csv")).print()
    }
    .run();
}
