use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
    }
    .run();
}
