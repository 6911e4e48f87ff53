use streamflow::prelude::*;

fn main() {
    let _name = "numbers";
    let _ = pipeline! {
        source(0..3).name(_name).print()
    }
    .run();
}
