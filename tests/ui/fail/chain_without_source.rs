use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        file("in.txt").lines().print()
    }
    .run();
}
